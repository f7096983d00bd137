"""The base class of estimators that are fitted on other models' out-of-fold predictions."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from tabfit.models.model import Model
from tabfit.training.estimators.base import EstimatorConfig
from tabfit.training.training_data import TrainingData


class StackingEstimator(EstimatorConfig):
    """A meta-estimator that combines base models, and uses no features itself."""

    uses_unscaled_inputs: ClassVar = False

    def check_base_models(self, model_names: list[str]) -> None:
        """Raise if the params conflict with the study's base models. Runs before any fit."""

    @abstractmethod
    def fit_on_predictions(
        self, training_data: TrainingData, base_predictions: dict[str, list[np.ndarray]]
    ) -> tuple[Model, list[np.ndarray]]:
        """Return the fitted model and its out-of-fold predictions, one array per fold."""
