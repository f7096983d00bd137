"""Infer a column's format from a sample: its unit, clock format, century and UTC offset."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.categories import normalize_text
from tabfit.core.errors import format_names
from tabfit.core.schema import Column, normalize_name
from tabfit.ingest.number_sample import MAX_UNIT_GROUPS, NumberSample
from tabfit.ingest.type_inference import ColumnSample, TypeInference
from tabfit.ingest.values import units
from tabfit.ingest.values.categories import PANDAS_NA_VALUES
from tabfit.ingest.values.column_names import tokenize_name
from tabfit.ingest.values.dates import find_common_offset, infer_pivot_year, parse_dates
from tabfit.ingest.values.durations import (
    SECONDS_PER_DAY,
    convert_typed_to_seconds,
    infer_clock_format,
    parse_durations,
)
from tabfit.ingest.values.matching import match_regex

HOUR_WORDS = {"h", "hh", "hr", "hrs", "hour", "hours"}
CLOCK_NOTATION_PATTERN = r":|\d\.\d\d\.\d"
MAGNITUDE_SAMPLE_SIZE = 2000
MAX_MAGNITUDE_RATIO = 10  # between values with and without a unit, if they are to share it


def fit_column_format(column: Column, inference: TypeInference) -> str | None:
    """Set, in place, the fields of the column's format that params.yaml does not set.

    Also set a numeric column's typical magnitude, and a categorical column's categories that
    pandas reads as missing. Return a description of the conflict if the column's units are
    incompatible, otherwise None.
    """
    sample = inference.sample
    unit_conflict = None
    inferred_fields: dict[str, Any] = {}
    if column.value_type == "date":
        inferred_fields = _infer_date_format(column, sample)
    elif column.value_type == "number" and inference.content_type == "duration":
        inferred_fields = _infer_duration_format(column, sample)
    elif column.value_type == "number":
        numbers = NumberSample(sample, column.format.decimal)
        inferred_fields, unit_conflict = _infer_units(column, numbers)
        unit = column.format.unit or inferred_fields.get("unit", "")
        has_unit = unit in numbers.unit_counts
        values = numbers.get_values_in_unit(unit) if has_unit else numbers.unitless_values
        column.typical_magnitude = _estimate_magnitude(values)
    elif column.value_type == "category" and not column.value_labels:
        column.na_categories = _find_pandas_missing_tokens(sample)
        column.categories = column.na_categories[:1]
    explicit_fields = column.format.model_dump(exclude_defaults=True)
    column.format = column.format.model_copy(update=inferred_fields | explicit_fields)
    return unit_conflict


def _infer_units(column: Column, numbers: NumberSample) -> tuple[dict[str, Any], str | None]:
    """Return the format's unit fields, and a description of the unit conflict or None."""
    unit_groups = numbers.group_units()
    unitless_values = numbers.unitless_values[numbers.unitless_values != 0]  # 0 needs no unit
    unitless_count = len(unitless_values)
    is_mostly_unitless = unitless_count > numbers.unit_counts.total()
    base_units = _select_base_units(numbers, unit_groups, is_mostly_unitless)
    if not base_units and not unitless_count:
        base_units = list(unit_groups)[:1]
    if not base_units:
        return {}, None

    main_unit, *other_units = base_units
    conversion_conflict = f"mixes {format_names(base_units)}, which are not convertible"
    if not other_units and unitless_count and units.is_convertible(main_unit, units.DIMENSIONLESS):
        return {"unit": units.DIMENSIONLESS}, None
    if other_units and not is_mostly_unitless:
        has_currency_or_percent = any(units.is_currency(unit) or unit == "%" for unit in base_units)
        if has_currency_or_percent or column.role in ("target", "weight") or unitless_count:
            return {}, conversion_conflict
        return {"unit": main_unit, "other_units": other_units}, None

    all_units = [unit for base_unit in base_units for unit in unit_groups[base_unit]]
    if not unitless_count or _can_assume_unit(unitless_values, main_unit, all_units, numbers):
        return {"unit": main_unit}, None
    if is_mostly_unitless and numbers.unit_counts.total() < unitless_count / 20:
        return {}, conversion_conflict if other_units else None
    return {}, f"mixes {format_names(all_units)} with numbers whose unit is unknown"


def _select_base_units(
    numbers: NumberSample, unit_groups: dict[str, list[str]], is_mostly_unitless: bool
) -> list[str]:
    """Select the known units and, unless most values are unitless, the repeated unknown ones.

    Any other suffix is treated as a typo, which parsing reports with its row number.
    """
    base_units = []
    for base_unit, group in unit_groups.items():
        is_repeated = sum(numbers.unit_counts[unit] for unit in group) > 1
        if units.is_known_unit(base_unit) or (is_repeated and not is_mostly_unitless):
            base_units.append(base_unit)
    return base_units[:MAX_UNIT_GROUPS]


def _can_assume_unit(
    unitless_values: np.ndarray, main_unit: str, all_units: list[str], numbers: NumberSample
) -> bool:
    """Return whether the unitless values can be assumed to be in `main_unit`.

    `all_units` must all be synonyms of it. Unless it is a currency, the values with and without
    the unit must also have similar magnitudes.
    """
    are_synonyms = all(units.convert_values(np.ones(1), unit, main_unit) == 1 for unit in all_units)
    unitless_magnitude = _estimate_magnitude(unitless_values) or 1
    main_unit_magnitude = _estimate_magnitude(numbers.get_values_in_unit(main_unit)) or 1
    ratio = unitless_magnitude / main_unit_magnitude
    return are_synonyms and (
        units.is_currency(main_unit) or 1 / MAX_MAGNITUDE_RATIO < ratio < MAX_MAGNITUDE_RATIO
    )


def _infer_duration_format(column: Column, sample: ColumnSample) -> dict[str, Any]:
    """Infer the clock format and the unit.

    The unit is hours for times of day and for a column whose name or unit says so, and otherwise
    minutes.
    """
    text, _ = sample.value_counts
    mentions_hours = HOUR_WORDS.intersection(tokenize_name(f"{column.name} {column.unit or ''}"))
    clock = column.format.clock or ("h:m" if mentions_hours else infer_clock_format(text))
    seconds_by_type = [
        parse_durations(text, clock),
        *map(convert_typed_to_seconds, sample.typed_arrays),
    ]
    seconds = np.concatenate([values for values in seconds_by_type if values is not None])
    has_unit_notation = len(text) and not match_regex(text, CLOCK_NOTATION_PATTERN).all()  # 1h 30m
    has_duration_type = any(pa.types.is_duration(array.type) for array in sample.typed_arrays)
    is_time_of_day = (
        clock == "h:m"
        and not (has_unit_notation or has_duration_type)
        and not ((seconds < 0) | (seconds > SECONDS_PER_DAY)).any()
    )
    return {"clock": clock, "unit": "h" if is_time_of_day or mentions_hours else "min"}


def _infer_date_format(column: Column, sample: ColumnSample) -> dict[str, Any]:
    """Infer the century of two-digit years, and the default UTC offset or time zone."""
    text, _ = sample.value_counts
    dates = parse_dates(text, column.format.date_order)
    two_digit_years = dates.two_digit_years[~np.isnan(dates.two_digit_years)]
    time_zones = [array.type.tz for array in sample.typed_arrays if getattr(array.type, "tz", None)]
    return {
        "century": infer_pivot_year(two_digit_years) if len(two_digit_years) else None,
        "offset": time_zones[0] if time_zones else find_common_offset(dates.utc_offsets),
    }


def _find_pandas_missing_tokens(sample: ColumnSample) -> list[str]:
    """Return the sample's categories that pandas reads as missing, most frequent first."""
    value_counts = pc.value_counts(sample.raw_text)
    categories = normalize_text(value_counts.field("values"))
    counts = value_counts.field("counts")
    token_counts = {
        token: pc.sum(counts.filter(pc.equal(categories, token))).as_py()
        for token in PANDAS_NA_VALUES
        if normalize_name(token) not in sample.missing_tokens
    }
    present_tokens = [token for token, count in token_counts.items() if count]
    return sorted(present_tokens, key=lambda token: -token_counts[token])


def _estimate_magnitude(values: np.ndarray) -> float | None:
    """Return the median absolute nonzero value of a subsample, to two significant digits."""
    magnitudes = abs(values[values != 0])
    if not len(magnitudes):
        return None
    stride = len(magnitudes) // MAGNITUDE_SAMPLE_SIZE + 1
    return float(f"{np.median(magnitudes[::stride]):.2g}")
