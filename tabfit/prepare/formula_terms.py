"""Terms of candidate leakage formulas, with first-order propagation of rounding errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

RESOLUTION_SAMPLE_SIZE = 300
TESTED_DIGIT_COUNT = 13  # values with more significant digits are taken to have full precision
FULL_PRECISION_DECIMALS = 15  # of a float64 mantissa
MIN_DISTINCT_VALUE_COUNT = 10  # a column with fewer is discrete, and has no rounding error


@dataclass
class Term:
    """A feature, or a function of features, evaluated on the sampled rows."""

    feature_names: tuple[str, ...]
    values: np.ndarray  # (rows,)
    # (features, rows): the change of each value if the feature changes by half of its last digit.
    rounding_errors: np.ndarray

    @classmethod
    def from_column(cls, name: str, values: np.ndarray) -> Self:
        return cls((name,), values, _estimate_resolution(values)[None] / 2)

    def select_rows(self, row_mask: np.ndarray) -> Term:
        return Term(self.feature_names, self.values[row_mask], self.rounding_errors[:, row_mask])

    def apply_log(self, offset: float = 0) -> Term:
        """Return log|term + offset|, with NaN where the argument is 0."""
        values = np.where(self.values + offset != 0, self.values + offset, np.nan)
        return Term(self.feature_names, np.log(abs(values)), self.rounding_errors / values)

    def apply_reciprocal(self) -> Term:
        """Return 1 / term, with NaN where the term is 0."""
        values = 1 / np.where(self.values != 0, self.values, np.nan)
        return Term(self.feature_names, values, -self.rounding_errors * values**2)

    def __mul__(self, other: Term) -> Term:
        errors = np.vstack(
            [self.rounding_errors * other.values, other.rounding_errors * self.values]
        )
        return Term(self.feature_names + other.feature_names, self.values * other.values, errors)


def _estimate_resolution(values: np.ndarray) -> np.ndarray:
    """Estimate the unit of each value's last digit.

    The column may be rounded to fixed decimals or to significant digits, so the coarser of the two
    is used. Binary columns, discrete settings and counters are exact, and get 0.
    """
    magnitudes = abs(values[np.isfinite(values) & (values != 0)][:RESOLUTION_SAMPLE_SIZE])
    if not len(magnitudes):
        return np.zeros(len(values))
    sample_exponents = np.floor(np.log10(magnitudes))
    mantissas = magnitudes / 10**sample_exponents
    shifted = mantissas[:, None] * 10.0 ** np.arange(TESTED_DIGIT_COUNT)
    is_integer = abs(shifted - shifted.round()) < shifted * 1e-14
    mantissa_decimals = np.where(
        is_integer.any(axis=1), is_integer.argmax(axis=1), FULL_PRECISION_DECIMALS
    )
    fixed_resolution = 10 ** (sample_exponents - mantissa_decimals).min()

    distinct_count = len(np.unique(magnitudes))
    is_counter = distinct_count == len(magnitudes) and np.ptp(magnitudes) == len(magnitudes) - 1
    if distinct_count < MIN_DISTINCT_VALUE_COUNT or (fixed_resolution == 1 and is_counter):
        return np.zeros(len(values))
    exponents = np.floor(np.log10(np.where(abs(values) > 0, abs(values), magnitudes.min())))
    return np.maximum(fixed_resolution, 10 ** (exponents - mantissa_decimals.max()))
