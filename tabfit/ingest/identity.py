"""Hash a row's id or values. The hashes do not depend on column roles or `data.missing`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.categories import compute_category_keys
from tabfit.core.errors import TabfitError
from tabfit.core.hashing import hash_column_bits, hash_rows, hash_strings
from tabfit.core.schema import Column
from tabfit.ingest.raw_table import cast_to_string, is_string_array, split_by_type
from tabfit.ingest.values.dates import ParsedDates, convert_typed_to_dates, parse_dates
from tabfit.ingest.values.durations import convert_typed_to_seconds, parse_durations
from tabfit.ingest.values.matching import match_regex, to_bool_mask
from tabfit.ingest.values.missing import MISSING_CATEGORY_TOKENS, clean_value_text, mask_tokens
from tabfit.ingest.values.numbers import parse_numeric_literals, parse_quantities

# Maps text and a format to uint64 bit patterns and a mask of the values that it could parse.
BitsParser = Callable[[pa.Array, str | None], tuple[np.ndarray, np.ndarray]]

FLOAT64_INTEGER_LIMIT = 2**53  # from this magnitude, different integers can be the same float64
# Saving a number again may change its last digits, so the low 16 mantissa bits are rounded off.
ROUNDING_OFFSET = np.uint64(2**15)
ROUNDING_MASK = np.uint64(2**64 - 2**16)
MONTHS_PER_CENTURY = 1200
# A fast prefilter for text that may be a number, a date, a duration or a boolean.
PARSABLE_TEXT_PATTERN = r"(?i)^\W*(\w{0,3}\W*\d|[a-z]+\W.*\d\d$)|^true$|^false$"
LETTER_SUFFIX_PATTERN = r"(?i)^\d+[a-f]$"


def hash_column(array: pa.Array, column: Column) -> np.ndarray:
    """Return the column's additive contribution to each row's hash, 0 for a missing value."""
    return sum(_hash_array(part, column) for part in split_by_type(array))  # type: ignore[return-value]


class IdHasher:
    """Hashes the id column chunk by chunk, and checks that the ids are present and unique."""

    def __init__(self, column_name: str) -> None:
        self.column_name = column_name
        self._hash_chunks: list[np.ndarray] = []
        self._row_number_chunks: list[pd.Index] = []

    def hash_chunk(self, ids: pa.Array, row_numbers: pd.Index) -> np.ndarray:
        """Hash the ids of one chunk, and record the hashes for `check_unique`."""
        hashes = _hash_ids(ids)
        if not hashes.all():
            raise TabfitError(
                f"the id {self.column_name!r} is missing in data row "
                f"{row_numbers[hashes.argmin()]}; fill it in, or set data.id to null"
            )
        self._hash_chunks.append(hashes)
        self._row_number_chunks.append(row_numbers)
        return hashes

    def check_unique(self) -> None:
        """Raise an error that names two rows with the same id, if there are any."""
        hashes = np.concatenate(self._hash_chunks)
        sorted_hashes = np.sort(hashes)
        duplicates = sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]
        if len(duplicates):
            row_numbers = np.concatenate(self._row_number_chunks)
            first_row, second_row = row_numbers[hashes == duplicates[0]][:2]
            raise TabfitError(
                f"data rows {first_row} and {second_row} have the same id in "
                f"{self.column_name!r}; if the rows form a group, use the column as split.column "
                "with split.method: group, not as data.id"
            )


def _hash_ids(ids: pa.Array) -> np.ndarray:
    """Hash ids without the rounding that other values get. A missing id hashes to 0."""
    numbers = None if pa.types.is_nested(ids.type) else parse_numeric_literals(ids)
    if numbers is not None and not (abs(numbers) >= FLOAT64_INTEGER_LIMIT).any():
        return hash_rows(pd.DataFrame({"id": numbers}))
    keys = mask_tokens(compute_category_keys(cast_to_string(ids)), MISSING_CATEGORY_TOKENS)
    return hash_rows(keys.to_pandas().to_frame("id"))


def _hash_array(array: pa.Array, column: Column) -> np.ndarray:
    """Hash an array of a single type."""
    numbers = convert_typed_to_seconds(array)
    if numbers is None:
        numbers = parse_numeric_literals(array, column.format.decimal)
    if numbers is not None:
        return hash_column_bits(column.name, _convert_numbers_to_bits(numbers), np.isnan(numbers))
    if not is_string_array(array):
        dates = convert_typed_to_dates(array)
        return hash_column_bits(column.name, _convert_dates_to_bits(dates), ~dates.valid_mask)
    encoded = array.fill_null("").dictionary_encode()
    text = clean_value_text(encoded.dictionary, [])
    hashes = hash_column_bits(
        column.name, _convert_text_to_bits(text, column), to_bool_mask(text.is_null())
    )
    return hashes[encoded.indices.to_numpy()]


def _convert_text_to_bits(text: pa.Array, column: Column) -> np.ndarray:
    """Encode each string as a number, date, duration or word, independently of the others."""
    bits = np.zeros(len(text), np.uint64)
    unparsed_mask = np.array(to_bool_mask(text.is_valid()))
    parsable_mask = match_regex(text, PARSABLE_TEXT_PATTERN)
    for parse, value_format in _get_bits_parsers(column):
        indices = np.flatnonzero(unparsed_mask & parsable_mask)
        if len(indices):
            parsed_bits, valid_mask = parse(text.take(indices), value_format)
            bits[indices[valid_mask]] = parsed_bits[valid_mask]
            unparsed_mask[indices[valid_mask]] = False
    bits[unparsed_mask] = hash_strings(pc.utf8_lower(text.filter(unparsed_mask)).to_pylist())
    return bits


def _get_bits_parsers(column: Column) -> list[tuple[BitsParser, str | None]]:
    """Return the parsers and their formats in order of precedence."""
    number_parsers: list[tuple[BitsParser, str | None]] = [
        (_parse_number_bits, column.format.decimal),
        (_parse_number_bits, "comma"),
    ]
    date_parsers: list[tuple[BitsParser, str | None]] = [
        (_parse_date_bits, column.format.date_order),
        (_parse_date_bits, "month-first"),
    ]
    if column.value_type == "date":
        return [*date_parsers, *number_parsers, (_parse_duration_bits, "h:m")]
    return [*number_parsers, *date_parsers, (_parse_duration_bits, "h:m")]


def _parse_number_bits(text: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    quantities = parse_quantities(text, decimal)
    numbers = np.where(quantities.units == "%", quantities.values / 100, quantities.values)
    # A letter suffix may be the only difference between two categories, such as 12A and 12B.
    code_mask = match_regex(text, LETTER_SUFFIX_PATTERN)
    return _convert_numbers_to_bits(numbers), quantities.valid_mask & ~code_mask


def _parse_date_bits(text: pa.Array, date_order: str | None) -> tuple[np.ndarray, np.ndarray]:
    dates = parse_dates(text, date_order)
    return _convert_dates_to_bits(dates), dates.valid_mask


def _parse_duration_bits(text: pa.Array, clock: str | None) -> tuple[np.ndarray, np.ndarray]:
    seconds = parse_durations(text, clock)
    return _convert_numbers_to_bits(seconds), ~np.isnan(seconds)


def _convert_numbers_to_bits(numbers: np.ndarray) -> np.ndarray:
    """Return the rounded IEEE 754 bit patterns of float64 numbers."""
    bits = (numbers + 0.0).view(np.uint64)  # adding 0.0 copies, and turns -0.0 into 0.0
    bits += ROUNDING_OFFSET
    bits &= ROUNDING_MASK
    return bits


def _convert_dates_to_bits(dates: ParsedDates) -> np.ndarray:
    """Pack the month within the century and the rounded millisecond within the month.

    The century is omitted because a two-digit year does not determine it.
    """
    timestamps = dates.to_utc(None) + np.timedelta64(500, "us")
    months = timestamps.astype("M8[M]")
    milliseconds = (timestamps.astype("M8[ms]") - months).astype(np.int64)
    return (months.astype(np.int64) % MONTHS_PER_CENTURY * 2**32 + milliseconds).view(np.uint64)
