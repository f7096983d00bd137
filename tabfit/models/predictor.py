"""Apply a stored model to typed source rows, for predictions, intervals and row warnings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabfit.core.errors import TabfitError
from tabfit.core.schema import Column
from tabfit.models.intervals import format_no_interval_warning
from tabfit.models.store import ModelStore
from tabfit.prepare.categorical import CategoricalEncoder
from tabfit.prepare.encoding import encode_rows, map_value_labels
from tabfit.prepare.feature_matrices import FeatureMatrices
from tabfit.prepare.features import FeatureFunction
from tabfit.prepare.numeric import NumericEncoder

MAX_EXTRAPOLATION = 0.5  # distance beyond the training range, as a fraction of its width
RANGE_RELATIVE_TOLERANCE = 1e-7
WARNING_SEPARATOR = "; "

RowWarning = tuple[np.ndarray, str]  # a boolean row mask, and the message for those rows


class PredictionResult(NamedTuple):
    """The predictions for a chunk of rows, and those rows after each preprocessing step."""

    outputs: pd.DataFrame  # prediction, lower, upper and warning
    feature_rows: pd.DataFrame  # after add_features
    encoded_rows: pd.DataFrame
    x: FeatureMatrices


class Predictor:
    """A model with its preprocessing and interval, loaded once to predict many chunks of rows."""

    def __init__(self, store: ModelStore, model_name: str | None) -> None:
        """Load the model `model_name`, or the best model if it is None."""
        manifest = store.manifest
        self.store = store
        self.model_name = store.resolve_model_name(model_name)
        self.model = store.load_model(self.model_name)
        self.interval = manifest.intervals[self.model_name]
        self.features = store.preprocessor.select_fitted_columns(manifest.features.columns)
        self.feature_function = (
            FeatureFunction.load(manifest.table_schema, store.directory.parent)
            if manifest.features.uses_feature_function
            else None
        )
        if manifest.features.derived_names and not self.feature_function:
            raise TabfitError("the models need add_features, which custom/features.py lacks")
        required_names = {column.name for column in self.features} - set(
            manifest.features.derived_names
        )
        required_names |= set(manifest.features.required_names)
        self.required_columns = [
            column.name for column in manifest.table_schema.columns if column.name in required_names
        ]

    def predict(self, rows: pd.DataFrame) -> PredictionResult:
        """Predict `rows`, which must contain the `required_columns`."""
        rows = rows[self.required_columns]
        if self.feature_function:
            rows = self.feature_function.compute_features(rows, self.features)
        encoded_rows = encode_rows(rows, self.features)
        x = self.store.preprocessor.transform(encoded_rows)
        y_pred = self.model.predict(x)
        lower, upper = self._predict_bounds(y_pred, encoded_rows, x)
        warnings = self._format_warnings(rows, encoded_rows)
        outputs = {"prediction": y_pred, "lower": lower, "upper": upper, "warning": warnings}
        return PredictionResult(pd.DataFrame(outputs), rows, encoded_rows, x)

    def _predict_bounds(
        self, y_pred: np.ndarray, encoded_rows: pd.DataFrame, x: FeatureMatrices
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds, which are NaN if the model has no interval."""
        if not self.interval:
            missing_bounds = np.full(len(y_pred), np.nan)
            return missing_bounds, missing_bounds
        z_scores = x.z_scores
        if self.store.is_refit:  # the interval was calibrated on the inputs from before the refit
            z_scores = self.store.manifest.preprocessor.transform_to_z_scores(encoded_rows)
        return self.interval.predict_interval(y_pred, z_scores)

    def _format_warnings(self, rows: pd.DataFrame, encoded_rows: pd.DataFrame) -> pd.Series:
        """Join each row's warnings into one string."""
        warnings = np.full(len(rows), "", object)
        if not self.interval:
            warnings += (
                format_no_interval_warning(self.store.manifest.coverage_level) + WARNING_SEPARATOR
            )
        for row_mask, message in self._find_warnings(rows, encoded_rows):
            warnings[row_mask] += message + WARNING_SEPARATOR
        return pd.Series(warnings, dtype=str).str.removesuffix(WARNING_SEPARATOR)

    def _find_warnings(
        self, rows: pd.DataFrame, encoded_rows: pd.DataFrame
    ) -> Iterator[RowWarning]:
        """Yield each feature's missing values, unseen categories and out-of-range values."""
        preprocessor = self.store.preprocessor
        training_ranges = dict(zip(preprocessor.input_names, preprocessor.ranges, strict=True))
        for column, encoder in zip(self.features, preprocessor.encoders, strict=True):
            missing_mask = rows[column.name].isna().to_numpy()
            yield missing_mask, f"{column.name} is missing"
            unseen_message = f"{column.name} has a category not seen in training"
            if isinstance(encoder, CategoricalEncoder):
                if column.role == "category":
                    yield (
                        ~missing_mask & (encoder.get_category_codes(encoded_rows) < 0),
                        unseen_message,
                    )
            elif encoder.is_one_hot:
                # A declared category occurred in training if its indicator's maximum is not 0.
                seen_names = [name for name in encoder.fill_values if training_ranges[name][1]]
                seen_mask = map_value_labels(rows[column.name], column).isin(seen_names).to_numpy()
                yield ~missing_mask & ~seen_mask, unseen_message
            else:
                low, high = training_ranges[encoder.input_names[0]]
                yield from _find_out_of_range(column, encoder, encoded_rows, low, high)


def _find_out_of_range(
    column: Column, encoder: NumericEncoder, encoded_rows: pd.DataFrame, low: float, high: float
) -> Iterator[RowWarning]:
    """Yield the values far outside the training range [`low`, `high`], with outliers separate."""
    input_name = encoder.input_names[0]
    values = encoded_rows[input_name].to_numpy()
    margin = MAX_EXTRAPOLATION * (high - low) + RANGE_RELATIVE_TOLERANCE * abs(high)
    out_of_range_mask = (values < low - margin) | (values > high + margin)
    message = f"{column.name} is far outside the training range"
    if column.role != "date":
        message += f" of {low:g} to {high:g}"
    outlier_mask = np.isnan(encoder.get_masked_values(encoded_rows, input_name))
    yield out_of_range_mask & ~outlier_mask, message
    yield out_of_range_mask & outlier_mask, f"{message}, and counts as missing"
