"""The model of the linear and neural network estimators: a weighted mean of networks."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tabfit.models.input_transforms import PiecewiseLinearEncoding, SoftClip, Whitening
from tabfit.models.model import Arrays, LinearForm, decode_json, encode_json
from tabfit.models.neural_network import Network
from tabfit.models.target_transform import MEMBER_KEYS, TargetTransform
from tabfit.models.weighted_mean import WeightedMeanModel
from tabfit.prepare.feature_matrices import FeatureMatrices


class NetworkModel(WeightedMeanModel[Network]):
    """A weighted mean of networks. An array's npz key is `member index/group/array index`."""

    def predict_member(self, member: Network, x: FeatureMatrices) -> np.ndarray:
        return member.predict(x.z_scores)

    def save(self) -> Arrays:
        layout = []
        arrays: Arrays = {}
        for member_index, member in enumerate(self.members):
            groups = _get_array_groups(member)
            for group_name, group in groups.items():
                for index, array in enumerate(group):
                    arrays[f"{member_index}/{group_name}/{index}"] = array
            layout.append(
                {
                    "share": self.member_weights[member_index],
                    "activations": member.activations,
                    "scale": member.target_transform.to_dict(MEMBER_KEYS),
                    "arrays": {group_name: len(group) for group_name, group in groups.items()},
                }
            )
        return {"layout": encode_json(layout), **arrays}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        layout = decode_json(arrays["layout"])
        members = [_load_network(arrays, index, entry) for index, entry in enumerate(layout)]
        return cls(members, [entry["share"] for entry in layout])

    def keras_output(self, z_scores: Any) -> Any:
        from tabfit.models.keras_layers import build_weighted_mean

        return build_weighted_mean(self.members, self.member_weights, z_scores)

    def build_member_onnx(self, member: Network, x: Any) -> Any:
        from tabfit.models.onnx.neural_network import build_network_output

        return member.target_transform.build_onnx_inverse(build_network_output(member, x.z_scores))

    def get_linear_form(self) -> LinearForm | None:
        network = self.members[0]
        if network.activations != ["linear"]:
            return None
        transform = network.target_transform
        kernel, bias = (
            np.ravel(array).astype(float) * transform.scale for array in network.weights
        )
        return LinearForm(kernel, float(bias[0]) + transform.offset, transform.log)


def _get_array_groups(network: Network) -> dict[str, Sequence[np.ndarray]]:
    """Return the network's arrays by their stored group name."""
    return {
        "weights": network.weights,
        "squash": network.soft_clip or (),
        "bins": network.piecewise_encoding or (),
        "whitening": network.whitening or (),
    }


def _load_network(arrays: Arrays, member_index: int, layout_entry: dict[str, Any]) -> Network:
    """Restore one member from the arrays that its entry in the stored layout lists."""

    def read_group(group_name: str) -> list[np.ndarray]:
        array_count = layout_entry["arrays"].get(group_name, 0)
        return [arrays[f"{member_index}/{group_name}/{index}"] for index in range(array_count)]

    soft_clip_arrays = read_group("squash")
    encoding_arrays = read_group("bins")
    whitening_arrays = read_group("whitening")
    return Network(
        read_group("weights"),
        layout_entry["activations"],
        TargetTransform.from_dict(layout_entry["scale"], MEMBER_KEYS),
        SoftClip(*soft_clip_arrays) if soft_clip_arrays else None,
        PiecewiseLinearEncoding(*encoding_arrays) if encoding_arrays else None,
        Whitening(*whitening_arrays) if whitening_arrays else None,
    )
