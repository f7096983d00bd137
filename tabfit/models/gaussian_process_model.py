"""The model of the `gaussian_process` estimator: a weighted mean of Gaussian processes."""

from typing import Any, Self

import numpy as np

from tabfit.models.gaussian_process import GaussianProcess, KernelFeatureMap
from tabfit.models.model import Arrays, decode_json, encode_json
from tabfit.models.target_transform import MEMBER_KEYS, TargetTransform
from tabfit.models.weighted_mean import WeightedMeanModel
from tabfit.prepare.feature_matrices import FeatureMatrices

FEATURE_MAP_KEYS = ("picked", "knots", "heights", "maps", "amplitudes")  # in field order


class GaussianProcessModel(WeightedMeanModel[GaussianProcess]):
    """A weighted mean of Gaussian processes. An array's npz key is `member index/key`."""

    def predict_member(self, member: GaussianProcess, x: FeatureMatrices) -> np.ndarray:
        return member.predict(x.z_scores)

    def save(self) -> Arrays:
        layout = {
            "shares": self.member_weights,
            "scales": [member.target_transform.to_dict(MEMBER_KEYS) for member in self.members],
        }
        arrays = {"layout": encode_json(layout)}
        for index, member in enumerate(self.members):
            member_arrays = {
                **dict(zip(FEATURE_MAP_KEYS, member.feature_map, strict=True)),
                "points": member.training_points,
                "centres": member.centroids,
                "leaves": member.expert_indices,
                "weights": member.dual_coefficients,
            }
            arrays |= {f"{index}/{key}": array for key, array in member_arrays.items()}
        return arrays

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        layout = decode_json(arrays["layout"])
        members = [
            GaussianProcess(
                feature_map=KernelFeatureMap(
                    *(arrays[f"{index}/{key}"] for key in FEATURE_MAP_KEYS)
                ),
                training_points=arrays[f"{index}/points"],
                centroids=arrays[f"{index}/centres"],
                expert_indices=arrays[f"{index}/leaves"],
                dual_coefficients=arrays[f"{index}/weights"],
                target_transform=TargetTransform.from_dict(stored_transform, MEMBER_KEYS),
            )
            for index, stored_transform in enumerate(layout["scales"])
        ]
        return cls(members, layout["shares"])

    def build_member_onnx(self, member: GaussianProcess, x: Any) -> Any:
        from tabfit.models.onnx.gaussian_process import build_posterior_mean

        return member.target_transform.build_onnx_inverse(build_posterior_mean(member, x.z_scores))
