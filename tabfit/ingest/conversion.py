"""Parse a column's raw values as numbers or dates, according to the column's format."""

from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tabfit.core.schema import Column
from tabfit.ingest.raw_table import is_string_array, split_by_type
from tabfit.ingest.values import units
from tabfit.ingest.values.column_names import tokenize_name
from tabfit.ingest.values.dates import (
    convert_numbers_to_dates,
    convert_seconds_to_dates,
    convert_typed_to_dates,
    parse_dates,
)
from tabfit.ingest.values.durations import (
    SECONDS_PER_DAY,
    convert_typed_to_seconds,
    parse_durations,
)
from tabfit.ingest.values.matching import match_regex, to_bool_mask
from tabfit.ingest.values.missing import clean_value_text
from tabfit.ingest.values.numbers import ParsedQuantities, parse_numeric_literals, parse_quantities

PERCENT_WORDS = {"%", "pct", "percent", "percentage"}
DEFAULT_DURATION_UNIT = "min"
MAX_FRACTION_MAGNITUDE = 1.5  # a column with a smaller typical magnitude contains fractions
MAX_UNITLESS_PERCENT_RATIO = 10  # of a unitless value to the typical value of a percent column


class ParsedColumn(NamedTuple):
    """Parsed values. `invalid_mask` is True where a raw value is present but unparsable."""

    values: np.ndarray
    invalid_mask: np.ndarray


def parse_column(array: pa.Array, column: Column, missing_tokens: list[str]) -> ParsedColumn:
    """Parse `array` as float64 or timestamps, with NaN or NaT for missing and invalid values."""
    parse = _parse_date_array if column.value_type == "date" else _parse_number_array
    return reduce(_coalesce, (parse(part, column, missing_tokens) for part in split_by_type(array)))


def _coalesce(first: ParsedColumn, second: ParsedColumn) -> ParsedColumn:
    """Fill the missing values of `first` from `second`."""
    values = np.where(np.isnan(first.values), second.values, first.values)
    return ParsedColumn(values, first.invalid_mask | second.invalid_mask)


def _parse_number_array(array: pa.Array, column: Column, missing_tokens: list[str]) -> ParsedColumn:
    """Parse an array of a single type as numbers in the column's unit."""
    column_format = column.format
    duration_unit = column_format.unit or DEFAULT_DURATION_UNIT
    if pa.types.is_temporal(array.type):
        seconds = convert_typed_to_seconds(array)
        values = None if seconds is None else units.convert_values(seconds, "s", duration_unit)
        if values is None:
            values = np.full(len(array), np.nan)
        return ParsedColumn(values, to_bool_mask(array.is_valid()) & np.isnan(values))
    if (numbers := parse_numeric_literals(array, column_format.decimal)) is not None:
        return _validate_unitless(_mask_missing_tokens(numbers, missing_tokens), column)

    def parse_text(text: pa.Array) -> ParsedColumn:
        quantities = parse_quantities(text, column_format.decimal)
        values, invalid_mask = _convert_quantities(quantities, column, missing_tokens)
        invalid_mask |= to_bool_mask(text.is_valid()) & ~quantities.valid_mask
        if invalid_mask.any() and _accepts_durations(column):
            seconds = parse_durations(text, column_format.clock)
            durations = units.convert_values(seconds, "s", duration_unit)
            if durations is not None:
                values[invalid_mask] = durations[invalid_mask]
        return ParsedColumn(values, invalid_mask & np.isnan(values))

    return _parse_unique_values(array, missing_tokens, parse_text)


def _accepts_durations(column: Column) -> bool:
    return bool(column.format.clock) or units.is_convertible(column.format.unit or "", "s")


def _convert_quantities(
    quantities: ParsedQuantities, column: Column, missing_tokens: list[str]
) -> ParsedColumn:
    """Convert quantities to the column's unit.

    A value in one of the format's `other_units` belongs to a derived column, so it is missing
    here and not invalid.
    """
    values = np.full(len(quantities.values), np.nan)
    invalid_mask = np.zeros(len(quantities.values), bool)
    masked_values = _mask_missing_tokens(quantities.values, missing_tokens)
    numbers = np.where(quantities.censored_mask, quantities.values, masked_values)
    for unit in set(quantities.units[quantities.valid_mask]):
        unit_mask = quantities.units == unit
        if not unit:
            values[unit_mask], invalid_mask[unit_mask] = _validate_unitless(
                numbers[unit_mask], column
            )
        elif (converted := _convert_to_column_unit(numbers[unit_mask], unit, column)) is not None:
            values[unit_mask] = converted
        elif not any(units.is_convertible(unit, other) for other in column.format.other_units):
            invalid_mask[unit_mask] = ~np.isnan(numbers[unit_mask])
    return ParsedColumn(values, invalid_mask)


def _validate_unitless(numbers: np.ndarray, column: Column) -> ParsedColumn:
    """Interpret unitless numbers in the column's unit.

    Infinity is invalid, and so is 12 in a column of values like 12%, where it would mean 1200%.
    In a column derived for a secondary unit, every unitless number is missing.
    """
    invalid_mask = np.isinf(numbers)
    if column.format.unit == "%" and column.typical_magnitude:
        invalid_mask |= abs(numbers) > max(MAX_UNITLESS_PERCENT_RATIO * column.typical_magnitude, 1)
    missing_mask = invalid_mask | bool(column.source_column)
    values = np.where(missing_mask, np.nan, numbers) if missing_mask.any() else numbers
    return ParsedColumn(values, invalid_mask)


def _convert_to_column_unit(numbers: np.ndarray, unit: str, column: Column) -> np.ndarray | None:
    """Convert `numbers` from `unit` to the column's unit, or return None if that is impossible.

    If the training values had no unit, take it from `column.unit` or the column's name.
    """
    format_unit = column.format.unit
    name_words = tokenize_name(column.name)
    if unit == "%":
        if format_unit or (column.typical_magnitude or 0) < MAX_FRACTION_MAGNITUDE:
            return numbers / 100 if format_unit in (None, "%") else None
        return numbers if column.unit == "%" or PERCENT_WORDS.intersection(name_words) else None
    if format_unit:
        return units.convert_values(numbers, unit, format_unit)
    if units.is_currency(unit):
        currency = next(filter(units.is_currency, [column.unit or "", *name_words]), unit)
        return units.convert_values(numbers, unit, currency)
    bracketed_unit = column.name.replace("[", "(").rpartition("(")[2].strip(")] ")
    suffix_unit = name_words[-1] if len(name_words) > 1 else None
    for candidate_unit in filter(None, [column.unit, bracketed_unit, suffix_unit]):
        if (converted := units.convert_values(numbers, unit, candidate_unit)) is not None:
            return converted
    return None


def _parse_date_array(array: pa.Array, column: Column, missing_tokens: list[str]) -> ParsedColumn:
    """Parse an array of a single type as UTC timestamps."""
    if is_string_array(array):
        return _parse_unique_values(
            array, missing_tokens, lambda text: _parse_date_text(text, column, missing_tokens)
        )
    present_mask = to_bool_mask(array.is_valid())
    if (seconds := convert_typed_to_seconds(array)) is not None:
        dates = convert_seconds_to_dates(seconds)
    elif (numbers := parse_numeric_literals(array)) is not None:
        numbers = _mask_missing_tokens(numbers, missing_tokens)
        dates = convert_numbers_to_dates(numbers)
        present_mask = ~np.isnan(numbers)
    else:
        dates = convert_typed_to_dates(array)
    timestamps = dates.to_utc(column.format.offset)
    return ParsedColumn(timestamps, present_mask & np.isnat(timestamps))


def _parse_date_text(text: pa.Array, column: Column, missing_tokens: list[str]) -> ParsedColumn:
    """Parse normalized text as dates, falling back to times of day and then to numeric dates."""
    column_format = column.format
    dates = parse_dates(text, column_format.date_order, column_format.century)
    present_mask = to_bool_mask(text.is_valid())
    if (present_mask & ~dates.valid_mask).any():
        seconds = np.where(match_regex(text, ":"), parse_durations(text, "h:m"), np.nan)
        dates.fill_missing(
            convert_seconds_to_dates(np.where(seconds <= SECONDS_PER_DAY, seconds, np.nan))
        )
        quantities = parse_quantities(text, "point")
        numbers = _mask_missing_tokens(quantities.values, missing_tokens)
        dates.fill_missing(
            convert_numbers_to_dates(np.where(quantities.units == "", numbers, np.nan))
        )
        present_mask = present_mask & ~(quantities.valid_mask & np.isnan(numbers))
    timestamps = dates.to_utc(column_format.offset)
    return ParsedColumn(timestamps, present_mask & np.isnat(timestamps))


def _parse_unique_values(
    array: pa.Array, missing_tokens: list[str], parse: Callable[[pa.Array], ParsedColumn]
) -> ParsedColumn:
    """Apply `parse` once to the normalized unique strings, and expand the result to all rows."""
    encoded = array.fill_null("").dictionary_encode()
    values, invalid_mask = parse(clean_value_text(encoded.dictionary, missing_tokens))
    indices = encoded.indices.to_numpy()
    return ParsedColumn(values[indices], invalid_mask[indices])


def _mask_missing_tokens(numbers: np.ndarray, missing_tokens: list[str]) -> np.ndarray:
    """Replace sentinel values with NaN. The token "-200" also matches "-200.0"."""
    if not missing_tokens:
        return numbers
    return np.where(np.isin(numbers, _parse_sentinel_values(*missing_tokens)), np.nan, numbers)


@cache
def _parse_sentinel_values(*missing_tokens: str) -> np.ndarray:
    """Return the numeric values of the tokens that are unitless numbers or infinities."""
    quantities = parse_quantities(pa.array(missing_tokens), "point")
    infinities = [
        float(token) for token in missing_tokens if token.lstrip("+-") in ("inf", "infinity")
    ]
    return np.append(
        quantities.values[(quantities.units == "") & ~quantities.censored_mask], infinities
    )
