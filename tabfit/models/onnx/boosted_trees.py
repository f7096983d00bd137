"""Convert a LightGBM booster to an ONNX TreeEnsemble node."""

from typing import Any

import numpy as np
from onnx import numpy_helper

from tabfit.models.onnx.graph import Tensor

# Values of TreeEnsemble's attribute nodes_modes.
BRANCH_LEQ = 0
BRANCH_MEMBER = 6


def build_tree_ensemble(booster: Any, values: Tensor) -> Tensor:
    """Build the booster's raw score from the unscaled feature `values`."""
    splits: list[dict[str, Any]] = []  # keyed by TreeEnsemble's nodes_* attributes
    leaf_weights: list[float] = []

    def add_subtree(node: dict[str, Any]) -> tuple[int, int]:
        """Return the node's index in `leaf_weights` and 1, or its index in `splits` and 0."""
        if "leaf_value" in node:
            leaf_weights.append(node["leaf_value"])
            return len(leaf_weights) - 1, 1
        split_index = len(splits)
        split = _convert_split(node)
        splits.append(split)
        split["truenodeids"], split["trueleafs"] = add_subtree(node["left_child"])
        split["falsenodeids"], split["falseleafs"] = add_subtree(node["right_child"])
        return split_index, 0

    root_indices = []
    for tree in booster.dump_model()["tree_info"]:
        root_index, _ = add_subtree(_ensure_root_split(tree["tree_structure"]))
        root_indices.append(root_index)

    membership_values = [code for split in splits for code in split.pop("membership_values")]
    attributes: dict[str, Any] = {
        f"nodes_{key}": [split[key] for split in splits] for key in splits[0]
    }
    arrays = {
        "nodes_modes": np.array(attributes["nodes_modes"], np.uint8),
        "nodes_splits": np.array(attributes["nodes_splits"], float),
        "leaf_weights": np.array(leaf_weights, float),
    }
    if membership_values:
        arrays["membership_values"] = np.array(membership_values, float)
    attributes |= {name: numpy_helper.from_array(array) for name, array in arrays.items()}
    return values.apply_op(
        "TreeEnsemble",
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=root_indices,
        leaf_targetids=[0] * len(leaf_weights),
        **attributes,
    ).reshape(-1)


def _ensure_root_split(root: dict[str, Any]) -> dict[str, Any]:
    """Put a single-leaf tree under a dummy split, because ONNX requires a split in every tree."""
    if "leaf_value" not in root:
        return root
    return {
        "split_feature": 0,
        "threshold": 0.0,
        "decision_type": "<=",
        "missing_type": "None",
        "left_child": root,
        "right_child": root,
    }


def _convert_split(node: dict[str, Any]) -> dict[str, Any]:
    """Convert a LightGBM split, without its children, to TreeEnsemble's attributes."""
    if node["decision_type"] == "==":
        mode = BRANCH_MEMBER
        threshold = 0.0
        missing_goes_left = False
        category_codes = map(float, str(node["threshold"]).split("||"))
        membership_values = [*category_codes, np.nan]  # NaN terminates each set
    else:
        mode = BRANCH_LEQ
        threshold = node["threshold"]
        # For a feature without missing values in training, LightGBM treats NaN as 0.
        missing_goes_left = (
            node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
        )
        membership_values = []
    return {
        "modes": mode,
        "splits": threshold,
        "missing_value_tracks_true": int(missing_goes_left),
        "membership_values": membership_values,
        "featureids": node["split_feature"],
    }
