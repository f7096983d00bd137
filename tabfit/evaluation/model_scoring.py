"""Scoring of a study's models on the test split and on the validation folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tabfit.core.errors import TabfitError
from tabfit.core.schema import SAMPLE_WEIGHT
from tabfit.evaluation.metrics import ModelScores
from tabfit.evaluation.scores import TestScores, combine_fold_scores, compute_scores
from tabfit.models.model import Model
from tabfit.models.store import ModelStore
from tabfit.models.training_record import FOLD_COLUMN, Y_TRUE_COLUMN, TrainingRecord
from tabfit.prepare.feature_matrices import FeatureMatrices

IntervalBounds = tuple[np.ndarray, np.ndarray] | None


class ModelPredictions(NamedTuple):
    """A model with its predictions and interval bounds for the test rows."""

    model: Model
    y_pred: np.ndarray
    bounds: IntervalBounds


@dataclass
class DatasetSplit:
    """The targets and row metadata of the training split or the test split, without features."""

    y: np.ndarray
    row_ids: np.ndarray
    row_keys: np.ndarray
    sample_weight: np.ndarray | None

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Build a split from the arrays of data/train.npz or data/test.npz."""
        return cls(arrays["y"], arrays["row"], arrays["key"], arrays.get("weight"))

    def score_predictions(self, y_pred: np.ndarray, bounds: IntervalBounds = None) -> TestScores:
        """Score `y_pred`. For the standard errors, rows with equal keys form one cluster."""
        return compute_scores(self.y, y_pred, self.sample_weight, bounds, self._cluster_indices)

    def score_model(
        self,
        predictions: ModelPredictions,
        scores_by_fold: list[TestScores],
        fold_weights: np.ndarray,
        training: TrainingRecord,
    ) -> ModelScores:
        """Combine a model's scores on this split with its mean scores over the folds."""
        validation = None
        if scores_by_fold:
            validation = combine_fold_scores(scores_by_fold, fold_weights, training.folds)
        return ModelScores(
            test=self.score_predictions(predictions.y_pred, predictions.bounds),
            cv=validation if training.method == "cross-validation" else None,
            validation=validation if training.method == "validation" else None,
            blend_weights=predictions.model.get_blend_weights() or None,
        )

    @cached_property
    def _cluster_indices(self) -> np.ndarray:
        return pd.factorize(self.row_keys)[0]


def predict_with_all_models(store: ModelStore, x: FeatureMatrices) -> dict[str, ModelPredictions]:
    """Predict `x` with every model, in the order of params.yaml.

    A blend reuses the predictions of its base models.
    """
    models = {name: store.load_model(name) for name in store.manifest.intervals}
    base_predictions = {
        name: model.predict(x) for name, model in models.items() if not model.get_blend_weights()
    }
    results = {}
    for name, model in models.items():
        weights = model.get_blend_weights() or {name: 1.0}
        y_pred = np.sum(
            [weight * base_predictions[base_name] for base_name, weight in weights.items()], axis=0
        )
        if not np.isfinite(np.square(y_pred).sum()):
            raise TabfitError(
                f"model {name!r} predicts infinite values; look for extreme feature values"
            )
        interval = store.manifest.intervals[name]
        bounds = interval.predict_interval(y_pred, x.z_scores) if interval else None
        results[name] = ModelPredictions(model, y_pred, bounds)
    return results


def compute_fold_scores(
    out_of_fold: pd.DataFrame, model_names: list[str]
) -> dict[str, list[TestScores]]:
    """Score each model in each fold. `out_of_fold` has a column of predictions per model."""
    scores: dict[str, list[TestScores]] = {name: [] for name in model_names}
    for _, rows in out_of_fold.groupby(FOLD_COLUMN):
        sample_weight = rows[SAMPLE_WEIGHT].to_numpy() if SAMPLE_WEIGHT in rows else None
        for name in model_names:
            scores[name].append(
                compute_scores(rows[Y_TRUE_COLUMN].to_numpy(), rows[name].to_numpy(), sample_weight)
            )
    return scores


def compute_fold_weights(out_of_fold: pd.DataFrame) -> np.ndarray:
    """Return the total sample weight, or the number of rows, of each fold."""
    return np.bincount(out_of_fold[FOLD_COLUMN], out_of_fold.get(SAMPLE_WEIGHT))
