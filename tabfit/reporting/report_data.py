"""The inputs of the figures and the HTML report."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabfit.core.params import Section
from tabfit.evaluation.analysis import Analysis
from tabfit.evaluation.metrics import CrossValidationScores, Metrics
from tabfit.models.training_record import TrainingRecord


class ReportParams(Section):
    """The optional `report:` section of params.yaml."""

    formats: list[Literal["png", "pdf", "svg"]] = ["png"]


@dataclass
class ReportData:
    """The outputs of the earlier stages, with the lookups and labels that the figures share."""

    metrics: Metrics
    cv: CrossValidationScores
    training: TrainingRecord
    analysis: Analysis
    pair_plot_columns: list[str]  # `data.pairs` in params.yaml

    @property
    def target(self) -> str:
        return self.analysis.target

    @property
    def best_model_name(self) -> str:
        return self.metrics.ranked_models[0]

    @property
    def model_names(self) -> list[str]:
        return list(self.training.models)

    @property
    def y_true(self) -> np.ndarray:
        """The targets of the plotted test rows."""
        return np.array(self.analysis.y_true)

    def get_predictions(self, model_name: str) -> np.ndarray:
        """Return a model's predictions for the plotted test rows."""
        return np.array(self.analysis.predictions[model_name].y_pred)

    def is_date(self, column_name: str) -> bool:
        columns = self.analysis.columns
        return any(column.name == column_name and column.role == "date" for column in columns)

    def get_unit(self, column_name: str) -> str:
        """Return the column's unit, or "" if it has none."""
        columns = self.analysis.columns
        return next((column.unit or "" for column in columns if column.name == column_name), "")

    def format_axis_label(self, column_name: str) -> str:
        """Append the column's unit to `column_name`, unless the name already ends with it."""
        unit = self.get_unit(column_name)
        if not unit or column_name.endswith((f"({unit})", f"[{unit}]")):
            return column_name
        return f"{column_name} ({unit})"

    @property
    def target_label(self) -> str:
        return self.format_axis_label(self.target)

    @property
    def error_unit(self) -> str:
        return self.get_unit(self.target) or self.target

    @property
    def error_label(self) -> str:
        """The axis label of errors. Every figure and table uses this sign convention."""
        return f"predicted - true ({self.error_unit})"

    @property
    def interval_label(self) -> str:
        return f"{self.metrics.coverage_percent} interval"
