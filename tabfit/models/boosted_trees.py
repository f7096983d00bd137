"""Gradient-boosted trees, stored in LightGBM's text format."""

import sys
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from tabfit.core.errors import TabfitError
from tabfit.core.imports import block_imports, import_private_copy
from tabfit.models.model import Arrays, decode_json, encode_json
from tabfit.models.target_transform import MEMBER_KEYS, TargetTransform
from tabfit.models.weighted_mean import WeightedMeanModel
from tabfit.prepare.feature_matrices import FeatureMatrices


@cache
def import_lightgbm() -> Any:
    """Import LightGBM without scikit-learn, which takes a second. Call it before threads start.

    The result is a private copy, so the user's own `import lightgbm` has the scikit-learn API.
    """
    if "lightgbm" in sys.modules:
        return sys.modules["lightgbm"]
    try:
        with block_imports("sklearn", "matplotlib", "dask"):
            return import_private_copy("lightgbm")
    except OSError:
        raise TabfitError(
            "LightGBM needs OpenMP: install libgomp1 on Debian, or libomp on a Mac"
        ) from None


@dataclass
class BoostedTrees:
    """One LightGBM model. `model_string` is parsed on first use, and the booster is not pickled."""

    model_string: str
    target_transform: TargetTransform

    @cached_property
    def booster(self) -> Any:
        return import_lightgbm().Booster(model_str=self.model_string)

    def __reduce__(self) -> tuple[Any, ...]:
        return BoostedTrees, (self.model_string, self.target_transform)


class BoostedTreesModel(WeightedMeanModel[BoostedTrees]):
    """A weighted mean of LightGBM models. A model string's npz key is its member index."""

    def predict_member(self, member: BoostedTrees, x: FeatureMatrices) -> np.ndarray:
        raw_scores = member.booster.predict(x.values, raw_score=True, num_threads=1)
        return member.target_transform.inverse_transform(raw_scores)

    def save(self) -> Arrays:
        layout = {
            "shares": self.member_weights,
            "scales": [member.target_transform.to_dict(MEMBER_KEYS) for member in self.members],
        }
        model_strings = {
            str(index): np.frombuffer(member.model_string.encode(), np.uint8)
            for index, member in enumerate(self.members)
        }
        return {"layout": encode_json(layout), **model_strings}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        import_lightgbm()  # before the prediction threads need it
        layout = decode_json(arrays["layout"])
        members = [
            BoostedTrees(
                arrays[str(index)].tobytes().decode(),
                TargetTransform.from_dict(stored_transform, MEMBER_KEYS),
            )
            for index, stored_transform in enumerate(layout["scales"])
        ]
        return cls(members, layout["shares"])

    def build_member_onnx(self, member: BoostedTrees, x: Any) -> Any:
        from tabfit.models.onnx.boosted_trees import build_tree_ensemble

        raw_scores = build_tree_ensemble(member.booster, x.values)
        return member.target_transform.build_onnx_inverse(raw_scores)
