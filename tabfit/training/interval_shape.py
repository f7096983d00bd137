"""Fits the shape of a prediction interval: how the scale and skew of the errors vary by row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabfit.models.intervals import EXTRAPOLATION_KNOT, MAX_ABS_Z_SCORE, PredictionInterval

KNOT_QUANTILES = (0, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 1)  # of the predictions
MAX_INPUT_COUNT = 16
# Penalties, in equivalent numbers of rows.
ROUGHNESS_PENALTY = 15  # on the curvature of the log scale over the knots
POWER_PENALTY = 1  # on a scale that is proportional to a power of the prediction
INPUT_PENALTY = 40  # on each input's coefficients
TAIL_PRIOR_ROWS = 8  # a bin's own quantile has weight 1/2 with this many rows in its tail
TAIL_BIN_COUNT = 5
FISHER_SCORING_STEPS = 8
MAX_ERROR_RATIO = 6  # limits the influence of an outlier
ERROR_FLOOR = 0.01  # relative to the mean absolute error; keeps logarithms finite
MIN_SIDE_FRACTION = 0.02  # of the width, on each side of the prediction
MIN_LOG_SCALE_GROWTH = 0.5  # from the median knot to the last, to extrapolate proportionally


@dataclass
class ResidualSample:
    """Out-of-fold predictions with their residuals, which are y_true minus y_pred."""

    y_pred: np.ndarray
    residuals: np.ndarray
    z_scores: np.ndarray
    weights: np.ndarray  # sum to the effective sample size

    def __getitem__(self, indices: np.ndarray) -> Self:
        return type(self)(*(array[indices] for array in vars(self).values()))


def compute_weighted_quantile(values: np.ndarray, weights: np.ndarray, probability: float) -> float:
    """Return the weighted empirical quantile. A `probability` above 1 gives the maximum."""
    return float(np.quantile(values, min(probability, 1), weights=weights, method="inverted_cdf"))


def fit_constant_shape(sample: ResidualSample, coverage_level: float) -> PredictionInterval:
    """Fit a symmetric interval of constant width."""
    radius = compute_weighted_quantile(np.abs(sample.residuals), sample.weights, coverage_level)
    return PredictionInterval.from_radius(radius)


def fit_adaptive_shape(
    sample: ResidualSample, coverage_level: float, use_inputs: bool
) -> PredictionInterval:
    """Fit the scale of the errors, and then both tail quantiles of the scaled errors.

    The scale is piecewise linear in the prediction. With `use_inputs`, it also has a log-linear
    factor in a few inputs and their absolute values.
    """
    knots = np.unique(np.quantile(sample.y_pred, KNOT_QUANTILES))
    basis = np.column_stack([np.interp(sample.y_pred, knots, row) for row in np.eye(len(knots))])
    penalty = _build_roughness_penalty(knots)
    abs_errors = np.abs(sample.residuals)
    mean_abs_error = abs_errors.mean()
    relative_errors = abs_errors / mean_abs_error + ERROR_FLOOR
    log_scales = _fit_gamma_regression(basis, relative_errors, sample.weights, penalty)

    interval = PredictionInterval(knots=knots.tolist(), lower_offsets=[], upper_offsets=[])
    log_factors = np.zeros(len(relative_errors))
    if use_inputs:
        z_scores = sample.z_scores.astype(float).clip(-MAX_ABS_Z_SCORE, MAX_ABS_Z_SCORE)
        input_indices = _select_inputs(z_scores, relative_errors / np.exp(basis @ log_scales))
        terms = np.hstack([z_scores[:, input_indices], np.abs(z_scores[:, input_indices])])
        penalty = np.pad(penalty, (0, terms.shape[1]))
        penalty += np.diag([0] * len(knots) + [INPUT_PENALTY] * terms.shape[1])
        coefficients = _fit_gamma_regression(
            np.hstack([basis, terms]), relative_errors, sample.weights, penalty
        )
        log_scales, linear_coefficients, abs_coefficients = np.split(
            coefficients, [len(knots), len(knots) + len(input_indices)]
        )
        log_factors = terms @ coefficients[len(knots) :]
        interval.input_indices = input_indices.tolist()
        interval.linear_coefficients = linear_coefficients.tolist()
        interval.abs_coefficients = abs_coefficients.tolist()
        interval.log_scale_range = (float(log_factors.min()), float(log_factors.max()))

    log_scales = log_scales + np.log(mean_abs_error)
    knot_scales = np.exp(log_scales)
    row_scales = np.interp(sample.y_pred, knots, knot_scales) * np.exp(log_factors)
    scaled_residuals = sample.residuals / row_scales
    lower = _fit_tail_quantiles(sample, scaled_residuals, (1 - coverage_level) / 2, knots)
    upper = _fit_tail_quantiles(sample, scaled_residuals, (1 + coverage_level) / 2, knots)
    # The interval must contain the prediction, however biased the model is.
    min_offset = MIN_SIDE_FRACTION * np.maximum(upper - lower, 0.1)
    interval.lower_offsets = (np.minimum(lower, -min_offset) * knot_scales).tolist()
    interval.upper_offsets = (np.maximum(upper, min_offset) * knot_scales).tolist()
    if knots[0] >= 0 and log_scales[-1] > np.median(log_scales) + MIN_LOG_SCALE_GROWTH:
        for values in (interval.lower_offsets, interval.upper_offsets, interval.knots):
            values.append(values[-1] * EXTRAPOLATION_KNOT / knots[-1])
    return interval


def _build_roughness_penalty(knots: np.ndarray) -> np.ndarray:
    """Build the penalty matrix of the log scales; for nonnegative knots it favors a power law."""
    first_differences = np.diff(np.eye(len(knots)), axis=0)
    second_differences = np.diff(first_differences, axis=0)
    penalty = ROUGHNESS_PENALTY * (
        second_differences.T @ second_differences + 0.1 * first_differences.T @ first_differences
    )
    if knots[0] < 0 or not knots[-1]:
        return penalty
    # Marginalize out the coefficient of the log prediction.
    log_knots = np.log(knots + 0.1 * np.median(knots))
    direction = penalty @ log_knots
    return penalty - np.outer(direction, direction) / (log_knots @ direction + POWER_PENALTY)


def _fit_gamma_regression(
    design: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Fit a penalized gamma regression with a log link by Fisher scoring, for `y` around 1."""
    weighted_design = design.T * weights
    inverse = np.linalg.inv(weighted_design @ design + penalty + 1e-6 * np.eye(len(penalty)))
    coefficients = inverse @ (weighted_design @ np.log(y))
    for _ in range(FISHER_SCORING_STEPS):
        ratios = np.minimum(y * np.exp(-design @ coefficients), MAX_ERROR_RATIO)
        coefficients += inverse @ (weighted_design @ (ratios - 1) - penalty @ coefficients)
    return coefficients


def _select_inputs(z_scores: np.ndarray, error_ratios: np.ndarray) -> np.ndarray:
    """Return the inputs whose value or absolute value correlates most with `error_ratios`."""
    clipped = np.minimum(error_ratios, MAX_ERROR_RATIO)
    centered = clipped - clipped.mean()
    relevances = [
        np.abs(centered @ term) / (term.std(axis=0) + 0.1) for term in (z_scores, np.abs(z_scores))
    ]
    return np.sort(np.argsort(-np.maximum(*relevances), kind="stable")[:MAX_INPUT_COUNT])


def _fit_tail_quantiles(
    sample: ResidualSample, scaled_residuals: np.ndarray, probability: float, knots: np.ndarray
) -> np.ndarray:
    """Estimate a quantile at each knot, from bins of predictions shrunk to the pooled quantile."""
    pooled = compute_weighted_quantile(scaled_residuals, sample.weights, probability)
    bin_medians = []
    bin_quantiles = []
    for indices in np.array_split(np.argsort(sample.y_pred, kind="stable"), TAIL_BIN_COUNT):
        weights = sample.weights[indices]
        tail_size = weights.sum() * min(probability, 1 - probability)
        local = compute_weighted_quantile(scaled_residuals[indices], weights, probability)
        bin_quantiles.append(pooled + (local - pooled) * tail_size / (tail_size + TAIL_PRIOR_ROWS))
        bin_medians.append(sample.y_pred[indices[len(indices) // 2]])
    return np.interp(knots, bin_medians, bin_quantiles)
