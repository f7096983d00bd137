"""Permutation importance: the increase in MAE when one source column is permuted.

A permutation pairs each row with a source row that supplies the column's value. Most uniform pairs
carry no information about a rare indicator, so pairs are importance-sampled: drawn in proportion
to how far their values deviate from the median, and weighted by the inverse probability.
"""

from typing import NamedTuple

import numpy as np

from tabfit.evaluation.analysis import PermutationImportance
from tabfit.models.model import Model
from tabfit.prepare.feature_matrices import FeatureMatrices

MAX_COLUMN_COUNT = 20
PAIR_COUNT = 500
SCREENING_PAIR_COUNT = 24
UNIFORM_FRACTION = 0.1  # of the sampling distribution; bounds the importance weights
MIN_DEVIATION = 1e-9  # avoids 0 / 0 for a constant column
MAX_BATCH_ELEMENTS = 2**22


class _RowPairs(NamedTuple):
    """Sampled row pairs and their importance weights. Each array is (columns, pairs)."""

    row_indices: np.ndarray
    source_indices: np.ndarray
    weights: np.ndarray


def compute_permutation_importance(
    model: Model,
    x: FeatureMatrices,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    sample_weight: np.ndarray | None,
) -> list[PermutationImportance]:
    """Estimate each source column's importance, in descending order.

    Of a wider table, only the MAX_COLUMN_COUNT columns that change `y_pred` most are evaluated.
    """
    column_indices = np.arange(len(x.layout.source_names))
    if len(column_indices) > MAX_COLUMN_COUNT:
        pairs = _sample_pairs(x, column_indices, SCREENING_PAIR_COUNT)
        y_permuted = _predict_permuted(model, x, column_indices, pairs)
        sensitivity = (pairs.weights * np.abs(y_permuted - y_pred[pairs.row_indices])).sum(axis=1)
        column_indices = np.argsort(-sensitivity, kind="stable")[:MAX_COLUMN_COUNT]

    pairs = _sample_pairs(x, column_indices, PAIR_COUNT)
    y_permuted = _predict_permuted(model, x, column_indices, pairs)
    row_indices, source_indices, weights = pairs
    if sample_weight is not None:
        weights = weights * sample_weight[row_indices] / sample_weight.mean()
    permuted_errors = np.abs(y_permuted - y_true[row_indices])
    terms = weights * (permuted_errors - np.abs(y_pred - y_true)[row_indices])
    importances = [
        PermutationImportance(
            column=x.layout.source_names[column_index],
            mean=terms[i].sum(),
            standard_error=_estimate_standard_error(
                terms[i], row_indices[i], source_indices[i], _compute_deviations(x, column_index)
            ),
        )
        for i, column_index in enumerate(column_indices.tolist())
    ]
    return sorted(importances, key=lambda result: -result.mean)


def _sample_pairs(x: FeatureMatrices, column_indices: np.ndarray, pair_count: int) -> _RowPairs:
    """Sample `pair_count` row pairs for each column, with a fixed seed."""
    rng = np.random.default_rng(0)
    samples = [
        _sample_column_pairs(_compute_deviations(x, column_index), pair_count, rng)
        for column_index in column_indices
    ]
    return _RowPairs(*map(np.array, zip(*samples, strict=True)))


def _sample_column_pairs(
    deviations: np.ndarray, pair_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return row indices, source row indices and importance weights, each (pair_count,).

    One row of each pair is sampled systematically by its deviation, and the other uniformly.
    """
    row_count = len(deviations)
    probabilities = (UNIFORM_FRACTION + (1 - UNIFORM_FRACTION) * deviations) / row_count
    quantiles = (np.arange(pair_count) + rng.random()) / pair_count
    weighted_indices = np.searchsorted(np.cumsum(probabilities), quantiles).clip(max=row_count - 1)
    uniform_indices = rng.permutation((quantiles * row_count).astype(int))
    is_flipped = np.arange(pair_count) % 2 == 1
    row_indices = np.where(is_flipped, uniform_indices, weighted_indices)
    source_indices = np.where(is_flipped, weighted_indices, uniform_indices)
    pair_probabilities = probabilities[row_indices] + probabilities[source_indices]
    return row_indices, source_indices, 2 / (pair_count * row_count * pair_probabilities)


def _compute_deviations(x: FeatureMatrices, column_index: int) -> np.ndarray:
    """Return each row's L1 distance from the column's median, normalized to a mean of 1."""
    values = x.z_scores[:, x.layout.z_score_source_indices == column_index]
    deviations = np.abs(values - np.median(values, axis=0)).sum(axis=1, dtype=float) + MIN_DEVIATION
    return deviations / deviations.mean()


def _predict_permuted(
    model: Model, x: FeatureMatrices, column_indices: np.ndarray, pairs: _RowPairs
) -> np.ndarray:
    """Predict each row with one column's value taken from its source row: (columns, pairs)."""
    pair_count = pairs.row_indices.shape[1]
    batch_size = max(MAX_BATCH_ELEMENTS // (pair_count * x.z_scores.shape[1]), 1)
    all_column_indices = np.arange(len(x.layout.source_names))
    predictions = []
    for start in range(0, len(column_indices), batch_size):
        batch = slice(start, start + batch_size)
        swap_mask = np.repeat(column_indices[batch], pair_count)[:, None] == all_column_indices
        row_indices = pairs.row_indices[batch].ravel()
        source_indices = pairs.source_indices[batch].ravel()
        predictions.append(
            model.predict(x[row_indices].replace_columns(swap_mask, x[source_indices]))
        )
    return np.concatenate(predictions).reshape(pairs.row_indices.shape)


def _estimate_standard_error(
    terms: np.ndarray, row_indices: np.ndarray, source_indices: np.ndarray, deviations: np.ndarray
) -> float:
    """Estimate the standard error of `terms.sum()`.

    Pairs that share a row are correlated. The number of rows with a large deviation is random too,
    which adds a second variance component.
    """
    centered = terms - terms.mean()
    row_sums = np.bincount(np.concatenate([row_indices, source_indices]), np.tile(centered, 2))
    independent_variance = np.sum(centered**2)
    pair_variance = max(np.sum(row_sums**2) - independent_variance, independent_variance)
    deviation_variance = terms.sum() ** 2 * deviations.var() / len(deviations)
    return float(np.sqrt(pair_variance + deviation_variance))
