"""Summaries of column distributions, the reference for drift detection."""

from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field

from tabfit.core.records import Record
from tabfit.core.schema import Column
from tabfit.prepare.encoding import decode_rows

QUANTILE_COUNT = 100
MAX_PROFILED_CATEGORIES = 30


class ColumnDistribution(Record):
    """The distribution of one column.

    `fractions` is the empirical CDF at `edges` for numbers and dates, and the relative frequency of
    each of `categories` for strings.
    """

    row_count: Annotated[int, Field(alias="rows")]
    missing_count: Annotated[int, Field(alias="blank")]
    edges: list[float] = []
    categories: Annotated[list[str], Field(alias="labels")] = []
    fractions: Annotated[list[float], Field(alias="shares")] = []
    mean: float | None = None
    std: float | None = None

    @classmethod
    def from_values(cls, values: pd.Series, reference: Self | None = None) -> Self:
        """Summarize `values`, at the edges or categories of `reference` if it is given."""
        observed = values.dropna()
        distribution = cls(row_count=len(values), missing_count=len(values) - len(observed))
        if not len(observed):
            return distribution
        if values.dtype.kind == "f":
            sorted_values = np.sort(observed.to_numpy())
            edge_indices = np.linspace(0, len(observed) - 1, QUANTILE_COUNT + 1).astype(int)
            edges = (
                reference.edges if reference else np.unique(sorted_values[edge_indices]).tolist()
            )
            cumulative_counts = np.searchsorted(sorted_values, edges, "right")
            distribution.edges = edges
            distribution.fractions = (cumulative_counts / len(observed)).tolist()
            distribution.mean = float(sorted_values.mean())
            distribution.std = float(sorted_values.std())
        else:
            frequencies = observed.value_counts(normalize=True).sort_index()
            distribution.categories = (
                reference.categories
                if reference
                else list(frequencies.nlargest(MAX_PROFILED_CATEGORIES).index)
            )
            distribution.fractions = frequencies.reindex(
                distribution.categories, fill_value=0
            ).tolist()
        return distribution


class DataProfile(Record):
    """The distribution of each feature and of the target, by column name."""

    columns: dict[str, ColumnDistribution] = {}

    @classmethod
    def from_encoded_rows(cls, rows: pd.DataFrame, features: list[Column], target: str) -> Self:
        """Summarize rows from `encode_rows`."""
        decoded = select_profiled_columns(rows, features, target)
        return cls(
            columns={
                name: ColumnDistribution.from_values(values) for name, values in decoded.items()
            }
        )


def select_profiled_columns(
    rows: pd.DataFrame, features: list[Column], target: str
) -> pd.DataFrame:
    """Decode the features of the encoded `rows`, and append the target if it is present.

    Dates are excluded: newer rows are expected to have later dates, which is not drift.
    """
    decoded = decode_rows(rows, [column for column in features if column.role != "date"])
    return pd.concat([decoded, rows[target]], axis=1) if target in rows else decoded
