"""Read rows for prediction, using the schema of the training table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.schema import Column, Schema, normalize_name
from tabfit.ingest.errors import FixableDataError, SuggestedFix
from tabfit.ingest.files.columnar import open_dataframe
from tabfit.ingest.format_resolution import resolve_formats
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.raw_table import RawTable, cast_for_csv
from tabfit.ingest.sources import open_raw_table
from tabfit.ingest.table_parser import TableParser
from tabfit.ingest.type_inference import ContentType, infer_column_types
from tabfit.ingest.values.column_names import tokenize_name

CANDIDATE_CODE_PAGES = ("cp1252", "cp1250", "cp1251")
MAX_CODE_PAGE_CATEGORIES = 1000  # per column


def read_new_rows(
    source: Path | pd.DataFrame,
    schema: Schema,
    required_names: list[str],
    options: ReadOptions,
    optional_names: Sequence[str] = (),
) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    """Yield each raw chunk, and a DataFrame of its parsed columns under the schema's names.

    The DataFrame has the columns in `required_names`, then those in `optional_names` that the
    source contains. An unparsable value in an optional column is treated as missing.
    """

    def format_fix(fix: SuggestedFix) -> str | None:
        has_flag = isinstance(source, Path) and fix.key in ReadOptions.model_fields
        return fix.format_as_flag() if has_flag else None

    try:
        yield from _parse_new_rows(source, schema, required_names, options, optional_names)
    except FixableDataError as error:
        raise TabfitError(error.format_message(format_fix)) from None


def _parse_new_rows(
    source: Path | pd.DataFrame,
    schema: Schema,
    required_names: list[str],
    options: ReadOptions,
    optional_names: Sequence[str],
) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    """Implement `read_new_rows`, with errors that suggest params.yaml keys instead of flags."""
    if isinstance(source, pd.DataFrame):
        raw_table = open_dataframe(source)
    else:
        raw_table = _open_with_schema_defaults(source, schema, required_names, options)
    source_names = _match_columns(raw_table, schema)
    _check_required_columns(raw_table, schema, required_names, source_names)
    columns = {
        column.name: _copy_with_schema_defaults(column, schema)
        for column in schema.columns
        if column.name in source_names
    }
    missing_tokens = [normalize_name(token) for token in schema.missing_tokens + options.missing]
    ambiguity_errors = _resolve_column_formats(
        raw_table, schema, columns, source_names, missing_tokens, options
    )
    for name in required_names:
        if source_names[name] in ambiguity_errors:
            raise ambiguity_errors[source_names[name]]

    selected_columns = [columns[name] for name in required_names]
    for name in optional_names:
        is_readable = name in source_names and source_names[name] not in ambiguity_errors
        if is_readable and name not in required_names:
            columns[name].coerce_errors = True
            selected_columns.append(columns[name])
    parser = TableParser(
        raw_table,
        selected_columns,
        {column.name: source_names[column.name] for column in selected_columns},
        missing_tokens,
        collect_categories=False,
        merge_missing=True,
        drop_totals=not isinstance(source, pd.DataFrame),
    )
    for chunk in parser.parse_chunks():
        if parse_errors := parser.get_parse_errors():
            raise parse_errors[0]
        yield cast_for_csv(chunk.raw_rows), chunk.parsed_rows


def _resolve_column_formats(
    raw_table: RawTable,
    schema: Schema,
    columns: dict[str, Column],
    source_names: dict[str, str],
    missing_tokens: list[str],
    options: ReadOptions,
) -> dict[str, FixableDataError]:
    """Set the formats of `columns` in place, and return ambiguity errors by source column name.

    Columns that the model does not use are included, since they may reveal the file's format.
    """
    columns_to_inspect = {
        source_names[name]: column
        for name, column in columns.items()
        if column.value_type in ("number", "date")
        and not (column.source_column or column.format.clock)
    }
    candidate_types: dict[str, list[ContentType]] = {
        name: ["date" if column.value_type == "date" else "number"]
        for name, column in columns_to_inspect.items()
    }
    formats = resolve_formats(
        columns_to_inspect,
        infer_column_types(raw_table, candidate_types, missing_tokens),
        options,
        raw_table.delimiter,
        delimiter_changed=raw_table.delimiter not in (None, schema.delimiter),
    )
    for column in columns.values():
        if column.source_column:
            decimal = columns[column.source_column].format.decimal
            column.format = column.format.model_copy(update={"decimal": decimal})
    return formats.ambiguity_errors


def _open_with_schema_defaults(
    path: Path, schema: Schema, required_names: list[str], options: ReadOptions
) -> RawTable:
    """Open a file, taking the options that are not set from the training table."""
    options = options.model_copy(
        update={
            "encoding": options.encoding or schema.encoding or _guess_code_page(schema),
            "separator": options.separator or schema.delimiter,
            "header_rows": options.header_rows or schema.header_rows,
        }
    )
    names = required_names or [column.name for column in schema.columns]
    return open_raw_table(path, options, *_get_training_table_names(schema, names))


def _guess_code_page(schema: Schema) -> str | None:
    """Return the first code page that can encode the schema's column names and categories.

    Return None if they are all ASCII, which every code page can encode.
    """
    text = "".join(
        word
        for column in schema.columns
        for word in [column.name, *(column.categories or [])[:MAX_CODE_PAGE_CATEGORIES]]
    )
    if text.isascii():
        return None
    for code_page in CANDIDATE_CODE_PAGES:
        if text.encode(code_page, "ignore").decode(code_page) == text:
            return code_page
    return None


def _copy_with_schema_defaults(column: Column, schema: Schema) -> Column:
    """Copy a column, defaulting its decimal mark and date order to the training table's."""
    column_copy: Column = column.model_copy()
    column_copy.format = column.format.model_copy(
        update={
            "decimal": column.format.decimal or schema.decimal,
            "date_order": column.format.date_order or schema.date_order,
        }
    )
    return column_copy


def _match_columns(raw_table: RawTable, schema: Schema) -> dict[str, str]:
    """Map the name of each schema column that `raw_table` contains to its name there."""
    base_columns = [column for column in schema.columns if not column.source_column]
    if raw_table.has_header:
        name_lookup = raw_table.build_name_lookup()
        # Some programs rewrite `weight_kg` as `weight.kg` or `Weight Kg`.
        schema_names = {normalize_name(column.name) for column in base_columns}
        names_by_words = {
            tuple(tokenize_name(name)): name
            for name in raw_table.column_names
            if normalize_name(name) not in schema_names
        }
    else:
        name_lookup = _match_by_position(raw_table, base_columns, schema.target)
        names_by_words = {}

    source_names = {}
    for column in base_columns:
        keys = map(normalize_name, [column.name, *column.aliases])
        matches = [name_lookup[key] for key in keys if key in name_lookup]
        name_words = tuple(tokenize_name(column.name))
        if matches:
            source_names[column.name] = matches[0]
        elif name_words and name_words in names_by_words:
            source_names[column.name] = names_by_words.pop(name_words)
    return source_names | {
        column.name: source_names[column.source_column]
        for column in schema.columns
        if column.source_column in source_names
    }


def _match_by_position(raw_table: RawTable, columns: list[Column], target: str) -> dict[str, str]:
    """Map normalized schema names to the columns of a headerless table, in training order."""
    names = [column.name for column in columns]
    if len(names) != len(raw_table.column_names):
        names.remove(target)
    if len(names) != len(raw_table.column_names):
        raise TabfitError(
            f"without a header, rows need the source's {len(columns)} columns, or all but "
            f"the target; these have {len(raw_table.column_names)}"
        )
    return dict(zip(map(normalize_name, names), raw_table.column_names, strict=True))


def _check_required_columns(
    raw_table: RawTable, schema: Schema, required_names: list[str], source_names: dict[str, str]
) -> None:
    """Raise an error that lists the required columns without a match in `raw_table`."""
    if unmatched_names := [name for name in required_names if name not in source_names]:
        raise TabfitError(
            f"the model needs {format_names(_get_training_table_names(schema, unmatched_names))}, "
            f"but the columns are {format_names(raw_table.column_names)}"
        )


def _get_training_table_names(schema: Schema, names: list[str]) -> list[str]:
    """Replace the names of derived columns with their sources' names, and deduplicate."""
    source_names = {column.name: column.source_column or column.name for column in schema.columns}
    return list(dict.fromkeys(source_names[name] for name in names))
