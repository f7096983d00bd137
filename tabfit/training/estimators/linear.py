"""Ordinary least squares on the train and validation rows."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from tabfit.models.model import Model, TrainingHistory
from tabfit.models.network_model import NetworkModel
from tabfit.models.neural_network import Network
from tabfit.models.target_transform import TargetTransform
from tabfit.prepare.linalg import round_array
from tabfit.training.estimators.base import EstimatorConfig, FitContext

MAX_BLOCK_VALUES = 2**22
MAX_BLOCK_ROWS = 16_384


class LinearEstimator(EstimatorConfig):
    """`kind: linear`. It has no hyperparameters."""

    uses_unscaled_inputs: ClassVar = False

    def fit(self, context: FitContext) -> Model:
        """Find the minimum-norm solution: one-hot columns are collinear with the intercept."""
        target_transform, y = context.transform_target()
        if len(context.fold.fit_indices) < context.x.z_scores.shape[1]:
            augmented = np.vstack(list(iter_weighted_blocks(context, y)))
            solution = np.linalg.lstsq(augmented[:, :-1], augmented[:, -1], rcond=1e-6)[0]
        else:
            gram = compute_gram_matrix(context, y)
            inverse = np.linalg.pinv(gram[:-1, :-1], rcond=1e-12, hermitian=True)
            solution = inverse @ gram[:-1, -1]
        return build_linear_model(solution, target_transform, y, context, "solved exactly")


def compute_gram_matrix(context: FitContext, y: np.ndarray) -> np.ndarray:
    """Return the weighted Gram matrix of [z_scores, 1, y] over the fit rows."""
    return np.asarray(sum(block.T @ block for block in iter_weighted_blocks(context, y)))


def iter_weighted_blocks(context: FitContext, y: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the fit rows as blocks of [z_scores, 1, y], multiplied by sqrt(sample_weight)."""
    x = context.x.z_scores
    fit_indices = context.fold.fit_indices
    sample_weight = context.sample_weight
    block_size = min(MAX_BLOCK_VALUES // x.shape[1], MAX_BLOCK_ROWS)
    for start in range(0, len(fit_indices), block_size):
        indices = fit_indices[start : start + block_size]
        block = np.column_stack([x.take(indices, axis=0), np.ones(len(indices)), y[indices]])
        yield block if sample_weight is None else block * np.sqrt(sample_weight[indices, None])


def build_linear_model(
    solution: np.ndarray,
    target_transform: TargetTransform,
    y: np.ndarray,
    context: FitContext,
    stop_reason: str,
) -> Model:
    """Build a one-layer network from `solution`: the coefficients, followed by the intercept."""
    solution = round_array(solution, 8)
    kernel = solution[:-1, None].astype(np.float32)
    bias = solution[-1:].astype(np.float32)
    metrics = compute_epoch_metrics(context.x.z_scores @ kernel[:, 0] + bias, y, context)
    context.on_progress(1)
    network = Network([kernel, bias], ["linear"], target_transform)
    history = TrainingHistory(np.array([metrics]), 1, stop_reason, target_transform.scale)
    return NetworkModel([network], [1.0], history)


def compute_epoch_metrics(
    y_pred: np.ndarray, y_true: np.ndarray, context: FitContext
) -> list[float]:
    """Return the loss (MSE), MAE and MSE of the train rows, then of the validation rows."""
    metrics: list[float] = []
    for indices in (context.fold.train_indices, context.fold.validation_indices):
        errors = np.abs(y_pred[indices] - y_true[indices])
        sample_weight = context.get_sample_weight(indices)
        metrics += [
            np.average(errors**power, weights=sample_weight) if len(indices) else np.nan
            for power in (2, 1, 2)
        ]
    return metrics
