"""Choose a column's value type. Values that parse as numbers may be dates or category codes."""

import numpy as np
import pyarrow.compute as pc

from tabfit.core.schema import Column, ValueType
from tabfit.ingest.number_sample import MAX_UNIT_GROUPS, NumberSample
from tabfit.ingest.type_inference import ColumnSample, TypeInference
from tabfit.ingest.values import units
from tabfit.ingest.values.column_names import tokenize_name
from tabfit.ingest.values.dates import convert_numbers_to_dates
from tabfit.ingest.values.matching import match_regex

VALUE_TYPES_BY_CONTENT_TYPE: dict[str, ValueType] = {
    "category": "category",
    "date": "date",
    "duration": "number",
}
POSTAL_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "fips", "pincode", "geocode"}
# For example 1B, A2, 3+ and 10-19.
CATEGORY_CODE_PATTERN = r"(?i)^(\d+[a-z]{1,2}\d?|[a-z]{1,2}\d+|\d+ ?\+|\d+ ?[-–] ?\d+)$"
LEADING_ZERO_PATTERN = r"^\s*0\d+\s*$"
DATE_WORDS = {"date", "day", "datum", "datetime", "timestamp"}
NUMERIC_DATE_RANGES = [
    (25_569, 55_000),  # spreadsheet serial dates
    (19_000_101, 21_000_101),  # YYYYMMDD
    (6e8, 2.5e9),  # Unix time in seconds
    (6e11, 2.5e12),  # Unix time in milliseconds
]
MAX_LOW_CARDINALITY = 30


def choose_value_type(
    column: Column, inference: TypeInference, is_file_categorical: bool
) -> ValueType:
    """Choose the value type of a column for which params.yaml declares none.

    `is_file_categorical` is True if the file's own schema declares the column categorical.
    """
    if inference.content_type != "number":
        return VALUE_TYPES_BY_CONTENT_TYPE[inference.content_type]
    sample = inference.sample
    numbers = NumberSample(sample, column.format.decimal)
    if not len(numbers.unique_text) and _are_numeric_dates(column.name, numbers.unitless_values):
        return "date"
    if _are_category_codes(column.name, sample, numbers, is_file_categorical):
        return "category"
    return "number"


def _are_numeric_dates(column_name: str, values: np.ndarray) -> bool:
    """Return whether the name suggests dates and all values are in one numeric date range."""
    name_words = tokenize_name(column_name)
    if not len(values) or not DATE_WORDS.intersection(name_words[:1] + name_words[-1:]):
        return False
    in_range = any(
        low <= values.min() and values.max() <= high for low, high in NUMERIC_DATE_RANGES
    )
    return in_range and bool(convert_numbers_to_dates(values).valid_mask.all())


def _are_category_codes(
    column_name: str, sample: ColumnSample, numbers: NumberSample, is_file_categorical: bool
) -> bool:
    """Return whether values that mostly parse as numbers are nevertheless categories."""
    value_count = len(sample)
    quantities = numbers.quantities
    all_integers = not (
        (numbers.unitless_values % 1).any() or (quantities.values[quantities.valid_mask] % 1).any()
    )
    if (
        all_integers
        and len(numbers.unitless_values) > value_count / 2
        and (is_file_categorical or _is_code_name(column_name) or _has_leading_zeros(sample))
    ):
        return True
    if numbers.unit_counts.total() > value_count / 2:
        return _are_units_code_suffixes(numbers, value_count, all_integers)
    return _are_mixed_with_codes(sample, numbers, value_count, all_integers)


def _is_code_name(column_name: str) -> bool:
    name_words = tokenize_name(column_name)
    return bool(POSTAL_CODE_WORDS.intersection(name_words)) or name_words[-1:] == ["code"]


def _has_leading_zeros(sample: ColumnSample) -> bool:
    return bool(pc.any(pc.match_substring_regex(sample.raw_text, LEADING_ZERO_PATTERN)).as_py())


def _are_units_code_suffixes(numbers: NumberSample, value_count: int, all_integers: bool) -> bool:
    """Return whether the apparent units, which most values have, are parts of category codes."""
    quantities = numbers.quantities
    base_units = list(numbers.group_units())
    unknown_units = [unit for unit in base_units if not units.is_known_unit(unit)]
    has_unit_mask = quantities.valid_mask & (quantities.units != "")
    has_space_before_units = match_regex(numbers.unique_text, r"\d \D")[has_unit_mask].all()
    if unknown_units and not has_space_before_units:
        if len(base_units) > 1:
            return True  # such as 1Fam and 2Story
        if all_integers and len(unknown_units[0]) == 1:
            return True  # seat numbers such as 12A
    if len(base_units) > MAX_UNIT_GROUPS and not any(map(units.is_currency, base_units)):
        return True
    if len(unknown_units) > 1 and all_integers:
        return True
    return _has_low_cardinality(numbers) and numbers.invalid_count > value_count / 20


def _are_mixed_with_codes(
    sample: ColumnSample, numbers: NumberSample, value_count: int, all_integers: bool
) -> bool:
    """Return whether a mostly unitless column consists of bins, or of integers mixed with codes."""
    quantities = numbers.quantities
    unknown_unit_mask = (quantities.units != "") & ~_get_known_unit_mask(quantities.units)
    non_numeric_text = numbers.unique_text.filter(~quantities.valid_mask | unknown_unit_mask)
    if not len(non_numeric_text) or not all_integers:
        # Censored values such as <30 and >60 are bins if the column has no exact value.
        return bool(
            len(numbers.unique_text)
            and _has_low_cardinality(numbers)
            and quantities.censored_mask[quantities.valid_mask].all()
            and not sample.typed_arrays
        )
    non_numeric_count = numbers.invalid_count + sum(
        count for unit, count in numbers.unit_counts.items() if not units.is_known_unit(unit)
    )
    if match_regex(non_numeric_text, CATEGORY_CODE_PATTERN).all():
        return _has_low_cardinality(numbers) or non_numeric_count > value_count / 20
    return (
        non_numeric_count > value_count / 5
        and len(non_numeric_text) > 2
        and match_regex(non_numeric_text, r"\d").mean() > 0.5
    )


def _has_low_cardinality(numbers: NumberSample) -> bool:
    return len(numbers.unique_text) <= MAX_LOW_CARDINALITY


def _get_known_unit_mask(value_units: np.ndarray) -> np.ndarray:
    is_known_by_unit = {unit: units.is_known_unit(unit) for unit in set(value_units)}
    return np.array([is_known_by_unit[unit] for unit in value_units], bool)
