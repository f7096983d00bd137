"""The base class of models that average several fits of one estimator."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tabfit.models.model import Model, TrainingHistory
from tabfit.prepare.feature_matrices import FeatureMatrices


@dataclass
class WeightedMeanModel[Member](Model):
    """Predict the sum of the members' predictions times `member_weights`, which sum to 1."""

    members: list[Member]
    member_weights: list[float]
    history: TrainingHistory | None = None

    @classmethod
    def from_models(cls, models: list[Self], weights: list[float]) -> Self:
        """Combine single-member models. Keep the history of the one with the largest weight."""
        history = models[int(np.argmax(weights))].history
        return cls([model.members[0] for model in models], weights, history)

    @abstractmethod
    def predict_member(self, member: Member, x: FeatureMatrices) -> np.ndarray:
        """Return one member's predictions in the target's units."""

    @abstractmethod
    def build_member_onnx(self, member: Member, x: Any) -> Any:
        """Build `predict_member` from ONNX nodes on `x`, a `SymbolicInputs`."""

    def predict(self, x: FeatureMatrices) -> np.ndarray:
        pairs = zip(self.member_weights, self.members, strict=True)
        return np.sum([weight * self.predict_member(member, x) for weight, member in pairs], axis=0)

    def onnx_output(self, x: Any) -> Any:
        pairs = zip(self.member_weights, self.members, strict=True)
        return sum(weight * self.build_member_onnx(member, x) for weight, member in pairs)
