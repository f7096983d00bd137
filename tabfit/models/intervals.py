"""Prediction intervals whose width depends on the row. training/calibration.py fits them."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from tabfit.core.blocks import iter_row_blocks
from tabfit.core.records import Record

# A last knot at this value makes the width proportional to the prediction.
EXTRAPOLATION_KNOT = 1e30
MAX_ABS_Z_SCORE = 3.0


class PredictionInterval(Record):
    """Bounds at offsets from the prediction that are interpolated linearly between `knots`.

    Both offsets are multiplied by `exp(linear_coefficients · z + abs_coefficients · |z|)`, where z
    are the z-scores at `input_indices`, clipped to ±MAX_ABS_Z_SCORE. The exponent is clipped to
    `log_scale_range`, its range on the training rows.
    """

    knots: list[float]  # values of the prediction
    lower_offsets: Annotated[list[float], Field(alias="below")]
    upper_offsets: Annotated[list[float], Field(alias="above")]
    input_indices: Annotated[list[int], Field(alias="inputs")] = []
    linear_coefficients: Annotated[list[float], Field(alias="slopes")] = []
    abs_coefficients: Annotated[list[float], Field(alias="bends")] = []
    log_scale_range: Annotated[tuple[float, float], Field(alias="stretches")] = (0, 0)
    nonnegative: bool = False

    @classmethod
    def from_radius(cls, radius: float) -> Self:
        """Create the interval `prediction ± radius`."""
        return cls(knots=[0], lower_offsets=[-radius], upper_offsets=[radius])

    def predict_interval(
        self, y_pred: np.ndarray, z_scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper bound of each row."""
        lower_offsets, upper_offsets = self.compute_offsets(y_pred, z_scores)
        lower = y_pred + lower_offsets
        if self.nonnegative:
            lower = np.maximum(lower, 0)
        return lower, y_pred + upper_offsets

    def compute_offsets(self, y_pred: np.ndarray, z_scores: np.ndarray) -> list[np.ndarray]:
        """Return the signed distances from `y_pred` to the lower and to the upper bound."""
        scales = np.empty(len(y_pred))
        for rows in iter_row_blocks(len(y_pred)):
            z = (
                z_scores[rows, self.input_indices]
                .astype(float)
                .clip(-MAX_ABS_Z_SCORE, MAX_ABS_Z_SCORE)
            )
            log_scales = z @ self.linear_coefficients + np.abs(z) @ self.abs_coefficients
            scales[rows] = np.exp(log_scales.clip(*self.log_scale_range))
        return [
            scales * np.interp(y_pred, self.knots, knot_offsets)
            for knot_offsets in (self.lower_offsets, self.upper_offsets)
        ]


def compute_min_calibration_rows(coverage_level: float) -> int:
    """Return the number of rows that a conformal interval at `coverage_level` needs."""
    # Rounding stops 0.9 / (1 - 0.9) = 9.000000000000002 from becoming 10.
    return math.ceil(round(coverage_level / (1 - coverage_level), 9))


def format_no_interval_warning(coverage_level: float) -> str:
    """Explain that there were too few calibration rows for an interval at `coverage_level`."""
    min_row_count = compute_min_calibration_rows(coverage_level)
    return f"no {100 * coverage_level:g}% interval: it needs {min_row_count} held-out rows"
