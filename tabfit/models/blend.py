"""A weighted mean of the study's other models."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tabfit.models.model import Arrays, Model, decode_json, encode_json
from tabfit.prepare.feature_matrices import FeatureMatrices


@dataclass
class BlendModel(Model):
    """A blend stores only its members' names and weights; `link_members` loads the members."""

    member_weights: dict[str, float]
    members: dict[str, Model] = field(default_factory=dict)

    def predict(self, x: FeatureMatrices) -> np.ndarray:
        pairs = self.member_weights.items()
        return np.sum([weight * self.members[name].predict(x) for name, weight in pairs], axis=0)

    def save(self) -> Arrays:
        return {"shares": encode_json(self.member_weights)}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(decode_json(arrays["shares"]))

    def link_members(self, load_model: Callable[[str], Model]) -> None:
        self.members = {name: load_model(name) for name in self.member_weights}

    def get_blend_weights(self) -> dict[str, float]:
        return self.member_weights

    def onnx_output(self, x: Any) -> Any:
        return sum(
            weight * x.build_member_output(name, self.members[name])
            for name, weight in self.member_weights.items()
        )
