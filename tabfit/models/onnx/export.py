"""Combine the preprocessing, a model and its prediction interval into one ONNX file."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from onnx import helper

from tabfit import __version__
from tabfit.core.errors import TabfitError
from tabfit.models.intervals import MAX_ABS_Z_SCORE, PredictionInterval
from tabfit.models.model import Model
from tabfit.models.onnx.feeds import format_member_input_name
from tabfit.models.onnx.graph import Graph, Tensor
from tabfit.models.onnx.preprocessing import PreprocessingBuilder
from tabfit.models.store import ModelStore

OUTPUT_NAMES = ("prediction", "lower", "upper")
OPSET_VERSIONS = {"": 21, "ai.onnx.ml": 5}
IR_VERSION = 10


class OnnxExport(NamedTuple):
    """A serialized ONNX model, and a description of each of its inputs by name."""

    content: bytes
    input_descriptions: dict[str, str]


@dataclass
class SymbolicInputs:
    """The argument of `Model.onnx_output`: the feature matrices as symbolic tensors."""

    z_scores: Tensor
    values: Tensor
    preprocessing: PreprocessingBuilder

    def build_member_output(self, name: str, model: Model) -> Tensor:
        """Build a blend member's prediction, or declare it as an input if it needs Python."""
        output = model.onnx_output(self)
        if output is not None:
            return output
        input_name = format_member_input_name(name)
        return self.preprocessing.declare_input(input_name, "number", f"the model {name}")


def build_onnx_model(store: ModelStore, model_name: str) -> OnnxExport:
    """Export a model of `store`. Without an interval, the outputs lower and upper are NaN."""
    manifest = store.manifest
    features = manifest.features.columns
    graph = Graph()
    preprocessing = PreprocessingBuilder(
        graph, manifest.table_schema, manifest.features.derived_names
    )
    z_scores, values = preprocessing.build_features(store.preprocessor, features)
    y_pred = store.load_model(model_name).onnx_output(
        SymbolicInputs(z_scores, values, preprocessing)
    )
    if y_pred is None:
        raise TabfitError(
            f"{model_name} runs the code in custom/models.py, which ONNX cannot represent"
        )

    bounds = [y_pred * np.nan] * 2
    if interval := manifest.intervals[model_name]:
        if store.is_refit:  # the interval was calibrated on the inputs from before the refit
            z_scores, _ = preprocessing.build_features(manifest.preprocessor, features)
        bounds = _build_bounds(interval, y_pred, z_scores)

    input_descriptions = preprocessing.input_descriptions
    if conflicts := [name for name in input_descriptions if name in OUTPUT_NAMES]:
        raise TabfitError(f"the column {conflicts[0]!r} has the name of one of the file's outputs")
    outputs = {
        name: (tensor, ["rows"])
        for name, tensor in zip(OUTPUT_NAMES, [y_pred, *bounds], strict=True)
    }
    model = helper.make_model(
        graph.build_proto(outputs),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSET_VERSIONS.items()],
        producer_name="tabfit",
        producer_version=__version__,
    )
    metadata = {
        "target": manifest.table_schema.target,
        "level": str(manifest.coverage_level),
        "inputs": json.dumps(input_descriptions),
    }
    helper.set_model_props(model, metadata)
    return OnnxExport(model.SerializeToString(), input_descriptions)


def _build_bounds(interval: PredictionInterval, y_pred: Tensor, z_scores: Tensor) -> list[Tensor]:
    """Build `interval.predict_interval(y_pred, z_scores)`."""
    lower_offsets = y_pred.interpolate(interval.knots, interval.lower_offsets)
    upper_offsets = y_pred.interpolate(interval.knots, interval.upper_offsets)
    if interval.input_indices:
        z = (
            z_scores.take(interval.input_indices, axis=1)
            .cast(np.float64)
            .clip(-MAX_ABS_Z_SCORE, MAX_ABS_Z_SCORE)
        )
        log_scales = (
            z * interval.linear_coefficients + z.apply_op("Abs") * interval.abs_coefficients
        ).sum(1)
        scales = log_scales.clip(*interval.log_scale_range).apply_op("Exp")
        lower_offsets = lower_offsets * scales
        upper_offsets = upper_offsets * scales
    lower = y_pred + lower_offsets
    if interval.nonnegative:
        lower = lower.apply_op("Max", 0.0)
    return [lower, y_pred + upper_offsets]
