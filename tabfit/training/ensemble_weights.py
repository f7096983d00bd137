"""Fits the weights of an ensemble's predictors to their out-of-fold predictions."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from tabfit.prepare.splitting import INNER_SPLIT_SALT, Fold, compute_random_ranks
from tabfit.training.training_data import TrainingData

WEIGHT_STEPS = 20  # weights are multiples of 5%, so a predictor that barely helps gets 0
DEFAULT_SHRINKAGE = 1.0
OVERFLOW_VALUE = 1e300  # replaces non-finite products of errors


class EnsembleWeighting(NamedTuple):
    """The final weights, and the cross-fitted weights and predictions of each fold."""

    weights: np.ndarray  # (predictors,), fitted on all evaluation rows
    fold_weights: list[np.ndarray]  # each (evaluation rows, predictors), fitted on other rows only
    out_of_fold: list[np.ndarray]


def cross_fit_ensemble_weights(
    training_data: TrainingData,
    y_true: np.ndarray,
    fold_predictions: list[np.ndarray],
    shrinkage: float = DEFAULT_SHRINKAGE,
) -> EnsembleWeighting:
    """Fit ensemble weights, and combine each fold with weights fitted without its rows.

    `y_true` covers every training row. `fold_predictions` contains one array of shape
    (evaluation rows, predictors) per fold. A single fold is cross-fitted in two halves.
    """
    eval_indices = training_data.eval_indices
    sample_weight = training_data.sample_weight
    errors = np.vstack(fold_predictions) - y_true[eval_indices, None]
    if sample_weight is not None:
        errors *= np.sqrt(sample_weight[eval_indices, None] / sample_weight.mean())
    if training_data.split_params.is_sequential:
        errors *= _compute_history_factors(training_data.plan.folds, errors)[:, None]
    repeat_count = len(eval_indices) / np.count_nonzero(np.bincount(eval_indices))

    def fit_weights_without(excluded_indices: np.ndarray) -> np.ndarray:
        included_mask = np.ones(len(y_true), bool)
        included_mask[excluded_indices] = False
        return fit_ensemble_weights(errors[included_mask[eval_indices]], shrinkage * repeat_count)

    fold_weights = []
    out_of_fold = []
    for fold, y_pred in zip(training_data.plan.folds, fold_predictions, strict=True):
        subsets = np.zeros(len(fold.eval_indices), int)
        if len(fold_predictions) == 1:
            hashes = compute_random_ranks(
                training_data.split_keys[fold.eval_indices], 0, INNER_SPLIT_SALT
            )
            subsets = (hashes % np.uint64(2)).astype(int)
        subset_weights = [
            fit_weights_without(fold.eval_indices[subsets == subset])
            for subset in range(subsets.max() + 1)
        ]
        weights = np.array(subset_weights)[subsets].reshape(y_pred.shape)
        fold_weights.append(weights)
        out_of_fold.append((y_pred * weights).sum(axis=1))
    return EnsembleWeighting(fit_weights_without(eval_indices[:0]), fold_weights, out_of_fold)


def _compute_history_factors(folds: list[Fold], errors: np.ndarray) -> np.ndarray:
    """Return a factor on each row's errors that weights its fold by the length of its history.

    An early fold has large errors, which would otherwise determine the weights of a model that is
    fitted on the whole history.
    """
    sizes = [len(fold.eval_indices) for fold in folds]
    factors = []
    for fold, fold_errors in zip(folds, np.split(errors, np.cumsum(sizes)[:-1]), strict=True):
        typical_mse = np.median(np.square(fold_errors).mean(axis=0))
        factors.append(np.sqrt(len(fold.fit_indices) / typical_mse) if typical_mse > 0 else 1)
    return np.repeat(factors, sizes)


def fit_ensemble_weights(errors: np.ndarray, shrinkage: float = 0.0) -> np.ndarray:
    """Minimize the ensemble's squared error by local search over quantized weights.

    `errors` has shape (rows, predictors). `shrinkage` pulls the weights toward uniform, with
    about the strength of that many rows.
    """
    predictor_count = errors.shape[1]
    if not len(errors):
        return np.full(predictor_count, 1 / predictor_count)
    identity = np.eye(predictor_count)
    gram = np.nan_to_num(
        errors.T @ errors, nan=OVERFLOW_VALUE, posinf=OVERFLOW_VALUE, neginf=OVERFLOW_VALUE
    )
    gram = gram / WEIGHT_STEPS**2
    gram += shrinkage * gram.diagonal().min() / len(errors) * identity
    steps = np.zeros(predictor_count)
    steps[gram.diagonal().argmin()] = WEIGHT_STEPS
    while True:
        neighbors = [
            steps - identity[source] + identity[destination]
            for source, destination in permutations(range(predictor_count), 2)
            if steps[source]
        ]
        best = min([steps, *neighbors], key=lambda candidate: candidate @ gram @ candidate)
        if best is steps:
            return steps / WEIGHT_STEPS
        steps = best


def allocate_members(weights: np.ndarray, member_count: int) -> list[int]:
    """Allocate about `member_count` members by `weights`, and at least 1 to a positive weight."""
    counts = np.maximum(np.round(weights * member_count), 1)
    return np.where(weights > 0, counts, 0).astype(int).tolist()
