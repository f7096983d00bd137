"""Build the input arrays of an exported ONNX file. This module does not import onnx."""

import numpy as np
import pandas as pd

from tabfit.models.model import Model
from tabfit.models.predictor import PredictionResult, Predictor
from tabfit.prepare.categorical import MISSING_CATEGORY
from tabfit.prepare.text import TextEncoder


def format_member_input_name(model_name: str) -> str:
    """Return the name of the input that carries the prediction of a Python-only blend member."""
    return f"{model_name} prediction"


def build_onnx_feeds(predictor: Predictor, result: PredictionResult) -> dict[str, np.ndarray]:
    """Return the ONNX inputs for the rows of `result`, including those that Python derives."""
    feeds = {}
    x = result.x
    encoders = predictor.store.preprocessor.encoders
    for column, encoder in zip(predictor.features, encoders, strict=True):
        rows = result.encoded_rows if column.role == "text" else result.feature_rows
        values = rows[column.name]
        if column.role == "date":
            values = (values - pd.Timestamp(0).as_unit("s")).dt.total_seconds()
        if values.dtype.kind == "f":
            feeds[column.name] = values.to_numpy()
        else:
            feeds[column.name] = values.fillna(MISSING_CATEGORY).to_numpy(object)
        if isinstance(encoder, TextEncoder):
            for name in encoder.embedding_names:
                feeds[name] = x.values[:, x.layout.value_names.index(name)]
    for member_name in predictor.model.get_blend_weights():
        member = predictor.store.load_model(member_name)
        needs_python = type(member.base_model).onnx_output is Model.onnx_output
        if needs_python:
            feeds[format_member_input_name(member_name)] = member.predict(x)
    return feeds
