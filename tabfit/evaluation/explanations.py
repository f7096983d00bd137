"""Shapley values: each column's contribution to a prediction's difference from the base value."""

from dataclasses import dataclass

import numpy as np

from tabfit.models.model import Model
from tabfit.prepare.feature_matrices import FeatureMatrices
from tabfit.prepare.sampling import get_bin_midpoint_indices

PREDICTIONS_PER_ROW = 6000
MIN_BACKGROUND_ROWS = 2
MAX_BACKGROUND_ROWS = 100
MAX_BATCH_ELEMENTS = 2**22


@dataclass
class Explanation:
    """Shapley values. Each row of `contributions` sums to its prediction minus `base_value`."""

    base_value: float
    contributions: np.ndarray  # (rows, source columns)


def compute_shapley_values(
    model: Model, x: FeatureMatrices, y_pred: np.ndarray, background: FeatureMatrices
) -> Explanation:
    """Compute the Shapley values of `y_pred`, the predictions of `model` for `x`.

    A linear model's values are exact, relative to the mean training row. Other models' values are
    sampled, relative to `background`: training rows sorted by the target.
    """
    linear = model.get_linear_form()
    if not linear or linear.log:
        return _sample_shapley_values(model, x, y_pred, background)
    source_mask = x.layout.z_score_source_indices[:, None] == np.arange(len(x.layout.source_names))
    contributions = (x.z_scores * linear.weights) @ source_mask
    # Where the prediction was clipped to 0, scale all contributions by the same factor.
    totals = contributions.sum(axis=1)
    is_clipped = (y_pred == 0) & (totals != 0)
    contributions[is_clipped] *= (-linear.bias / totals[is_clipped])[:, None]
    return Explanation(linear.bias, contributions)


def _sample_shapley_values(
    model: Model, x: FeatureMatrices, y_pred: np.ndarray, background: FeatureMatrices
) -> Explanation:
    """Estimate Shapley values by antithetic permutation sampling.

    Each permutation turns a background row into the explained row one column at a time, and
    attributes each change in the prediction to that column. Every permutation is also applied in
    reverse, which is exact for pairwise interactions (Mitchell et al. 2022). All rows use the same
    permutations, so a row's result does not depend on the other rows.
    """
    column_count = len(x.layout.source_names)
    background_count = int(
        np.clip(PREDICTIONS_PER_ROW // (2 * column_count), MIN_BACKGROUND_ROWS, MAX_BACKGROUND_ROWS)
    )
    background = background[get_bin_midpoint_indices(len(background), background_count)]
    background_predictions = np.tile(model.predict(background), 2)

    # (permutations, columns): the step at which each column is replaced
    ranks = np.random.default_rng(0).random((len(background), column_count)).argsort(axis=1)
    ranks = np.vstack([ranks, column_count - 1 - ranks])
    # One entry for each intermediate step of each permutation.
    swap_mask = (ranks[:, None, :] < np.arange(1, column_count)[:, None]).reshape(-1, column_count)
    background_indices = np.repeat(np.tile(np.arange(len(background)), 2), column_count - 1)

    contributions = np.empty((len(x), column_count))
    elements_per_row = max(len(background_indices) * x.z_scores.shape[1], 1)
    batch_size = max(MAX_BATCH_ELEMENTS // elements_per_row, 1)
    for batch in np.split(np.arange(len(x)), range(batch_size, len(x), batch_size)):
        x_intermediate = background[np.tile(background_indices, len(batch))].replace_columns(
            np.tile(swap_mask, (len(batch), 1)), x[np.repeat(batch, len(background_indices))]
        )
        paths = np.empty((len(batch), len(ranks), column_count + 1))
        paths[..., 0] = background_predictions
        paths[..., -1] = y_pred[batch, None]
        paths[..., 1:-1] = model.predict(x_intermediate).reshape(paths[..., 1:-1].shape)
        contributions[batch] = np.take_along_axis(np.diff(paths), ranks[None], axis=2).mean(axis=1)
    return Explanation(float(background_predictions.mean()), contributions)
