"""Partial dependence: the mean prediction as one column varies and the others stay fixed."""

import numpy as np
import pandas as pd

from tabfit.evaluation.analysis import PartialDependence
from tabfit.evaluation.error_analysis import list_frequent_categories
from tabfit.models.model import Model
from tabfit.prepare.feature_matrices import FeatureMatrices
from tabfit.prepare.sampling import select_sample_indices

MAX_COLUMN_COUNT = 6
GRID_SIZE = 15
GRID_QUANTILES = np.linspace(0.02, 0.98, GRID_SIZE)
AVERAGED_ROW_COUNT = 40


def compute_partial_dependence(
    model: Model, x: FeatureMatrices, decoded_rows: pd.DataFrame, columns: list[str]
) -> list[PartialDependence]:
    """Return a curve for each of the first `columns` that has at least two grid values.

    `decoded_rows` are the rows of `x`, with one column for each feature.
    """
    averaged_indices = select_sample_indices(len(x), AVERAGED_ROW_COUNT)
    curves = []
    for name in columns[:MAX_COLUMN_COUNT]:
        grid = _select_grid(decoded_rows[name].reset_index(drop=True).dropna())
        if len(grid) < 2:
            continue
        column_mask = (np.array(x.layout.source_names) == name)[None]
        source_rows = x[np.repeat(grid.index, len(averaged_indices))]
        modified_rows = x[np.tile(averaged_indices, len(grid))].replace_columns(
            column_mask, source_rows
        )
        means = model.predict(modified_rows).reshape(len(grid), -1).mean(axis=1)
        is_numeric = grid.dtype.kind == "f"
        curves.append(
            PartialDependence(
                column=name,
                grid_values=grid.tolist() if is_numeric else [],
                categories=[] if is_numeric else grid.tolist(),
                predictions=means.tolist(),
            )
        )
    return curves


def _select_grid(values: pd.Series) -> pd.Series:
    """Return sorted quantiles or frequent categories, indexed by a row that has each value."""
    if values.dtype.kind != "f":
        return values[values.isin(list_frequent_categories(values))].drop_duplicates().sort_values()
    grid = values.sort_values(kind="stable")
    if grid.nunique() > GRID_SIZE:
        grid = grid.iloc[(GRID_QUANTILES * len(grid)).astype(int)]
    return grid.drop_duplicates()
