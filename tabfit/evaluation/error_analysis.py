"""A model's test errors by category, by quintile of the prediction, and for the worst rows."""

import numpy as np
import pandas as pd

from tabfit.core.schema import ROW_ID
from tabfit.evaluation.analysis import CategoryScore, QuintileScore
from tabfit.evaluation.scores import compute_scores

MAX_CATEGORICAL_COLUMNS = 6
MAX_CATEGORY_COUNT = 10
MIN_CATEGORY_ROWS = 3
WORST_ROW_COUNT = 10
MAX_WORST_ROW_COLUMNS = 12
QUINTILE_COUNT = 5


def list_frequent_categories(values: pd.Series) -> list[str]:
    """Return the categories that a figure shows, most frequent first."""
    counts = values.value_counts().sort_index()
    return list(counts[counts >= MIN_CATEGORY_ROWS].nlargest(MAX_CATEGORY_COUNT).index)


def compute_category_errors(
    rows: pd.DataFrame, errors: np.ndarray, sample_weight: np.ndarray | None
) -> dict[str, list[CategoryScore]]:
    """Return the MAE of each frequent category, for the columns in which it varies most."""
    if sample_weight is None:
        sample_weight = np.ones(len(errors))
    errors_by_column = {}
    for name, values in rows.select_dtypes(exclude="number").items():
        values = values.fillna("(missing)")
        category_errors = []
        for category in list_frequent_categories(values):
            mask = (values == category).to_numpy()
            mae = np.average(np.abs(errors[mask]), weights=sample_weight[mask])
            category_errors.append(CategoryScore(category=category, row_count=mask.sum(), mae=mae))
        if len(category_errors) > 1:
            errors_by_column[str(name)] = category_errors

    def get_mae_std(name: str) -> float:
        return float(np.std([category.mae for category in errors_by_column[name]], ddof=1))

    names = sorted(errors_by_column, key=get_mae_std, reverse=True)
    return {name: errors_by_column[name] for name in names[:MAX_CATEGORICAL_COLUMNS]}


def compute_quintile_scores(
    y_true: np.ndarray,
    y_pred: np.ndarray,
    sample_weight: np.ndarray | None,
    bounds: tuple[np.ndarray, np.ndarray] | None,
) -> list[QuintileScore]:
    """Return the MAE, coverage and interval width in each quintile of `y_pred`."""
    order = np.argsort(y_pred, kind="stable")
    quintiles = []
    for indices in np.array_split(order, min(QUINTILE_COUNT, len(y_true))):
        scores = compute_scores(
            y_true[indices],
            y_pred[indices],
            None if sample_weight is None else sample_weight[indices],
            bounds and (bounds[0][indices], bounds[1][indices]),
        )
        quintiles.append(
            QuintileScore(
                min_prediction=y_pred[indices[0]],
                max_prediction=y_pred[indices[-1]],
                row_count=len(indices),
                mae=scores.mae,
                coverage=scores.coverage,
                interval_width=scores.interval_width,
            )
        )
    return quintiles


def find_largest_errors(errors: np.ndarray) -> np.ndarray:
    """Return the indices of the largest absolute errors, largest first."""
    return pd.Series(np.abs(errors)).nlargest(WORST_ROW_COUNT).index.to_numpy()


def format_error_rows(rows: pd.DataFrame, target: str, errors: np.ndarray) -> list[list[str]]:
    """Return a header, then each row's number, target, error and first columns as strings."""
    other_columns = [name for name in rows if name != target and not name.startswith("#")]
    table = rows[[ROW_ID, target, *other_columns[:MAX_WORST_ROW_COLUMNS]]].copy()
    table.insert(2, "#error", errors)
    return [list(table.columns), *table.map(_format_value).to_numpy().tolist()]


def _format_value(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)
