"""Converts models/study.json and model headers from earlier format versions."""

import math
from typing import Any

from tabfit.core.schema import SplitVersion

NON_FEATURE_ROLES = ("target", "weight", "ignored")
DISTANT_KNOT = 1e30  # an interval that reaches this knot grows in proportion to the prediction


def migrate_model_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the parsed JSON `manifest` in the current format."""
    if manifest["format_version"] == 1:
        manifest = _convert_format_1(manifest)
    schema = manifest["table"]
    if "split_version" not in schema:  # added in release 0.3.0, without a new format version
        schema["split_version"] = SplitVersion.from_params(schema.get("id"), schema.get("identity"))
    return manifest


def get_format_1_header() -> dict[str, Any]:
    """Return the header of a model file of format 1, which has none and is always a network."""
    return {"model": "Networks", "custom": False, "target": {}}


def _convert_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    columns = manifest["schema"]["columns"]
    one_hot_columns = {column["name"] for column in columns if column.get("labels")}
    for encoder in manifest["preprocessor"]["blocks"]:
        if encoder["column"] in one_hot_columns:
            encoder["one_hot"] = True
    return {
        "format_version": 2,
        "table": manifest["schema"],
        "features": {
            "columns": [column for column in columns if column["role"] not in NON_FEATURE_ROLES]
        },
        "preprocessor": manifest["preprocessor"],
        "intervals": {
            name: interval and _convert_radius(interval["radius"], interval["log"])
            for name, interval in manifest["intervals"].items()
        },
        "ranking": sorted(manifest["intervals"], key=lambda name: name != manifest["best"]),
    }


def _convert_radius(radius: float, is_log_ratio: bool) -> dict[str, list[float]]:
    """Express a symmetric interval of format 1 as piecewise-linear offsets."""
    if not is_log_ratio:
        return {"knots": [0], "below": [-radius], "above": [radius]}
    return {
        "knots": [0, DISTANT_KNOT],
        "below": [0, DISTANT_KNOT * math.expm1(-radius)],
        "above": [0, DISTANT_KNOT * math.expm1(radius)],
    }
