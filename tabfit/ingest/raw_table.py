"""A table before type inference, and operations on its Arrow columns.

Values that have a type in the file, such as a spreadsheet's dates, keep it.
"""

import datetime
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.errors import TabfitError
from tabfit.core.schema import (
    ROW_HASH,
    ROW_ID,
    ROW_IDENTITY,
    SAMPLE_WEIGHT,
    SPLIT_KEY,
    normalize_name,
)

# A mixed-type column is a struct: this field has every value as text, and one field per type
# follows it.
RAW_TEXT_FIELD = "#written"
ARROW_TYPES = {
    float: pa.float64(),
    datetime.datetime: pa.timestamp("us"),
    datetime.time: pa.time64("us"),
    datetime.timedelta: pa.duration("us"),
    str: pa.string(),
}
EXPONENT_NOTATION_THRESHOLD = 1e16  # `repr` formats a float with an exponent from this magnitude


@dataclass
class RawTable:
    """An unparsed table and its metadata. Each `iter_chunks` call starts at the first row."""

    column_names: list[str]
    iter_chunks: Callable[[], Iterator[pa.Table]]
    has_header: bool = True
    encoding: str | None = None  # set only for a text file that is not Unicode
    delimiter: str | None = None
    header_rows: int | None = None
    aliases: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    unnamed_columns: list[str] = field(default_factory=list)  # their header cell is empty
    categorical_columns: list[str] = field(default_factory=list)  # declared so by the file
    nested_columns: list[str] = field(default_factory=list)  # their values are lists or records
    # Set after type inference: the file reader may parse these columns directly as floats.
    numeric_literal_columns: set[str] = field(default_factory=set)

    def build_name_lookup(self) -> dict[str, str]:
        """Map each normalized column name and alias to the column's name."""
        names_by_alias = {
            normalize_name(alias): name
            for name, aliases in self.aliases.items()
            for alias in aliases
        }
        return names_by_alias | {normalize_name(name): name for name in self.column_names}


def check_unique_names(names: list[str]) -> None:
    """Raise an error if a normalized name is duplicated or reserved for an internal column."""
    counts = Counter(
        map(normalize_name, [*names, ROW_ID, SPLIT_KEY, ROW_IDENTITY, ROW_HASH, SAMPLE_WEIGHT])
    )
    if duplicates := [name for name in names if counts[normalize_name(name)] > 1]:
        raise TabfitError(f"more than one column is called {duplicates[0]!r}; rename one of them")


def build_array(values: Sequence[object]) -> pa.Array:
    """Build a column from Python values of any types. None and "" are missing values."""
    if _get_python_types(values) <= {str}:
        return pa.array(values, pa.string())
    values = [None if isinstance(value, str) and not value else value for value in values]
    python_types = _get_python_types(values)
    if python_types == {float}:
        return pa.array(values, pa.float64())
    if any(issubclass(cls, list | dict | tuple | set | np.ndarray) for cls in python_types):
        return pa.array([value if value is None else [str(value)] for value in values])
    return _build_mixed_array(values)


def format_cell(value: object) -> str:
    """Format a value as text, without a trailing ".0" on a float."""
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def get_column(chunk: pa.Table, name: str) -> pa.Array:
    """Return a column as one contiguous array without dictionary encoding."""
    column = chunk[name]
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def is_string_array(array: pa.Array) -> bool:
    return array.type == pa.string()


def is_nested_type(data_type: pa.DataType) -> bool:
    """Return whether the values are lists or records. A mixed-type column is not nested."""
    if isinstance(data_type, pa.BaseExtensionType):
        return is_nested_type(data_type.storage_type)
    return pa.types.is_nested(data_type) and not _is_mixed_type(data_type)


def split_by_type(array: pa.Array) -> list[pa.Array]:
    """Split a column into one array per type, each null where a value has another type."""
    if _is_mixed_type(array.type):
        return array.flatten()[1:]
    if is_nested_type(array.type):
        return [pa.nulls(len(array), pa.string())]
    if _is_primitive_type(array.type):
        return [array]
    return [cast_to_string(array)]


def cast_to_string(array: pa.Array) -> pa.Array:
    """Format each value as a CSV export of the table would."""
    if _is_mixed_type(array.type):
        return array.flatten()[0]
    if pa.types.is_floating(array.type):
        return _format_floats(array)
    if not (is_nested_type(array.type) or isinstance(array.type, pa.BaseExtensionType)):
        try:
            return array.cast(pa.string())
        except pa.ArrowInvalid:
            pass  # binary values that are not valid UTF-8
    values = array.to_pylist() if is_nested_type(array.type) else array.to_pandas()
    return pa.array([value if value is None else str(value) for value in values], pa.string())


def cast_for_csv(chunk: pa.Table) -> pa.Table:
    """Cast to strings the columns whose types a CSV writer does not support."""
    arrays = [get_column(chunk, name) for name in chunk.column_names]
    writable = [
        array if _is_primitive_type(array.type) else cast_to_string(array) for array in arrays
    ]
    return pa.table(writable, chunk.column_names)


def _get_python_types(values: Sequence[object]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _build_mixed_array(values: Sequence[object]) -> pa.StructArray:
    """Build the struct array that represents a mixed-type column."""
    coerced_values = list(map(_coerce_value, values))
    fields = {
        RAW_TEXT_FIELD: pa.array(
            [value if value is None else format_cell(value) for value in values]
        )
    }
    for cls, arrow_type in ARROW_TYPES.items():
        field_values = [value if isinstance(value, cls) else None for value in coerced_values]
        if field_values.count(None) < len(field_values):
            fields[cls.__name__] = pa.array(field_values, arrow_type)
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def _coerce_value(value: object) -> object:
    """Convert a value to one of the Python types in ARROW_TYPES."""
    if isinstance(value, datetime.datetime):
        # An Arrow timestamp array has one time zone, so only text keeps an offset per value.
        return value.isoformat() if value.tzinfo else value
    if isinstance(value, datetime.date):
        return datetime.datetime.combine(value, datetime.time())
    if value is None or isinstance(value, datetime.time | datetime.timedelta):
        return value
    return float(value) if isinstance(value, Real | Decimal | np.bool_) else str(value)


def _format_floats(array: pa.Array) -> pa.Array:
    """Cast floats to strings, formatting integral values as integers."""
    numbers = array.cast(pa.float64())
    is_integer = pc.and_(
        pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), EXPONENT_NOTATION_THRESHOLD)
    )
    integers = pc.if_else(is_integer, numbers, None).cast(pa.int64(), safe=False)
    return pc.coalesce(integers.cast(pa.string()), array.cast(pa.string()))


def _is_mixed_type(data_type: pa.DataType) -> bool:
    return pa.types.is_struct(data_type) and RAW_TEXT_FIELD in data_type.names


def _is_primitive_type(data_type: pa.DataType) -> bool:
    """Return whether the type is numeric (including decimal), boolean or temporal."""
    if pa.types.is_null(data_type):
        return False
    return pa.types.is_primitive(data_type) or pa.types.is_decimal(data_type)
