"""Conformal prediction intervals: selects a shape by interval score, and scales it for coverage.

Each out-of-fold row is scored by a shape that was fitted without that row or its group.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from tabfit.models.intervals import PredictionInterval, compute_min_calibration_rows
from tabfit.prepare.sampling import select_sample_indices
from tabfit.prepare.splitting import INNER_SPLIT_SALT, assign_equal_bins, compute_random_ranks
from tabfit.training.interval_shape import (
    ResidualSample,
    compute_weighted_quantile,
    fit_adaptive_shape,
    fit_constant_shape,
)
from tabfit.training.training_data import TrainingData

MIN_ADAPTIVE_ROWS = 60
MAX_SAMPLE_ROWS = 20_000
MAX_SAMPLE_VALUES = 2_000_000
MIN_ROW_LIMIT = 2000  # MAX_SAMPLE_VALUES never lowers the row limit below this
CROSS_FIT_FOLDS = 4
MIN_EMPIRICAL_GROUPS = 30  # with fewer groups, a Student's t quantile may widen the interval
MIN_SCORE_RATIO = 1.003  # a more complex shape must lower the interval score by this factor
MIN_OFFSET = 1e-300  # prevents division by zero

ShapeFitter = Callable[[ResidualSample, float], PredictionInterval]


def calibrate_interval(
    training_data: TrainingData, out_of_fold: list[np.ndarray], coverage_level: float
) -> PredictionInterval | None:
    """Calibrate an interval on `out_of_fold`, or return None if there are too few rows.

    Repeated cross-validation reduces the variance, but only distinct rows add to the effective
    sample size.
    """
    indices, y_pred = _subsample_predictions(training_data, out_of_fold)
    distinct_count = len(np.unique(indices))
    if distinct_count < compute_min_calibration_rows(coverage_level):
        return None
    all_weights = training_data.sample_weight
    weights = np.ones(len(indices)) if all_weights is None else all_weights[indices]
    effective_size = distinct_count / len(indices) * weights.sum() ** 2 / np.square(weights).sum()
    sample = ResidualSample(
        y_pred=y_pred,
        residuals=training_data.y[indices] - y_pred,
        # Inputs derived from text are zeroed, because an exported model cannot compute them.
        z_scores=training_data.x.z_scores[indices] * training_data.preprocessor.get_non_text_mask(),
        weights=weights * effective_size / weights.sum(),
    )
    split_keys = training_data.split_keys[indices]
    fold_ids = assign_equal_bins(
        compute_random_ranks(split_keys, 0, INNER_SPLIT_SALT), CROSS_FIT_FOLDS
    )

    best_score = math.inf
    for fit_shape in _list_shape_fitters(sample, fold_ids, distinct_count):
        lower, upper = _cross_fit_offsets(fit_shape, sample, fold_ids, coverage_level)
        nonconformity = np.maximum(sample.residuals / lower, sample.residuals / upper)
        factor = _compute_conformal_quantile(nonconformity, sample, coverage_level, effective_size)
        score = _compute_interval_score(sample, factor * lower, factor * upper, coverage_level)
        if score * MIN_SCORE_RATIO < best_score:
            best_score = score
            best_factor = factor
            best_nonconformity = nonconformity
            interval = fit_shape(sample, coverage_level)

    if training_data.split_params.method == "group":
        signed_scores = best_nonconformity * np.sign(sample.residuals)
        best_factor = _compute_group_factor(signed_scores, split_keys, sample, coverage_level)
    interval.lower_offsets = [best_factor * offset for offset in interval.lower_offsets]
    interval.upper_offsets = [best_factor * offset for offset in interval.upper_offsets]
    interval.nonnegative = training_data.target_transform.nonnegative
    return interval


def _subsample_predictions(
    training_data: TrainingData, out_of_fold: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices and values of a bounded sample of `out_of_fold`."""
    indices = training_data.eval_indices
    input_count = training_data.x.z_scores.shape[1]
    max_rows = min(MAX_SAMPLE_ROWS, max(MAX_SAMPLE_VALUES // input_count, MIN_ROW_LIMIT))
    positions = select_sample_indices(len(indices), max_rows)
    return indices[positions], np.concatenate([[], *out_of_fold])[positions]


def _list_shape_fitters(
    sample: ResidualSample, fold_ids: np.ndarray, distinct_count: int
) -> list[ShapeFitter]:
    """List the shapes that `sample` is large enough for, simplest first."""
    fitters: list[ShapeFitter] = [fit_constant_shape]
    min_fit_count = len(fold_ids) - np.bincount(fold_ids).max()
    has_enough_rows = distinct_count >= MIN_ADAPTIVE_ROWS and min_fit_count >= MIN_ADAPTIVE_ROWS / 2
    if has_enough_rows and sample.residuals.any():
        fitters.append(partial(fit_adaptive_shape, use_inputs=False))
        fitters.append(partial(fit_adaptive_shape, use_inputs=True))
    return fitters


def _cross_fit_offsets(
    fit_shape: ShapeFitter, sample: ResidualSample, fold_ids: np.ndarray, coverage_level: float
) -> np.ndarray:
    """Return each row's lower and upper bound minus its prediction; shape (2, rows)."""
    if fit_shape is fit_constant_shape:  # a single radius cannot overfit
        interval = fit_shape(sample, coverage_level)
        offsets = np.array(interval.compute_offsets(sample.y_pred, sample.z_scores))
    else:
        offsets = np.empty((2, len(fold_ids)))
        for fold_id in range(fold_ids.max() + 1):
            mask = fold_ids == fold_id
            interval = fit_shape(sample[~mask], coverage_level)
            offsets[:, mask] = interval.compute_offsets(sample.y_pred[mask], sample.z_scores[mask])
    return np.array([np.minimum(offsets[0], -MIN_OFFSET), np.maximum(offsets[1], MIN_OFFSET)])


def _compute_conformal_quantile(
    scores: np.ndarray, sample: ResidualSample, coverage_level: float, effective_size: float
) -> float:
    """Return the `coverage_level` quantile of `scores`, with the finite-sample correction."""
    probability = coverage_level * (effective_size + 1) / effective_size
    return compute_weighted_quantile(scores, sample.weights, probability)


def _compute_interval_score(
    sample: ResidualSample, lower: np.ndarray, upper: np.ndarray, coverage_level: float
) -> float:
    """Return the mean width plus a penalty for miscoverage (Gneiting and Raftery 2007)."""
    excess = np.maximum(lower - sample.residuals, 0) + np.maximum(sample.residuals - upper, 0)
    scores = upper - lower + 2 / (1 - coverage_level) * excess
    return float(np.average(scores, weights=sample.weights))


def _compute_group_factor(
    signed_scores: np.ndarray, groups: np.ndarray, sample: ResidualSample, coverage_level: float
) -> float:
    """Return the scale factor that gives `coverage_level` on unseen groups.

    Errors within a group are correlated, so a few groups are a small sample whatever their size.
    """
    from scipy.special import stdtrit

    group_codes = pd.factorize(groups)[0]
    group_sizes = np.bincount(group_codes)
    group_count = len(group_sizes)
    squares = np.square(signed_scores)
    variance = float(np.mean(squares)) or 1.0
    pair_products = np.bincount(group_codes, signed_scores) ** 2 - np.bincount(group_codes, squares)
    pair_count = max(int(group_sizes @ (group_sizes - 1)), 1)
    # The intraclass correlation.
    correlation = float(np.clip(pair_products.sum() / pair_count / variance, 0, 1))
    effective_size = 1 / (
        correlation**2 / group_count + (1 - correlation**2) / sample.weights.sum()
    )
    factor = _compute_conformal_quantile(
        np.abs(signed_scores), sample, coverage_level, effective_size
    )
    if group_count >= MIN_EMPIRICAL_GROUPS:
        return factor
    # A new group may have larger errors than all observed ones. Only a parametric model allows
    # for that.
    degrees_of_freedom = max(group_count - 1, 1) / max(correlation**2, 1e-6)
    student_factor = stdtrit(degrees_of_freedom, (1 + coverage_level) / 2) * math.sqrt(variance)
    return factor + correlation * max(student_factor - factor, 0)
