"""Scores and drift on new rows that include the target, compared with the study's test scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabfit.evaluation.drift import detect_drift
from tabfit.evaluation.scores import TestScores, compute_scores
from tabfit.evaluation.tables import format_text_table
from tabfit.prepare.profile import ColumnDistribution, DataProfile


@dataclass
class RunningScores:
    """Weighted sums over chunks of rows, so that memory use is independent of the file size."""

    row_count: int = 0
    total_weight: float = 0.0
    absolute_error_sum: float = 0.0
    covered_weight: float = 0.0  # NaN if the model has no interval

    def add_chunk(
        self, y_true: np.ndarray, sample_weight: np.ndarray, predictions: pd.DataFrame
    ) -> None:
        """Accumulate the rows that have a target and a positive weight.

        `predictions` has the columns prediction, lower and upper.
        """
        mask = ~np.isnan(y_true) & (sample_weight > 0)
        if not mask.any():
            return
        y_pred, lower, upper = predictions[["prediction", "lower", "upper"]].to_numpy(float)[mask].T
        bounds = None if np.isnan(lower).any() else (lower, upper)
        scores = compute_scores(y_true[mask], y_pred, sample_weight[mask], bounds)
        weight = float(sample_weight[mask].sum())
        self.row_count += int(mask.sum())
        self.total_weight += weight
        self.absolute_error_sum += weight * scores.mae
        self.covered_weight += weight * (np.nan if scores.coverage is None else scores.coverage)

    @property
    def mae(self) -> float:
        return self.absolute_error_sum / self.total_weight

    @property
    def coverage(self) -> float | None:
        return None if np.isnan(self.covered_weight) else self.covered_weight / self.total_weight


def format_monitoring_report(
    new_scores: RunningScores,
    new_rows: pd.DataFrame,
    test_scores: TestScores | None,
    profile: DataProfile,
    coverage_level: float,
) -> str:
    """Format a table of scores, then the columns of `new_rows` that drifted from `profile`."""
    table: list[list[object]] = [
        ["", "MAE", f"{100 * coverage_level:g}% coverage"],
        [f"these {new_scores.row_count:,} rows", new_scores.mae, new_scores.coverage],
    ]
    if test_scores:
        table.append(["the study's test rows", test_scores.mae, test_scores.coverage])
    drifts = detect_drift(
        (name, reference, ColumnDistribution.from_values(new_rows[name], reference=reference))
        for name, reference in profile.columns.items()
        if name in new_rows
    )
    lines = [f"Drifted from the training rows: {drift}" for drift in drifts]
    if profile.columns and not drifts:
        lines = ["No column drifted from the training rows."]
    return "\n".join([format_text_table(table), *lines])
