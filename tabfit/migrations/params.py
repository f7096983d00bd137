"""The `data` keys that make a study of release 0.1.0 parse its table as it did.

The split of such a study hashes the parsed values, so a different parse would move its rows.
"""

from pathlib import Path
from typing import Any

from tabfit.core.errors import TabfitError
from tabfit.core.schema import Column, Schema, normalize_name
from tabfit.ingest.fetch import fetch_file
from tabfit.ingest.files.decoding import DEFAULT_CODE_PAGE
from tabfit.ingest.number_sample import NumberSample
from tabfit.ingest.params import DataParams
from tabfit.ingest.roles import assign_roles
from tabfit.ingest.source_table import SourceTable
from tabfit.ingest.sources import open_raw_table, prefix_errors
from tabfit.ingest.type_inference import TypeInference
from tabfit.ingest.values.dates import POSIX_PIVOT_YEAR
from tabfit.ingest.values.matching import match_regex
from tabfit.prepare.encoding import encode_rows
from tabfit.prepare.leaks import find_leaking_features

# What 0.1.0 could parse
UNIT_SYMBOLS = "$€£¥₹%"
TIME_OF_DAY_PATTERN = r"(?i)^([01]?\d|2[0-4]):\d\d(:\d\d(\.\d+)?)? ?([ap]m)?$"


def find_data_overrides(params: DataParams) -> dict[str, Any]:
    """Return each key to set, with its whole new value. The working directory is the study."""
    if params.generate or params.identity:
        return {}
    try:
        with prefix_errors(params.path):
            path = fetch_file(params.url, params.sha256) if params.url else Path(params.path)
            return _compute_overrides(path, params)
    except TabfitError, OSError:
        return {}


def _compute_overrides(path: Path, params: DataParams) -> dict[str, Any]:
    overrides: dict[str, Any] = {}

    def apply_overrides() -> DataParams:
        return DataParams.model_validate(params.model_dump() | overrides)

    raw_table = open_raw_table(
        path, params.model_copy(update={"encoding": params.encoding or DEFAULT_CODE_PAGE})
    )
    if raw_table.encoding and not params.encoding:
        overrides["encoding"] = DEFAULT_CODE_PAGE
    if raw_table.header_rows == 2:
        overrides["header_rows"] = 1
    raw_table = open_raw_table(path, apply_overrides())
    table, schema = assign_roles(raw_table, params)

    typed_names = [params.target, *params.numeric, *params.dates, *params.categorical]
    normalized_names = set(map(normalize_name, typed_names))
    for column in schema.columns:
        if column.source_column:
            continue
        inference = table.type_inferences[column.name]
        is_inferred = (
            column.role == "ignored" or normalize_name(column.name) not in normalized_names
        )
        if is_inferred and (key := _find_former_type_key(column, inference)):
            overrides[key] = [*overrides.get(key, getattr(params, key)), column.name]
        if date_format := _find_former_date_format(column, inference, params):
            overrides.setdefault("spellings", {})[column.name] = date_format

    # 0.1.0 only warned of leakage.
    if leaking_features := _find_leaking_features(*assign_roles(raw_table, apply_overrides())):
        overrides["trusted"] = list(dict.fromkeys([*params.trusted, *leaking_features]))
    return overrides


def _find_former_type_key(column: Column, inference: TypeInference) -> str | None:
    """Return the `data` list that restores the column's former type, if its type has changed."""
    sample = inference.sample
    if inference.content_type == "duration":
        texts, counts = sample.value_counts
        time_count = counts[
            match_regex(texts, TIME_OF_DAY_PATTERN)
        ].sum() + sample.count_typed_values("duration")
        required_count = len(sample) if column.role == "ignored" else len(sample) // 2 + 1
        return "dates" if time_count >= required_count else "categorical"
    if inference.content_type != "number":
        return None
    quantities = NumberSample(sample, column.format.decimal).quantities
    has_new_units = any(unit not in UNIT_SYMBOLS for unit in set(quantities.units))
    if has_new_units or quantities.censored_mask.any():
        return "categorical" if column.value_type == "number" else None
    return "numeric" if column.value_type != "number" and inference.is_fully_parsed else None


def _find_former_date_format(
    column: Column, inference: TypeInference, params: DataParams
) -> dict[str, object]:
    date_format: dict[str, object] = {}
    if column.value_type != "date":
        return date_format
    if column.format.century not in (None, POSIX_PIVOT_YEAR):
        date_format["century"] = POSIX_PIVOT_YEAR
    if column.format.offset not in (None, "+00:00"):
        date_format["offset"] = "+00:00"
    if (
        inference.ambiguous_value
        and inference.likely_formats[0] == "year-first"
        and not params.date_order
    ):
        date_format["date_order"] = inference.likely_formats[1]
    return date_format


def _find_leaking_features(table: SourceTable, schema: Schema) -> list[str]:
    numeric_columns = [column for column in schema.features if column.role in ("number", "date")]
    _, rows = next(table.iter_chunks())
    features = encode_rows(rows, numeric_columns)
    names: list[str] = []
    while leak := find_leaking_features(
        features, rows[schema.target], [*schema.allow_leakage, *names]
    ):
        names += leak
    return names
