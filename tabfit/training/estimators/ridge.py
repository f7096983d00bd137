"""Ridge regression, with the penalty selected by a cross-validation that follows the split."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from tabfit.models.model import Model
from tabfit.prepare.sampling import select_sample_indices
from tabfit.training.estimators.base import EstimatorConfig, FitContext
from tabfit.training.estimators.linear import (
    build_linear_model,
    compute_gram_matrix,
    iter_weighted_blocks,
)

PENALTIES = np.logspace(-7, 2, 37)  # multiplied by the number of rows
MAX_SCORED_ROWS = 5000
INNER_FOLD_COUNT = 10
WIDE_INPUT_COUNT = 200  # with more inputs, half as many folds, since each needs a decomposition


class RidgeEstimator(EstimatorConfig):
    """`kind: ridge`. `penalty` is scikit-learn's `alpha`, applied to the standardized inputs."""

    penalty: float | None = Field(None, gt=0)

    uses_unscaled_inputs: ClassVar = False
    search_space: ClassVar = {"penalty": {"low": 1e-3, "high": 1e4, "log": True}}

    def fit(self, context: FitContext) -> Model:
        """Solve for every candidate penalty, and select the one with the lowest held-out MSE."""
        target_transform, y = context.transform_target()
        row_count = len(context.fold.fit_indices)
        penalties = np.array([self.penalty]) if self.penalty else PENALTIES * row_count
        path = _RidgePath(context, y, penalties)

        needs_folds = not self.penalty and context.has_dependent_rows
        is_wide = context.x.z_scores.shape[1] > WIDE_INPUT_COUNT
        fold_count = INNER_FOLD_COUNT // 2 if is_wide else INNER_FOLD_COUNT
        if needs_folds and (folds := context.make_inner_folds(fold_count)):
            losses = np.zeros(len(penalties))
            for fold in folds:
                fold_penalties = PENALTIES * len(fold.fit_indices)
                fold_path = _RidgePath(replace(context, fold=fold), y, fold_penalties)
                losses += fold_path.compute_losses(fold.eval_indices, leave_one_out=False)
        else:
            losses = path.compute_losses(context.fold.fit_indices, leave_one_out=True)

        best_index = int(losses.argmin())
        stop_reason = f"solved with a penalty of {penalties[best_index]:.3g}"
        solution = path.get_solution(best_index)
        return build_linear_model(solution, target_transform, y, context, stop_reason)


class _RidgePath:
    """The solutions on the fit rows of `context` for all `penalties`, in the eigenbasis of XᵀX."""

    def __init__(self, context: FitContext, y: np.ndarray, penalties: np.ndarray) -> None:
        self.context = context
        self.y = y
        means, eigenvalues, self.eigenvectors, cross_products = _decompose_centered_data(context, y)
        self.x_mean = means[:-2]
        self.y_mean = means[-1]
        self.inverses = 1 / (eigenvalues[:, None] + penalties)  # (components, penalties)
        self.solutions = self.inverses * (cross_products @ self.eigenvectors)[:, None]

    def get_solution(self, penalty_index: int) -> np.ndarray:
        """Return the coefficients, followed by the intercept."""
        coefficients = self.eigenvectors @ self.solutions[:, penalty_index]
        return np.append(coefficients, self.y_mean - self.x_mean @ coefficients)

    def compute_losses(self, indices: np.ndarray, leave_one_out: bool) -> np.ndarray:
        """Return each penalty's sum of squared errors on a sample of the rows at `indices`."""
        indices = indices[select_sample_indices(len(indices), MAX_SCORED_ROWS)]
        sample_weight = self.context.get_weights_or_ones()[indices]
        projected = (self.context.x.z_scores[indices] - self.x_mean) @ self.eigenvectors
        errors = projected @ self.solutions - (self.y[indices] - self.y_mean)[:, None]
        if leave_one_out:
            row_count = len(self.context.fold.fit_indices)
            leverage = sample_weight[:, None] * (projected**2 @ self.inverses + 1 / row_count)
            errors /= (1 - leverage).clip(1e-9)
        return sample_weight @ errors**2


def _decompose_centered_data(
    context: FitContext, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the means of [X, 1, y], the eigenvalues and eigenvectors of XᵀX, and Xᵀy.

    X and y are weighted and centered. With fewer rows than inputs, an SVD of X replaces XᵀX.
    """
    fit_indices = context.fold.fit_indices
    total_weight = context.get_weights_or_ones()[fit_indices].sum()
    if len(fit_indices) < context.x.z_scores.shape[1]:
        augmented = np.vstack(list(iter_weighted_blocks(context, y)))
        means = augmented[:, -2] @ augmented / total_weight
        augmented -= np.outer(augmented[:, -2], means)
        _, singular_values, components = np.linalg.svd(augmented[:, :-2], full_matrices=False)
        return means, singular_values**2, components.T, augmented[:, :-2].T @ augmented[:, -1]
    gram = compute_gram_matrix(context, y)
    means = gram[-2] / total_weight
    gram -= total_weight * np.outer(means, means)
    eigenvalues, eigenvectors = np.linalg.eigh(gram[:-2, :-2])
    return means, eigenvalues.clip(0), eigenvectors, gram[:-2, -1]
