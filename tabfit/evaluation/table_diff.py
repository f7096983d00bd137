"""Row and column differences between two versions of a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabfit.core.errors import format_names
from tabfit.core.hashing import hash_rows
from tabfit.core.parquet import TableLike
from tabfit.core.schema import ROW_HASH, ROW_ID, ROW_IDENTITY
from tabfit.evaluation.drift import Drift, detect_drift
from tabfit.prepare.keys import make_keys_unique
from tabfit.prepare.profile import ColumnDistribution
from tabfit.prepare.sampling import select_sample_indices

INTERNAL_COLUMNS = (ROW_ID, ROW_IDENTITY, ROW_HASH)
MAX_PROFILED_ROWS = 200_000
MAX_DESCRIBED_DRIFTS = 8
MIN_ID_COLUMN_ROWS = 21  # fewer values are often unique by chance


@dataclass
class TableDiff:
    """The difference between two tables. `row_id_map` maps new row IDs to old ones."""

    row_id_map: pd.Series
    added_row_count: int
    removed_row_count: int
    changed_row_count: int
    added_columns: list[str]
    removed_columns: list[str]
    drifts: list[Drift]

    def format_lines(self) -> list[str]:
        """Summarize the row counts, the column changes and the drift, one line each."""
        unchanged_count = len(self.row_id_map) - self.changed_row_count
        lines = [
            f"Rows: {self.added_row_count:,} added, {self.removed_row_count:,} removed, "
            f"{self.changed_row_count:,} changed, {unchanged_count:,} unchanged."
        ]
        if self.added_columns:
            lines.append(f"Columns added: {format_names(self.added_columns)}.")
        if self.removed_columns:
            lines.append(f"Columns removed: {format_names(self.removed_columns)}.")
        lines += [f"Drifted: {drift}" for drift in self.drifts[:MAX_DESCRIBED_DRIFTS]]
        if other_columns := [drift.column for drift in self.drifts[MAX_DESCRIBED_DRIFTS:]]:
            lines.append(f"Drifted less: {format_names(other_columns)}.")
        return lines


def diff_tables(old: TableLike, new: TableLike) -> TableDiff:
    """Match the rows of `new` to those of `old`, count the differences and test for drift."""
    common_columns = [name for name in new if name in old and name not in INTERNAL_COLUMNS]
    old_indices = _match_rows(old, new, common_columns)
    is_matched = old_indices >= 0
    matched_indices = old_indices[is_matched]
    is_changed = np.zeros(len(old_indices), bool)
    for name in common_columns:
        is_changed[is_matched] |= (
            _hash_column(new, name)[is_matched] != _hash_column(old, name)[matched_indices]
        )
    is_removed = np.ones(len(old[ROW_ID]), bool)
    is_removed[matched_indices] = False

    # Unchanged rows would dilute a distribution shift, so they are tested only if no row is new.
    is_new = is_changed | ~is_matched
    tested_mask = is_new if is_new.any() else is_matched
    tested_columns = common_columns if is_new.any() or is_removed.any() else []
    profiles = (_profile_column(name, old[name], new[name][tested_mask]) for name in tested_columns)
    return TableDiff(
        row_id_map=pd.Series(
            old[ROW_ID].to_numpy()[matched_indices], new[ROW_ID].to_numpy()[is_matched]
        ),
        added_row_count=int((~is_matched).sum()),
        removed_row_count=int(is_removed.sum()),
        changed_row_count=int(is_changed.sum()),
        added_columns=[name for name in new if name not in old and name not in INTERNAL_COLUMNS],
        removed_columns=[name for name in old if name not in new and name not in INTERNAL_COLUMNS],
        drifts=detect_drift(profile for profile in profiles if profile),
    )


def _match_rows(old: TableLike, new: TableLike, common_columns: list[str]) -> np.ndarray:
    """Return each new row's index in `old`, or -1.

    Rows are matched by their identity column or, if that matches none, by `common_columns`.
    """
    old_indices = np.full(len(new[ROW_ID]), -1)
    if ROW_IDENTITY in old and ROW_IDENTITY in new:
        old_indices = _match_keys(old[ROW_IDENTITY].to_numpy(), new[ROW_IDENTITY].to_numpy())
    if common_columns and (old_indices < 0).all():
        old_keys, new_keys = (
            np.asarray(sum(_hash_column(table, name) for name in common_columns))
            for table in (old, new)
        )
        old_indices = _match_keys(old_keys, new_keys)
    return old_indices


def _match_keys(old_keys: np.ndarray, new_keys: np.ndarray) -> np.ndarray:
    return pd.Index(make_keys_unique(old_keys)).get_indexer(make_keys_unique(new_keys))


def _hash_column(table: TableLike, name: str) -> np.ndarray:
    return hash_rows(table[name].to_frame(name))


def _profile_column(
    name: str, old: pd.Series, new: pd.Series
) -> tuple[str, ColumnDistribution, ColumnDistribution] | None:
    """Return `name` with its old and new distributions, or None if they are not comparable.

    Dates and IDs are excluded, because new rows always have new values there.
    """
    old, new = (
        values.iloc[select_sample_indices(len(values), MAX_PROFILED_ROWS)] for values in (old, new)
    )
    if _is_id_column(old) or old.dtype.kind == "M" or old.dtype != new.dtype:
        return None
    if old.dtype.kind != "f":
        old = old.str.lower()
        new = new.str.lower()
    reference = ColumnDistribution.from_values(old)
    return name, reference, ColumnDistribution.from_values(new, reference=reference)


def _is_id_column(values: pd.Series) -> bool:
    """Return whether `values` are unique strings, or unique integers that are sorted or dense."""
    if len(values) < MIN_ID_COLUMN_ROWS or not values.is_unique:
        return False
    if values.dtype.kind != "f":
        return True
    if (values % 1).any():
        return False
    return values.is_monotonic_increasing or np.ptp(values) < 2 * len(values)
