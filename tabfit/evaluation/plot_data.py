"""Data points for the figures: bounded row samples, and predictions over a single feature."""

import numpy as np
import pandas as pd

from tabfit.core.parquet import TableLike
from tabfit.evaluation.analysis import NumericColumns, Predictions, SingleFeaturePlotData
from tabfit.models.store import ModelStore
from tabfit.prepare.sampling import select_sample_indices

MAX_PLOTTED_ROWS = 1000
MAX_PLOTTED_VALUES = 200_000
GRID_SIZE = 200


def sample_numeric_columns(table: pd.DataFrame) -> NumericColumns:
    """Return a sample of the rows of the numeric columns, with None for missing values."""
    numeric = table.select_dtypes("number")
    max_row_count = min(MAX_PLOTTED_ROWS, MAX_PLOTTED_VALUES // numeric.shape[1])
    sample = numeric.iloc[select_sample_indices(len(numeric), max_row_count)]
    return sample.astype(object).where(sample.notna(), None).to_dict("list")


def compute_single_feature_fit(
    store: ModelStore, train: pd.DataFrame, test: TableLike
) -> SingleFeaturePlotData | None:
    """Predict with each model on a grid over the feature's range in the encoded `train` and `test`.

    Return None unless the study has exactly one feature and it is numeric.
    """
    features = store.preprocessor.select_fitted_columns(store.manifest.features.columns)
    if len(features) > 1 or features[0].role != "number":
        return None
    feature_name = features[0].name
    values = pd.concat([train[feature_name], test[feature_name]])
    grid = np.linspace(values.min(), values.max(), GRID_SIZE)
    x = store.preprocessor.transform(pd.DataFrame({feature_name: grid}))
    predictions = {}
    for model_name, interval in store.manifest.intervals.items():
        y_pred = store.load_model(model_name).predict(x)
        bounds = interval.predict_interval(y_pred, x.z_scores) if interval else None
        predictions[model_name] = Predictions.from_arrays(y_pred, bounds)
    return SingleFeaturePlotData(
        feature=feature_name,
        test_sample=sample_numeric_columns(
            test[[feature_name, store.manifest.table_schema.target]]
        ),
        grid=grid.tolist(),
        predictions=predictions,
    )
