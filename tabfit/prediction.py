"""The Python API for predicting raw rows with a trained study.

Rows go through the study's own parser and features. Only `kind: keras` models need TensorFlow.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from tabfit.batch_prediction import (
    OUTPUT_COLUMNS,
    BatchPredictor,
    load_predictor,
    rename_conflicting_columns,
)
from tabfit.core.paths import PATHS
from tabfit.ingest.new_rows import read_new_rows
from tabfit.ingest.options import ReadOptions
from tabfit.models.onnx.feeds import build_onnx_feeds
from tabfit.revisions.staleness import StalenessCheck

__all__ = ["onnx_inputs", "predict"]


def predict(
    rows: pd.DataFrame,
    model: str | None = None,
    study: str | Path = ".",
    *,
    explain: bool = False,
    allow_stale: bool = False,
) -> pd.DataFrame:
    """Predict the target of raw rows, with prediction intervals.

    Parameters
    ----------
    rows : DataFrame of shape (row_count, column_count)
        Rows in the format of the study's table, with every column that the model needs.
        Other columns are passed through.
    model : str, optional
        A name from the `models` section of params.yaml. By default, the model with the lowest
        error on held-out rows.
    study : str or Path, default="."
        The study directory.
    explain : bool, default=False
        Whether to add Shapley values, in the target's units: the columns `explanation`,
        `base_value` and `contribution NAME`.
    allow_stale : bool, default=False
        Whether to predict even if the table, params or features changed after training.

    Returns
    -------
    DataFrame
        A copy of `rows` with the same index and the added columns `prediction`, `lower`, `upper`
        and `warning`. `lower` and `upper` bound the interval with coverage `train.level`, and are
        NaN if the study had too few rows to calibrate it. `warning` is empty for a row without
        one. An input column with the name of an added column gets the suffix `_input`.

    Raises
    ------
    TabfitError
        If the models are missing or stale, `model` is unknown, or `rows` lacks a required column
        or has an unparsable value.

    Examples
    --------
    In the Auto MPG study, after `dvc repro`:

    >>> cars = pd.read_csv("data/sources/Auto.data", sep=r"\\s+", nrows=3)
    >>> result = predict(cars, model="linear")
    >>> list(result.columns[-4:])
    ['prediction', 'lower', 'upper', 'warning']
    """
    StalenessCheck(Path(study), PATHS.models).enforce(allow_stale, "allow_stale=True")
    batch_predictor = BatchPredictor(load_predictor(study, model), explain)
    chunks = batch_predictor.predict_chunks(rows, ReadOptions()) if len(rows) else []
    chunk_outputs = [chunk.outputs for chunk in chunks]
    outputs = pd.concat(chunk_outputs) if chunk_outputs else pd.DataFrame(columns=OUTPUT_COLUMNS)
    input_names = rename_conflicting_columns(list(rows.columns), list(outputs))
    return pd.concat([rows.set_axis(input_names, axis=1), outputs.set_axis(rows.index)], axis=1)


def onnx_inputs(
    rows: pd.DataFrame, model: str | None = None, study: str | Path = "."
) -> dict[str, np.ndarray]:
    """Convert raw rows to the inputs of a model's exported ONNX file.

    This includes the inputs that only Python can compute: the results of `add_features`, text
    features, and the predictions of models without an ONNX form. It needs no ONNX library, and
    does not check whether the models are stale.

    Parameters
    ----------
    rows : DataFrame of shape (row_count, column_count)
        Rows in the format of the study's table, with every column that the model needs.
    model : str, optional
        The model that was passed to `tabfit export`. By default, the model with the lowest error
        on held-out rows.
    study : str or Path, default="."
        The study directory.

    Returns
    -------
    dict of str to ndarray of shape (row_count,)
        The values of each input, by input name.

    Examples
    --------
    In the Auto MPG study, after `tabfit export linear linear.onnx`:

    >>> import onnxruntime
    >>> cars = pd.read_csv("data/sources/Auto.data", sep=r"\\s+", nrows=3)
    >>> session = onnxruntime.InferenceSession("linear.onnx")
    >>> outputs = session.run(None, onnx_inputs(cars, model="linear"))
    """
    predictor = load_predictor(study, model)
    chunks = read_new_rows(
        rows, predictor.store.manifest.table_schema, predictor.required_columns, ReadOptions()
    )
    chunk_inputs = [
        build_onnx_feeds(predictor, predictor.predict(typed_rows)) for _, typed_rows in chunks
    ]
    return {
        name: np.concatenate([inputs[name] for inputs in chunk_inputs]) for name in chunk_inputs[0]
    }
