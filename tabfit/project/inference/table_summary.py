"""Summary of a table for config inference, computed in one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabfit.core.hashing import hash_rows
from tabfit.core.schema import Column
from tabfit.ingest.limits import CELLS_PER_CHUNK
from tabfit.ingest.source_table import SourceTable


@dataclass
class TableSummary:
    """The parts of a table that config inference needs, so that the rest is not kept in memory."""

    row_count: int
    head: pd.DataFrame  # the first chunks, with all columns
    full_columns: dict[str, pd.Series]  # all rows of selected columns; strings are hashed
    minimums: dict[str, Any]  # of each numeric or date column, over all rows
    maximums: dict[str, Any]


def summarize_table(
    table: SourceTable, needs_all_rows: Callable[[Column, pd.Series], bool]
) -> TableSummary:
    """Read every chunk of `table`, collecting parse errors instead of raising them.

    `needs_all_rows` receives a column and its values in the first chunk, and selects the columns
    of `TableSummary.full_columns`.
    """
    columns = table.schema.columns
    ordered_names = [column.name for column in columns if column.value_type in ("number", "date")]
    row_count = 0
    head_chunks = []
    chunk_ranges = []
    column_chunks: dict[str, list[pd.Series]] = {}
    for _, rows in table.iter_chunks(collect_errors=True):
        if not row_count:
            column_chunks = {
                column.name: [] for column in columns if needs_all_rows(column, rows[column.name])
            }
        if row_count * len(columns) < CELLS_PER_CHUNK // 2:
            head_chunks.append(rows)
        for name, chunks in column_chunks.items():
            chunks.append(rows[name] if name in ordered_names else _hash_strings(rows[name]))
        chunk_ranges.append({name: _compute_range(rows[name].to_numpy()) for name in ordered_names})
        row_count += len(rows)

    ranges = {
        name: _compute_range(np.concatenate([chunk_range[name] for chunk_range in chunk_ranges]))
        for name in ordered_names
    }
    return TableSummary(
        row_count=row_count,
        head=pd.concat(head_chunks),
        full_columns={name: pd.concat(chunks) for name, chunks in column_chunks.items()},
        minimums={name: minimum for name, (minimum, _) in ranges.items()},
        maximums={name: maximum for name, (_, maximum) in ranges.items()},
    )


def _compute_range(values: np.ndarray) -> np.ndarray:
    """Return [minimum, maximum], ignoring missing values."""
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


def _hash_strings(values: pd.Series) -> pd.Series:
    """Replace each string with its 64-bit hash. Missing values stay missing."""
    return pd.Series(hash_rows(values.to_frame()), values.index, "UInt64").mask(values.isna())
