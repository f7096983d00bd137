"""Parsing of numbers with either decimal mark, digit grouping, units and censoring (`<6`)."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.ingest.raw_table import is_string_array
from tabfit.ingest.values.low_precision import is_low_precision, upcast_to_float64
from tabfit.ingest.values.matching import extract_groups, match_regex, to_bool_mask
from tabfit.ingest.values.units import CURRENCY_PATTERN

# Accounting formats write -12 as (12) or 12-. A single digit is excluded: 2- may be a grade.
ACCOUNTING_NEGATIVE = r"^(?:\(([^-+−]+)\)|([^-+−]+\d)-)$"
SUBSTITUTIONS = ((ACCOUNTING_NEGATIVE, r"-\1\2"), ("(?i)^true$", "1"), ("(?i)^false$", "0"))
COMPARATOR = "[<>]=?|[≤≥]"
WORD = r"[a-zμΩà-öа-я\x{3040}-\x{9fff}]+"
UNIT = rf"[%‰°]|(?:sq\.? ?|fl\.? |° ?)?{WORD}\.?(?:\^?[23])?(?: ?/ ?(?:\d+ ?)?{WORD}[23]?)?"
MAGNITUDES = {"thousand": 1e3, "lakh": 1e5, "lac": 1e5, "million": 1e6, "mn": 1e6, "mio": 1e6}
MAGNITUDES |= {"crore": 1e7, "cr": 1e7, "billion": 1e9, "bn": 1e9}
CURRENCY_MAGNITUDES = {"k": 1e3, "m": 1e6, "b": 1e9}  # only in values with a currency
COMMON_MISSING_TOKENS = pa.array(["", "NA", "?", "N/A", "NULL", "null", "\\N", "#N/A"])
CAST_PROBE_SIZE = 200


@dataclass
class ParsedQuantities:
    """Parsed numbers with their units. Each array has shape (row_count,)."""

    values: np.ndarray  # NaN where the text is not a number
    units: np.ndarray  # "" where a value is unitless
    censored_mask: np.ndarray  # True for values such as <6

    @property
    def valid_mask(self) -> np.ndarray:
        return ~np.isnan(self.values)


def parse_numeric_literals(
    values: pa.Array, decimal_mark: str | None = "point"
) -> np.ndarray | None:
    """Convert typed numbers, or text with only numeric literals and missing values, to float64.

    This is the fast path. Return None for any other array.
    """
    if is_low_precision(values):
        return upcast_to_float64(values)
    if pa.types.is_temporal(values.type):
        return None
    if not is_string_array(values):
        return _try_cast_to_float(values)
    if decimal_mark == "comma":
        if pc.any(pc.match_substring(values, ".")).as_py():
            return None
        values = pc.replace_substring(values, ",", ".")
    # A failing cast is slow, so probe the first values before casting all of them.
    probe = values[:CAST_PROBE_SIZE]
    if _try_cast_to_float(_mask_common_missing(probe)) is None:
        return None
    numbers = _try_cast_to_float(values) if _try_cast_to_float(probe) is not None else None
    return _try_cast_to_float(_mask_common_missing(values)) if numbers is None else numbers


def parse_quantities(text: pa.Array, decimal_mark: str | None) -> ParsedQuantities:
    """Parse normalized text into numbers and units.

    A left-censored value (`<6`) becomes half of its bound, and a right-censored one its bound.
    """
    group_separator = "." if decimal_mark == "comma" else ","
    decimal_separator = "," if decimal_mark == "comma" else "."
    for pattern, replacement in SUBSTITUTIONS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    groups = extract_groups(text, _build_quantity_pattern(group_separator, decimal_separator))
    digits = pc.replace_substring_regex(groups["digits"], f"[{group_separator} '’]", "")
    digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")
    values = np.array(digits.cast(pa.float64()).to_numpy(zero_copy_only=False))
    values[match_regex(groups["sign"], "[-−]") ^ match_regex(groups["minus"], "-")] *= -1
    values[match_regex(groups["comparator"], "[<≤]") & (values > 0)] /= 2

    currency = pc.binary_join_element_wise(groups["currency_prefix"], groups["currency_suffix"], "")
    scaled_mask = _apply_magnitudes(values, groups["unit"], has_currency=match_regex(currency, "."))
    units = pc.binary_join_element_wise(currency, pc.if_else(scaled_mask, "", groups["unit"]), " ")
    encoded_units = pc.utf8_trim(units, " ").fill_null("").dictionary_encode()
    values[np.isinf(values)] = np.nan
    return ParsedQuantities(
        values,
        np.array(encoded_units.dictionary.to_pylist(), object)[encoded_units.indices.to_numpy()],
        match_regex(groups["comparator"], "."),
    )


def _apply_magnitudes(
    values: np.ndarray, suffixes: pa.Array, has_currency: np.ndarray
) -> np.ndarray:
    """Scale `values` in place by suffixes such as "million". Return a mask of the scaled values."""
    suffixes = pc.utf8_lower(suffixes)
    scaled_mask = np.zeros(len(values), bool)
    for suffix in set(pc.unique(suffixes).drop_null().to_pylist()):
        singular = suffix.removesuffix(".").removesuffix("s")
        factor = MAGNITUDES.get(singular) or CURRENCY_MAGNITUDES.get(suffix)
        if factor:
            suffix_mask = to_bool_mask(pc.equal(suffixes, suffix))
            suffix_mask = suffix_mask & (has_currency | (singular in MAGNITUDES))
            values[suffix_mask] *= factor
            scaled_mask |= suffix_mask
    return scaled_mask


def _build_quantity_pattern(group_separator: str, decimal_separator: str) -> str:
    """Build the regular expression for a number with optional comparator, currency and unit."""
    western_groups = rf"(?:[{group_separator} '’]\d{{3}})+"
    indian_groups = rf"(?:[{group_separator}]\d\d)+[{group_separator}]\d{{3}}"  # 12,34,567
    integer = rf"(?:[1-9]\d{{0,2}}(?:{western_groups}|{indian_groups})|\d+)"
    digits = rf"(?:{integer}(?:[{decimal_separator}]\d*)?|[{decimal_separator}]\d+)(?:e[-+−]?\d+)?"
    return (
        rf"(?i)^(?P<comparator>{COMPARATOR})? ?(?P<sign>[-+−])?"
        rf"(?:(?P<currency_prefix>{CURRENCY_PATTERN}) ?)?(?P<minus>-)?"
        rf"(?P<digits>{digits}) ?(?P<unit>{UNIT})?? ?(?P<currency_suffix>{CURRENCY_PATTERN})?$"
    )


def _mask_common_missing(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, COMMON_MISSING_TOKENS), None, text)


def _try_cast_to_float(values: pa.Array) -> np.ndarray | None:
    try:
        return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
