"""Schema of data/analysis.json: the figures' data, of bounded size so that plotting is fast."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from tabfit.core.records import Record
from tabfit.core.schema import Column

NumericColumns = dict[str, list[float | None]]


class Predictions(Record):
    """Point predictions and their interval bounds, which are empty without an interval."""

    y_pred: Annotated[list[float], Field(alias="predicted")]
    lower: list[float] = []
    upper: list[float] = []

    @classmethod
    def from_arrays(
        cls,
        y_pred: np.ndarray,
        bounds: tuple[np.ndarray, np.ndarray] | None,
        row_indices: np.ndarray | slice = slice(None),
    ) -> Self:
        """Select `row_indices` from `y_pred` and from the (lower, upper) `bounds`."""
        predictions = cls(y_pred=y_pred[row_indices].tolist())
        if bounds:
            predictions.lower, predictions.upper = (bound[row_indices].tolist() for bound in bounds)
        return predictions


class PermutationImportance(Record):
    """The increase in MAE when `column` is permuted.

    `standard_error` covers the sampling of both the test rows and the row pairs.
    """

    column: str
    mean: float
    standard_error: Annotated[float, Field(alias="error")]


class PartialDependence(Record):
    """The mean prediction at each of a column's `grid_values` or `categories`."""

    column: str
    grid_values: Annotated[list[float], Field(alias="numbers")] = []
    categories: Annotated[list[str], Field(alias="labels")] = []
    predictions: list[float]


class CategoryScore(Record):
    """The MAE on the test rows of one category."""

    category: Annotated[str, Field(alias="level")]
    row_count: Annotated[int, Field(alias="rows")]
    mae: float


class QuintileScore(Record):
    """Scores on the test rows in one quintile of the predictions."""

    min_prediction: Annotated[float, Field(alias="low")]
    max_prediction: Annotated[float, Field(alias="high")]
    row_count: Annotated[int, Field(alias="rows")]
    mae: float
    coverage: float | None
    interval_width: Annotated[float | None, Field(alias="width")]


class SingleFeaturePlotData(Record):
    """Each model's predictions on a grid over the only feature, and a sample of the test rows."""

    feature: str
    test_sample: Annotated[NumericColumns, Field(alias="test")]
    grid: list[float]
    predictions: Annotated[dict[str, Predictions], Field(alias="lines")]


class TimeSeriesPlotData(Record):
    """The times of the plotted rows: days since 1970 if `is_datetime`.

    `test_times` is aligned with `Analysis.y_true`.
    """

    column: str
    is_datetime: Annotated[bool, Field(alias="dated")]
    training_times: list[float]
    training_targets: list[float]
    test_times: list[float]


class Analysis(Record):
    """The data that the evaluate stage passes to the plot stage.

    `y_true` and `predictions` cover a sample of the test rows. `linear_weights` contains
    (model, term, weight) tuples.
    """

    target: str
    columns: list[Column]
    y_true: Annotated[list[float], Field(alias="true")]
    predictions: dict[str, Predictions]
    learning_curves: Annotated[dict[str, NumericColumns], Field(alias="curves")]
    importances: Annotated[list[PermutationImportance], Field(alias="importance")]
    partial_dependence: Annotated[list[PartialDependence], Field(alias="effects")]
    category_scores: Annotated[dict[str, list[CategoryScore]], Field(alias="levels")]
    quintile_scores: Annotated[list[QuintileScore], Field(alias="fifths")]
    worst_rows: list[list[str]]
    linear_weights: Annotated[list[tuple[str, str, float]], Field(alias="weights")]
    training_sample: Annotated[NumericColumns, Field(alias="sample")]
    single_feature_fit: Annotated[SingleFeaturePlotData | None, Field(alias="fit")]
    time_series: Annotated[TimeSeriesPlotData | None, Field(alias="time")]
