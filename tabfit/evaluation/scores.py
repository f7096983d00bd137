"""Regression scores and their standard errors."""

import numpy as np

from tabfit.core.records import Record
from tabfit.models.training_record import FoldRecord


class TestScores(Record):
    """Scores on one set of rows.

    `r2` is None for a constant target. `coverage` and `interval_width` are None without intervals.
    """

    __test__ = False  # not a pytest class

    mae: float
    mse: float
    rmse: float
    r2: float | None = None
    mae_se: float | None = None
    rmse_se: float | None = None
    coverage: float | None = None
    interval_width: float | None = None


class ValidationScores(Record):
    """The mean MAE of the folds and the RMSE of their rows, with standard errors if possible."""

    mae: float
    rmse: float
    mae_se: float | None = None
    rmse_se: float | None = None


def compute_scores(
    y_true: np.ndarray,
    y_pred: np.ndarray,
    sample_weight: np.ndarray | None = None,
    bounds: tuple[np.ndarray, np.ndarray] | None = None,
    cluster_indices: np.ndarray | None = None,
) -> TestScores:
    """Score `y_pred` and its (lower, upper) interval `bounds` against `y_true`.

    With `cluster_indices`, each row's cluster from 0, also compute cluster-robust standard errors.
    """

    def compute_mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=sample_weight))

    errors = y_pred - y_true
    mse = compute_mean(errors**2)
    scores = TestScores(mae=compute_mean(np.abs(errors)), mse=mse, rmse=mse**0.5)
    if np.ptp(y_true):
        scores.r2 = 1 - mse / compute_mean((y_true - compute_mean(y_true)) ** 2)
    if cluster_indices is not None and cluster_indices.any():
        scores.mae_se = _compute_clustered_standard_error(
            np.abs(errors), sample_weight, cluster_indices
        )
        mse_se = _compute_clustered_standard_error(errors**2, sample_weight, cluster_indices)
        scores.rmse_se = mse_se / (2 * scores.rmse or 1)  # delta method
    if bounds:
        lower, upper = bounds
        scores.coverage = compute_mean((lower <= y_true) & (y_true <= upper))
        scores.interval_width = compute_mean(upper - lower)
    return scores


def combine_fold_scores(
    fold_scores: list[TestScores], fold_weights: np.ndarray, folds: list[FoldRecord]
) -> ValidationScores:
    """Average the folds' MAEs, and pool the RMSE. `fold_weights` are their rows' total weights."""
    fold_maes = np.array([scores.mae for scores in fold_scores])
    fold_mses = np.array([scores.mse for scores in fold_scores])
    mse = np.average(fold_mses, weights=fold_weights)
    combined = ValidationScores(mae=fold_maes.mean(), rmse=mse**0.5)
    if len(folds) > 1:
        combined.mae_se = compute_corrected_standard_error(fold_maes, folds)
        deviations = (fold_mses - mse) * fold_weights / fold_weights.mean()
        mse_se = compute_corrected_standard_error(deviations, folds)
        combined.rmse_se = mse_se / (2 * combined.rmse or 1)  # delta method
    return combined


def compute_corrected_standard_error(fold_values: np.ndarray, folds: list[FoldRecord]) -> float:
    """Return the standard error of the mean of `fold_values`.

    It is corrected for the overlap of the folds' training rows (Nadeau and Bengio 2003).
    """
    size_ratio = sum(fold.eval_row_count for fold in folds) / sum(
        fold.fit_row_count for fold in folds
    )
    return float(np.sqrt((1 / len(fold_values) + size_ratio) * np.var(fold_values, ddof=1)))


def _compute_clustered_standard_error(
    values: np.ndarray, sample_weight: np.ndarray | None, cluster_indices: np.ndarray
) -> float:
    """Return the standard error of the weighted mean, treating each cluster as one observation."""
    if sample_weight is None:
        weights = np.full(len(values), 1 / len(values))
    else:
        weights = sample_weight / sample_weight.sum()
    cluster_sums = np.bincount(cluster_indices, weights * (values - weights @ values))
    cluster_count = len(cluster_sums)
    return float(np.sqrt(np.sum(cluster_sums**2) * cluster_count / (cluster_count - 1)))
