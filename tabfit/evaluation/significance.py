"""The corrected resampled t-test for a change in cross-validated error."""

from dataclasses import dataclass

import numpy as np

from tabfit.evaluation.scores import compute_corrected_standard_error
from tabfit.evaluation.tables import format_number
from tabfit.models.training_record import FoldRecord

CONFIDENCE_LEVEL = 0.95
MIN_RELATIVE_CHANGE = 1e-6  # a smaller change is float32 rounding error, however consistent


@dataclass(frozen=True)
class ScoreComparison:
    """The result of a test. The field names are keys in `tabfit compare --json`."""

    verdict: str
    change: float | None = None  # the new MAE minus the old
    low: float | None = None  # the confidence interval of `change`
    high: float | None = None
    before: float | None = None  # the old MAE
    after: float | None = None  # the new MAE
    reason: str | None = None  # why the models are not comparable
    test_change: float | None = None  # on the shared test rows, if the tables differ

    @property
    def interval_text(self) -> str:
        return f"{format_number(self.low, signed=True)} to {format_number(self.high, signed=True)}"


def compute_margin_of_error(
    fold_values: np.ndarray, folds: list[FoldRecord], confidence_level: float = CONFIDENCE_LEVEL
) -> float:
    """Return the half-width of the confidence interval for the mean of `fold_values`."""
    from scipy.special import stdtrit

    critical_value = float(stdtrit(len(fold_values) - 1, (1 + confidence_level) / 2))
    return critical_value * compute_corrected_standard_error(fold_values, folds)


def compare_scores(
    old_maes: list[float],
    new_maes: list[float],
    folds: list[FoldRecord],
    confidence_level: float = CONFIDENCE_LEVEL,
) -> ScoreComparison:
    """Test the difference between two models' MAEs, paired by fold."""
    fold_changes = np.subtract(new_maes, old_maes)
    change = float(fold_changes.mean())
    margin = compute_margin_of_error(fold_changes, folds, confidence_level)
    old_mae = float(np.mean(old_maes))
    verdict = "no clear difference"
    if abs(change) > max(margin, MIN_RELATIVE_CHANGE * old_mae):
        verdict = "worse" if change > 0 else "better"
    return ScoreComparison(
        verdict,
        change,
        low=change - margin,
        high=change + margin,
        before=old_mae,
        after=float(np.mean(new_maes)),
    )
