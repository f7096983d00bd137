"""Agreement between a model's committed scores and those of a rebuild."""

import numpy as np
from scipy.special import stdtrit

from tabfit.evaluation.metrics import ModelScores

IDENTICAL = "identical"
WITHIN_ROUNDING = "equal to rounding"
WITHIN_NOISE = "within what another seed would give"
DIFFERENT = "different"

RELATIVE_TOLERANCE = 1e-5
SEED_COUNT = 5
UPPER_QUANTILE = 0.995  # of a two-sided 99% prediction interval


def classify_agreement(committed: ModelScores, rebuilds: list[ModelScores]) -> str:
    """Return IDENTICAL, WITHIN_ROUNDING, WITHIN_NOISE or DIFFERENT.

    `rebuilds[0]` has the seed of `committed`. Any further rebuilds have other seeds, and give a
    prediction interval for the scores of one more run.
    """
    if committed == rebuilds[0]:
        return IDENTICAL
    committed_errors = _collect_errors(committed)
    rebuilt_errors = np.array([_collect_errors(scores) for scores in rebuilds])
    tolerance = RELATIVE_TOLERANCE * np.abs(committed_errors)
    if (np.abs(committed_errors - rebuilt_errors[0]) <= tolerance).all():
        return WITHIN_ROUNDING
    run_count = len(rebuilds)
    if run_count > 1:
        critical_value = stdtrit(run_count - 1, UPPER_QUANTILE)
        margin = critical_value * rebuilt_errors.std(axis=0, ddof=1) * (1 + 1 / run_count) ** 0.5
        if (np.abs(committed_errors - rebuilt_errors.mean(axis=0)) <= margin + tolerance).all():
            return WITHIN_NOISE
    return DIFFERENT


def _collect_errors(scores: ModelScores) -> np.ndarray:
    """Return the test MAE and RMSE, then the validation MAE and RMSE (or the test ones again)."""
    validation = scores.cv or scores.validation or scores.test
    return np.array([scores.test.mae, scores.test.rmse, validation.mae, validation.rmse])
