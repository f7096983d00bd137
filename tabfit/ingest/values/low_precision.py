"""Upcasting of float16, float32 and decimal values through their shortest decimal representation.

The result equals that of reading the same table from CSV: a float32 0.1 becomes a float64 0.1.
"""

import numpy as np
import pyarrow as pa

from tabfit.core.blocks import iter_row_blocks

BLOCK_SIZE = 2**14
FLOAT32_MANTISSA_BITS = 23
FLOAT32_EXPONENT_BIAS = 127
FLOAT32_EXPONENT_MASK = 255
MAX_EXACT_POWER = 12  # in float64, a float32 times 10**n is exact up to this n

# For each biased float32 exponent, the number of decimal places that scales one ULP to [1, 10).
_NEGATED_ULP_EXPONENTS = FLOAT32_EXPONENT_BIAS + FLOAT32_MANTISSA_BITS - np.arange(1, 256)
_DECIMAL_PLACES = np.append(0, np.ceil(_NEGATED_ULP_EXPONENTS * np.log10(2)))
_MULTIPLIERS, _DIVISORS = (
    np.array([float(10 ** int(n)) if n <= MAX_EXACT_POWER else np.nan for n in powers.clip(0)])
    for powers in (_DECIMAL_PLACES, -_DECIMAL_PLACES)
)


def is_low_precision(values: pa.Array) -> bool:
    return values.type in (pa.float32(), pa.float16()) or pa.types.is_decimal(values.type)


def upcast_to_float64(values: pa.Array) -> np.ndarray:
    """Return the float64 nearest to the shortest decimal representation of each value."""
    if values.type != pa.float32():
        return _upcast_via_string(values)
    float32_values = values.to_numpy(zero_copy_only=False)
    float64_values = np.empty(len(values))
    for block in iter_row_blocks(len(values), block_size=BLOCK_SIZE):
        float64_values[block] = _round_to_shortest_decimal(float32_values[block])
    fallback_mask = float64_values.astype(np.float32) != float32_values
    fallback_mask &= ~np.isnan(float32_values)
    if fallback_mask.any():
        float64_values[fallback_mask] = _upcast_via_string(values.filter(fallback_mask))
    return float64_values


def _round_to_shortest_decimal(values: np.ndarray) -> np.ndarray:
    """Round float32 `values` without formatting them, which is far slower.

    After scaling, at most one multiple of ten round-trips to the same float32 (as in Giulietti's
    Schubfach). Where none does, the nearest integer does. Extreme magnitudes give NaN.
    """
    bits = values.view(np.int32)
    exponents = (bits >> FLOAT32_MANTISSA_BITS & FLOAT32_EXPONENT_MASK).astype(np.intp)
    multipliers = _MULTIPLIERS.take(exponents)
    divisors = _DIVISORS.take(exponents)
    with np.errstate(invalid="ignore"):
        scaled = values * multipliers / divisors
    rounded_to_ten = np.rint(scaled / 10) * 10 * divisors / multipliers
    rounded_to_one = np.rint(scaled) * divisors / multipliers
    return np.where(rounded_to_ten.astype(np.float32) == values, rounded_to_ten, rounded_to_one)


def _upcast_via_string(values: pa.Array) -> np.ndarray:
    return values.cast(pa.string()).cast(pa.float64()).to_numpy(zero_copy_only=False)
