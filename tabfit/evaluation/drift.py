"""Drift detection: two-sample tests on the distribution of each column."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabfit.evaluation.tables import format_number
from tabfit.prepare.profile import ColumnDistribution

FAMILYWISE_ALPHA = 0.02  # probability of reporting any column when none has drifted
MIN_DISTANCE = 0.05  # with enough rows, any difference is significant
MIN_ROW_COUNT = 5
MIN_EXPECTED_COUNT = 5  # rarer categories are pooled for the chi-squared test
MIN_DESCRIBED_SHIFT = 0.1  # of the mean, in standard deviations
TIE_TOLERANCE = 1e-9
YATES_CORRECTION = 0.5


@dataclass(frozen=True)
class Drift:
    """A change in one column's distribution.

    `distance` is the Kolmogorov-Smirnov or total variation distance: the fraction of rows that
    would have to change, from 0 to 1.
    """

    column: str
    distance: float
    description: str

    def __str__(self) -> str:
        return f"{self.column}: {self.description}"

    def to_dict(self) -> dict[str, str | float]:
        """Return the fields under their keys in `tabfit compare --json`."""
        return {"column": self.column, "distance": self.distance, "move": self.description}


class _TestResult(NamedTuple):
    """The outcome of one two-sample test."""

    p_value: float
    distance: float
    description: str


def detect_drift(
    distributions: Iterable[tuple[str, ColumnDistribution, ColumnDistribution]],
) -> list[Drift]:
    """Return the largest significant drift of each column, by descending distance.

    `distributions` yields (column name, old distribution, new distribution). The significance
    level is Bonferroni-corrected for the number of tests.
    """
    results = [
        (name, result)
        for name, old, new in distributions
        if min(old.row_count, new.row_count) >= MIN_ROW_COUNT
        for result in _run_tests(old, new)
    ]
    drifts = [
        Drift(name, result.distance, result.description)
        for name, result in results
        if result.p_value < FAMILYWISE_ALPHA / len(results) and result.distance >= MIN_DISTANCE
    ]
    drifts.sort(key=lambda drift: drift.distance)
    largest_by_column = {drift.column: drift for drift in drifts}
    return sorted(largest_by_column.values(), key=lambda drift: -drift.distance)


def _run_tests(old: ColumnDistribution, new: ColumnDistribution) -> Iterator[_TestResult]:
    """Test missingness and categories by chi-squared, and numbers by Kolmogorov-Smirnov."""
    if old.missing_count or new.missing_count:
        yield _run_chi_squared_test(
            ["missing values"],
            [old.missing_count / old.row_count],
            [new.missing_count / new.row_count],
            old.row_count,
            new.row_count,
        )
    old_count = old.row_count - old.missing_count
    new_count = new.row_count - new.missing_count
    if min(old_count, new_count) < MIN_ROW_COUNT:
        return
    if old.categories and new.categories:
        categories = [repr(category) for category in old.categories]
        yield _run_chi_squared_test(categories, old.fractions, new.fractions, old_count, new_count)
    elif old.mean is not None and new.mean is not None:
        distance = float(np.abs(np.subtract(new.fractions, old.fractions)).max())
        statistic = distance * math.sqrt(old_count * new_count / (old_count + new_count))
        description = f"mean {format_number(old.mean)} to {format_number(new.mean)}"
        shift = (new.mean - old.mean) / old.std if old.std else 0.0
        if abs(shift) >= MIN_DESCRIBED_SHIFT:
            description += f" ({shift:+.2f} standard deviations)"
        else:
            description += (
                f", standard deviation {format_number(old.std)} to {format_number(new.std)}"
            )
        yield _TestResult(_compute_kolmogorov_p_value(statistic), distance, description)


def _run_chi_squared_test(
    categories: list[str],
    old_fractions: list[float],
    new_fractions: list[float],
    old_count: int,
    new_count: int,
) -> _TestResult:
    """Run Pearson's test with Yates's correction. The remaining fraction is one more category."""
    fractions = np.array(
        [[*old_fractions, 1 - sum(old_fractions)], [*new_fractions, 1 - sum(new_fractions)]]
    ).clip(0)
    changes = np.abs(fractions[1] - fractions[0])
    index = int((changes >= changes.max() - TIE_TOLERANCE).argmax())
    category = [*categories, "other categories"][index]
    description = f"{category} {fractions[0, index]:.0%} to {fractions[1, index]:.0%} of rows"

    total_count = old_count + new_count
    observed = fractions * [[old_count], [new_count]]
    is_rare = observed.sum(axis=0) * min(old_count, new_count) / total_count < MIN_EXPECTED_COUNT
    observed = np.column_stack([observed[:, ~is_rare], observed[:, is_rare].sum(axis=1)])
    observed = observed[:, observed.sum(axis=0) > 0.5]  # an empty category is 0 up to rounding
    expected = np.outer([old_count, new_count], observed.sum(axis=0)) / total_count
    statistic = np.sum((np.abs(observed - expected) - YATES_CORRECTION).clip(0) ** 2 / expected)
    degrees_of_freedom = observed.shape[1] - 1
    p_value = (
        _compute_chi_squared_p_value(degrees_of_freedom, statistic)
        if degrees_of_freedom > 0
        else 1.0
    )
    return _TestResult(float(p_value), float(changes.sum() / 2), description)


# scipy.special has these two functions, but importing it makes `tabfit predict` 25% slower.


def _compute_kolmogorov_p_value(statistic: float) -> float:
    """Return the first term of the Kolmogorov series, which dominates for small p-values."""
    return 2 * math.exp(-2 * statistic**2)


def _compute_chi_squared_p_value(degrees_of_freedom: int, statistic: float) -> float:
    """Evaluate the chi-squared survival function by its finite series."""
    half_statistic = max(statistic / 2, 1e-12)  # keeps the logarithm finite
    exponents = np.arange(degrees_of_freedom % 2 / 2, degrees_of_freedom / 2)
    series_sum = sum(
        math.exp(exponent * math.log(half_statistic) - half_statistic - math.lgamma(exponent + 1))
        for exponent in exponents
    )
    return series_sum + (math.erfc(math.sqrt(half_statistic)) if degrees_of_freedom % 2 else 0)
