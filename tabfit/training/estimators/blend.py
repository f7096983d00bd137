"""A weighted mean of the study's other models, fitted on their out-of-fold predictions."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from tabfit.core.errors import TabfitError, format_names
from tabfit.models.blend import BlendModel
from tabfit.models.model import Model
from tabfit.training.ensemble_weights import DEFAULT_SHRINKAGE, cross_fit_ensemble_weights
from tabfit.training.estimators.stacking import StackingEstimator
from tabfit.training.training_data import TrainingData


class BlendEstimator(StackingEstimator):
    """`kind: blend`. Without `models`, it combines every model that is not itself a blend."""

    models: list[str] = []
    shrinkage: float = Field(DEFAULT_SHRINKAGE, ge=0)

    search_space: ClassVar = {"shrinkage": {"low": 0.1, "high": 300, "log": True}}

    def check_base_models(self, model_names: list[str]) -> None:
        if not model_names:
            raise TabfitError("a blend needs other models to combine")
        if unknown_names := [name for name in self.models if name not in model_names]:
            raise TabfitError(
                f"a blend cannot combine {format_names(unknown_names)}; allowed: "
                f"{format_names(model_names)}"
            )

    def fit_on_predictions(
        self, training_data: TrainingData, base_predictions: dict[str, list[np.ndarray]]
    ) -> tuple[Model, list[np.ndarray]]:
        """Fit the blend's weights. Without folds, they are uniform."""
        names = list(dict.fromkeys(self.models or base_predictions))
        if not training_data.plan.folds:
            return BlendModel(dict.fromkeys(names, 1 / len(names))), []
        predictions_by_fold = zip(*(base_predictions[name] for name in names), strict=True)
        fold_predictions = [np.column_stack(columns) for columns in predictions_by_fold]
        weighting = cross_fit_ensemble_weights(
            training_data, training_data.y, fold_predictions, self.shrinkage
        )
        weights = {
            name: float(weight)
            for name, weight in zip(names, weighting.weights, strict=True)
            if weight
        }
        return BlendModel(weights), weighting.out_of_fold
