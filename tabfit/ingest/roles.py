"""Assign each column the role that params.yaml declares, or else one inferred from its values."""

import re

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.schema import Column, Schema, SplitVersion, ValueType, normalize_name
from tabfit.ingest.declarations import ColumnDeclarations
from tabfit.ingest.errors import FixableDataError, SuggestedFix
from tabfit.ingest.format_inference import fit_column_format
from tabfit.ingest.format_resolution import resolve_formats
from tabfit.ingest.number_sample import NumberSample
from tabfit.ingest.params import DataParams
from tabfit.ingest.raw_table import RawTable, check_unique_names
from tabfit.ingest.source_table import SourceTable
from tabfit.ingest.table_parser import TableParser
from tabfit.ingest.type_inference import ContentType, TypeInference, infer_column_types
from tabfit.ingest.value_types import choose_value_type
from tabfit.ingest.values.units import DIMENSIONLESS

ALL_CONTENT_TYPES: list[ContentType] = ["number", "date", "duration", "category"]
CONTENT_TYPES_BY_VALUE_TYPE: dict[str | None, list[ContentType]] = {
    "number": ["number", "duration"],
    "date": ["date"],
}
# The names that pandas, R and others give to an unnamed index.
INDEX_NAME_PATTERN = re.compile(
    r"unnamed: ?\d.*|\.\.\.1|level_0|row[._ ]?names?|__null_dask_index__"
)
# An ignored column with more categories is read as text, so the schema stores no list of ids.
MAX_IGNORED_CATEGORIES = 1000


def assign_roles(raw_table: RawTable, params: DataParams) -> tuple[SourceTable, Schema]:
    """Determine each column's role and format, and return the table's reader and schema.

    Errors that a parameter can fix are not raised here, but collected in `SourceTable.errors`.
    """
    declarations = ColumnDeclarations(raw_table, params)
    columns = declarations.build_columns()
    missing_tokens = [normalize_name(token) for token in params.missing]
    candidate_types = {name: _get_candidate_types(name, declarations) for name in columns}
    inferences = infer_column_types(raw_table, candidate_types, missing_tokens)
    formats = resolve_formats(columns, inferences, params, raw_table.delimiter)

    format_errors = []
    for name, column in columns.items():
        inference = inferences[name]
        _set_role(column, inference, declarations, raw_table)
        unit_conflict = fit_column_format(column, inference)
        if column.role == "ignored":
            if unit_conflict or column.format.other_units:
                column.ignored_type = "text"
        elif unit_conflict:
            format_errors.append(_build_unit_conflict_error(column, unit_conflict))
        elif column.role == "target" and len(inference.sample) and not inference.parsed_count:
            raise _build_non_numeric_target_error(name, inference)
        elif name in formats.ambiguity_errors and column.value_type in ("number", "date"):
            format_errors.append(formats.ambiguity_errors[name])
        is_numeric = column.role in ("number", "target")
        if is_numeric and inference.sample.has_only_numeric_literals(column.format.decimal):
            raw_table.numeric_literal_columns.add(name)
        if column.value_type == "number" and column.format.unit not in ("%", DIMENSIONLESS):
            column.unit = column.unit or column.format.unit

    schema = Schema(
        columns=[part for column in columns.values() for part in _split_by_unit(column)],
        missing_tokens=params.missing,
        encoding=raw_table.encoding or params.encoding,
        delimiter=raw_table.delimiter,
        header_rows=raw_table.header_rows,
        id=params.id and declarations.resolve_name(params.id, "id"),
        identity=declarations.resolve_identity(),
        series=declarations.resolve_series(),
        split_version=SplitVersion.from_params(params.id, params.identity),
        # A synthetic target is a function of its features by design, which is not leakage.
        allow_leakage=[*params.trusted, *(params.generate.weights if params.generate else [])],
        decimal=formats.table_formats["decimal"],
        date_order=formats.table_formats["date_order"],
    )
    check_unique_names([column.name for column in schema.columns])
    if not schema.features:
        raise TabfitError(f"no column is left to predict {schema.target!r} from")
    parser = TableParser(
        raw_table,
        schema.columns,
        {column.name: column.source_column or column.name for column in schema.columns},
        missing_tokens,
        collect_categories=True,
        merge_missing=schema.split_version.merges_missing_categories,
    )
    return SourceTable(parser, schema, inferences, format_errors), schema


def _get_candidate_types(name: str, declarations: ColumnDeclarations) -> list[ContentType]:
    """Return the content types that a column may have. An ignored column may have any."""
    if declarations.roles.get(name) == "ignored":
        return ALL_CONTENT_TYPES
    return CONTENT_TYPES_BY_VALUE_TYPE.get(declarations.value_types.get(name), ALL_CONTENT_TYPES)


def _set_role(
    column: Column, inference: TypeInference, declarations: ColumnDeclarations, raw_table: RawTable
) -> None:
    """Set the column's role in place and, if it is ignored, the type that it is read as."""
    name = column.name
    declared_type = declarations.value_types.get(name)
    value_type = declared_type or choose_value_type(
        column, inference, name in raw_table.categorical_columns
    )
    is_index = not declared_type and _is_row_index(column, value_type, inference, raw_table)
    column.role = declarations.roles.get(name) or ("ignored" if is_index else value_type)
    if column.role == "ignored":
        column.ignored_type = _choose_ignored_type(
            column, value_type, inference, is_declared=bool(declared_type)
        )


def _is_row_index(
    column: Column, value_type: ValueType, inference: TypeInference, raw_table: RawTable
) -> bool:
    """Return whether the column is an exported index of row names or row numbers.

    An index of dates, durations or non-integer measurements is informative, so it is a feature.
    """
    is_first_and_unnamed = (
        column.name == raw_table.column_names[0] and column.name in raw_table.unnamed_columns
    )
    if not (is_first_and_unnamed or INDEX_NAME_PATTERN.fullmatch(normalize_name(column.name))):
        return False
    if value_type == "date" or inference.content_type == "duration":
        return False
    if value_type != "number":
        return True
    return not (NumberSample(inference.sample, column.format.decimal).unitless_values % 1).any()


def _choose_ignored_type(
    column: Column, value_type: ValueType, inference: TypeInference, is_declared: bool
) -> ValueType:
    """Return the type to read an ignored column as: `value_type` if it fits, otherwise text."""
    if value_type in ("number", "date"):
        if inference.content_type == "category":
            return "text"
        use_declared_type = is_declared and (
            column.coerce_errors or inference.content_type == "number"
        )
        return value_type if inference.is_fully_parsed or use_declared_type else "text"
    if is_declared:
        return value_type
    categories, _ = inference.sample.value_counts
    return "text" if len(categories) > MAX_IGNORED_CATEGORIES else value_type


def _split_by_unit(column: Column) -> list[Column]:
    """Return the column, followed by a derived column for each of its inconvertible units."""
    columns = [column]
    if column.role != "number":
        return columns
    all_units = [column.format.unit, *column.format.other_units]
    for unit in column.format.other_units:
        other_units = [other for other in all_units if other != unit]
        unit_format = column.format.model_copy(update={"unit": unit, "other_units": other_units})
        columns.append(
            Column(
                name=f"{column.name} ({unit})",
                role="number",
                unit=unit,
                format=unit_format,
                source_column=column.name,
            )
        )
    return columns


def _build_unit_conflict_error(column: Column, unit_conflict: str) -> FixableDataError:
    keys = ("ignore", "categorical") if column.role == "number" else ()
    return FixableDataError(
        f"column {column.name!r} {unit_conflict}",
        *(SuggestedFix(key, (column.name,)) for key in keys),
        manual_fix="convert its values to one unit",
    )


def _build_non_numeric_target_error(target: str, inference: TypeInference) -> TabfitError:
    unique_text, _ = inference.sample.value_counts
    categories = unique_text.to_pylist()
    description = f"the categories {format_names(categories, 4)}" if categories else "dates"
    message = (
        f"the target {target!r} is not a number: it contains {description}. "
        "tabfit does regression: it predicts one numeric value, and does not classify."
    )
    if len(categories) == 2:
        message += " To estimate the probability of one category, encode it as 1, the other as 0."
    return TabfitError(message)
