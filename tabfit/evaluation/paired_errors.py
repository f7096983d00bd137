"""Paired errors of two revisions, on the rows that both held out.

Both revisions are scored against the new revision's targets and weights, so that a corrected target
favors neither. `row_id_map` maps new row IDs to old ones; None means that the IDs are equal.
"""

import numpy as np
import pandas as pd

from tabfit.core.schema import ROW_ID, SAMPLE_WEIGHT
from tabfit.models.training_record import FOLD_COLUMN, Y_TRUE_COLUMN


def compute_paired_fold_maes(
    old: pd.DataFrame,
    new: pd.DataFrame,
    row_id_map: pd.Series | None,
    old_model: str,
    new_model: str,
) -> pd.DataFrame:
    """Return the MAE in columns "before" and "after", for each new fold that has shared rows."""
    errors = _compute_paired_errors(old, new, row_id_map, old_model, new_model)
    sums = errors.groupby(new[FOLD_COLUMN]).sum()
    return sums[["before", "after"]].div(sums[SAMPLE_WEIGHT], axis=0)


def compute_test_mae_change(
    old: pd.DataFrame,
    new: pd.DataFrame,
    row_id_map: pd.Series | None,
    old_model: str,
    new_model: str,
) -> float | None:
    """Return the new MAE minus the old on the shared test rows, or None if there are none."""
    sums = _compute_paired_errors(old, new, row_id_map, old_model, new_model).sum()
    return (
        float((sums["after"] - sums["before"]) / sums[SAMPLE_WEIGHT])
        if sums[SAMPLE_WEIGHT]
        else None
    )


def _compute_paired_errors(
    old: pd.DataFrame,
    new: pd.DataFrame,
    row_id_map: pd.Series | None,
    old_model: str,
    new_model: str,
) -> pd.DataFrame:
    """Return each shared row's weight and its weighted absolute error in both revisions.

    A row is held out once per cross-validation repeat, so rows are paired by (row ID, repeat).
    """
    old_row_ids = (
        new[ROW_ID] if row_id_map is None else row_id_map.reindex(new[ROW_ID], fill_value=-1)
    )
    old_repeats, new_repeats = (rows.groupby(ROW_ID).cumcount().to_numpy() for rows in (old, new))
    repeat_count = old_repeats.max() + 1
    old_keys = old[ROW_ID] * repeat_count + old_repeats
    new_keys = np.asarray(old_row_ids) * repeat_count + new_repeats % repeat_count
    old_indices = pd.Index(old_keys).get_indexer(new_keys)
    is_shared = old_indices >= 0
    shared_rows = new[is_shared]
    old_predictions = old[old_model].to_numpy()[old_indices[is_shared]]
    sample_weight = shared_rows.get(SAMPLE_WEIGHT, 1.0)
    return pd.DataFrame(
        {
            "before": (old_predictions - shared_rows[Y_TRUE_COLUMN]).abs() * sample_weight,
            "after": (shared_rows[new_model] - shared_rows[Y_TRUE_COLUMN]).abs() * sample_weight,
            SAMPLE_WEIGHT: sample_weight,
        }
    )
