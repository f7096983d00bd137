"""Median imputation and outlier masking for numeric, datetime and declared one-hot columns."""

from collections.abc import Iterator
from typing import Annotated, Self, override

import numpy as np
import pandas as pd
from pydantic import Field

from tabfit.core.schema import Column
from tabfit.prepare.column_encoder import ColumnEncoder, EncoderOptions
from tabfit.prepare.datetime_features import find_unidentifiable_features
from tabfit.prepare.encoding import get_encoded_names
from tabfit.prepare.sampling import select_sample_indices
from tabfit.prepare.statistics import compute_order_statistics, compute_quantiles

OUTLIER_RANGE_FACTOR = 10  # an outlier lies more than this many ranges beyond the other values
MAX_OUTLIER_FRACTION = 0.05  # of the rows, in each tail
MIN_ROW_COUNT_FOR_OUTLIERS = 12
CARDINALITY_SAMPLE_SIZE = 1000


class NumericEncoder(ColumnEncoder):
    """Imputes the encoded numeric columns of one source column with their medians."""

    # The median of each encoded column, by name.
    fill_values: Annotated[dict[str, float], Field(alias="fills")]
    add_missing_indicator: Annotated[bool, Field(alias="flagged")]
    # Values outside these bounds are treated as missing.
    outlier_bounds: Annotated[tuple[float, float] | None, Field(alias="fence")] = None
    # The datetime features that the training rows cannot identify. They are always 0.
    disabled_names: Annotated[list[str], Field(alias="unused")] = []
    # Whether the encoded columns are the one-hot columns of data.labels.
    is_one_hot: Annotated[bool, Field(alias="one_hot")] = False

    @classmethod
    @override
    def fit(
        cls,
        rows: pd.DataFrame,
        column: Column,
        y: np.ndarray,
        options: EncoderOptions,
        reference: Self | None,
    ) -> Self:
        names = get_encoded_names(column)
        encoder = cls(
            column=column.name,
            fill_values={},
            add_missing_indicator=False,
            is_one_hot=bool(column.value_labels),
        )
        if options.mask_outliers and column.role == "number":
            encoder.outlier_bounds = _compute_outlier_bounds(
                _drop_missing(rows[names[0]].to_numpy())
            )
        if column.role == "date":
            encoder.disabled_names = find_unidentifiable_features(rows, column.name)
        for name in names:
            observed = _drop_missing(encoder.get_masked_values(rows, name))
            encoder.fill_values[name] = (
                compute_quantiles(observed, [0.5])[0] if len(observed) else 0.0
            )
        if reference:
            encoder.add_missing_indicator = reference.add_missing_indicator
        else:
            encoder.add_missing_indicator = bool(
                np.isnan(encoder.get_masked_values(rows, names[0])).any()
            )
        return encoder

    @property
    @override
    def input_names(self) -> list[str]:
        return (
            [*self.fill_values, f"{self.column} missing"]
            if self.add_missing_indicator
            else list(self.fill_values)
        )

    @property
    @override
    def value_names(self) -> list[str]:
        return [self.column] if self.is_one_hot else list(self.fill_values)

    @property
    @override
    def is_categorical(self) -> bool:
        return self.is_one_hot

    @override
    def transform_to_inputs(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        for name, fill_value in self.fill_values.items():
            values = self.get_masked_values(rows, name)
            missing_mask = np.isnan(values)
            yield np.where(missing_mask, fill_value, values) if missing_mask.any() else values
        if self.add_missing_indicator:
            first_name = next(iter(self.fill_values))
            yield np.isnan(self.get_masked_values(rows, first_name)).astype(float)

    @override
    def transform_to_values(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        if self.is_one_hot:
            indicators = rows[list(self.fill_values)].to_numpy()
            yield np.where(indicators.any(axis=1), indicators.argmax(axis=1), np.nan)
        else:
            yield from (self.get_masked_values(rows, name) for name in self.fill_values)

    def get_masked_values(self, rows: pd.DataFrame, name: str) -> np.ndarray:
        """Return the encoded column `name` with NaN for outliers, or zeros if it is disabled."""
        if name in self.disabled_names:
            return np.zeros(len(rows))
        values = rows[name].to_numpy()
        if self.outlier_bounds:
            lower, upper = self.outlier_bounds
            outlier_mask = (values < lower) | (values > upper)
            if outlier_mask.any():
                return np.where(outlier_mask, np.nan, values)
        return values


def _drop_missing(values: np.ndarray) -> np.ndarray:
    missing_mask = np.isnan(values)
    return values[~missing_mask] if missing_mask.any() else values


def _compute_outlier_bounds(values: np.ndarray) -> tuple[float, float] | None:
    """Compute the outlier bounds, or return None if `values` are too few or constant.

    The inlier range starts at the central values and repeatedly absorbs all values within its
    bounds, so that a heavy but contiguous tail contains no outliers.
    """
    if len(values) < MIN_ROW_COUNT_FOR_OUTLIERS:
        return None
    tail_count = max(int(MAX_OUTLIER_FRACTION * len(values)), 1)
    low, high = compute_order_statistics(values, [tail_count, len(values) - tail_count - 1])
    sample = values[select_sample_indices(len(values), CARDINALITY_SAMPLE_SIZE)]
    if len(np.unique(sample.clip(low, high))) < 3:
        # The rare value of a binary column is not an outlier.
        low = values.min()
        high = values.max()
    if low == high:
        return None
    tail_values = values[(values < low) | (values > high)]
    while True:
        margin = OUTLIER_RANGE_FACTOR * (high - low)
        lower_bound = float(low - margin)
        upper_bound = float(high + margin)
        inlier_mask = (lower_bound <= tail_values) & (tail_values <= upper_bound)
        if not inlier_mask.any():
            return lower_bound, upper_bound
        low = min(low, tail_values[inlier_mask].min())
        high = max(high, tail_values[inlier_mask].max())
        tail_values = tail_values[~inlier_mask]
