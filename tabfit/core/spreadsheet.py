"""CSV output that is escaped against formula injection in spreadsheet applications."""

import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tabfit.core.files import write_bytes

FORMULA_PATTERN = r"^\s*[=+\-@]"
SIGNED_NUMBER_PATTERN = r"^\s*[-+][$€£\d.,' \x{a0}]*([eE][-+]?\d+)?%?\s*$"


def serialize_table_to_csv(table: pa.Table, header: bool = True) -> bytes:
    """Serialize `table` as UTF-8 CSV, with formulas escaped in values and column names."""
    names = _escape_formulas(pa.array(table.column_names)).to_pylist()
    table = pa.table([_escape_formulas(column) for column in table.columns], names)
    try:
        return _serialize_with_quoting(table, header, "none")
    except pa.ArrowInvalid:  # a value contains a comma, a quote or a line break
        return _serialize_with_quoting(table, header, "needed")


def serialize_frame_to_csv(rows: pd.DataFrame) -> bytes:
    """Serialize `rows` as escaped UTF-8 CSV, without the index."""
    return serialize_table_to_csv(pa.Table.from_pandas(rows, preserve_index=False))


def write_csv(path: str | Path, rows: pd.DataFrame) -> None:
    """Write `rows` to an escaped CSV file atomically."""
    write_bytes(path, serialize_frame_to_csv(rows))


def _serialize_with_quoting(table: pa.Table, header: bool, quoting_style: str) -> bytes:
    options = pyarrow.csv.WriteOptions(
        include_header=header, quoting_style=quoting_style, quoting_header=quoting_style
    )
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(table, buffer, options)
    return buffer.getvalue()


def _escape_formulas(values: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each string that starts like a formula and is not a number."""
    if pa.types.is_primitive(values.type):
        return values
    values = values.cast(pa.string())
    try:
        values.cast(pa.float64())
    except pa.ArrowInvalid:
        has_formula_prefix = pc.match_substring_regex(values, FORMULA_PATTERN)
        is_signed_number = pc.match_substring_regex(values, SIGNED_NUMBER_PATTERN)
        is_formula = pc.and_not(has_formula_prefix, is_signed_number)
        return pc.if_else(is_formula, pc.binary_join_element_wise("'", values, ""), values)
    return values
