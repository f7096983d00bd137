"""Detection of the time that orders the rows, and of the columns that identify a panel's series."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from tabfit.core.hashing import hash_rows
from tabfit.core.schema import DATE_PARTS, Column
from tabfit.prepare.times import compose_times
from tabfit.project.inference.column_names import (
    get_date_part,
    has_time_word,
    is_birth_date_name,
    is_time_name,
)
from tabfit.project.inference.table_summary import TableSummary

MIN_DISTINCT_TIME_COUNT = 10
MAX_UNSORTED_FRACTION = 0.02
INTERVAL_TOLERANCE = 0.11  # relative to the median interval; months have 28 to 31 days
MIN_REGULAR_FRACTION = 0.75
MIN_BALANCED_FRACTION = 0.8
# Series
MAX_SERIES_ROW_COUNT = 50_000
MAX_SERIES_CANDIDATE_COUNT = 10
MAX_SERIES_COLUMN_COUNT = 3
MIN_ROWS_PER_TIME = 1.5
MIN_SERIES_LENGTH = 4
MAX_REPEATED_FRACTION = 0.01  # of the (series, time) pairs
MIN_FILLED_FRACTION = 0.4  # of the grid of series and times


@dataclass
class TimeAxis:
    """One time column or the parts of a date, and the series that are observed at those times."""

    columns: list[str]
    times: pd.Series
    series: list[str]
    reason: str

    @property
    def is_calendar(self) -> bool:
        """Whether the times are dates or years, and not the time since each series began."""
        return self.times.dtype.kind == "M" or get_date_part(self.columns[0]) == "year"


def is_temporal(column: Column) -> bool:
    """Return whether `column` contains dates, or numbers under a name such as `week`."""
    if column.value_type == "number":
        return is_time_name(column.name) or bool(get_date_part(column.name))
    return column.value_type == "date"


def list_time_candidates(columns: list[Column], summary: TableSummary) -> list[list[str]]:
    """List the columns that may give the time: dates, then the parts of a date, then numbers."""
    temporal = [
        column
        for column in columns
        if column.name in summary.full_columns
        and is_temporal(column)
        and not is_birth_date_name(column.name)
    ]
    temporal.sort(key=lambda column: -summary.full_columns[column.name].nunique())
    names_by_part = {
        get_date_part(column.name): column.name
        for column in reversed(columns)
        if column.role not in ("target", "weight")
    }
    parts: list[str] = []
    for part in DATE_PARTS:
        if part not in names_by_part:
            break
        parts.append(names_by_part[part])
    return [
        *([column.name] for column in temporal if column.value_type == "date"),
        *(parts[:count] for count in range(len(parts), 1, -1)),
        *([column.name] for column in temporal if column.value_type != "date"),
    ]


def find_time_axis(
    candidates: list[list[str]], summary: TableSummary, series_candidates: list[str]
) -> TimeAxis | None:
    """Return the first of `candidates` by which the rows are sorted, or form a grid or a panel."""
    for names in candidates:
        axis = build_time_axis(names, summary, series_candidates)
        if axis.reason:
            return axis
    return None


def build_time_axis(
    names: list[str], summary: TableSummary, series_candidates: list[str]
) -> TimeAxis:
    """Describe the time in `names`. Its `reason` is empty if nothing shows that it orders rows."""
    has_all_rows = len(names) == 1 and names[0] in summary.full_columns
    times = compose_times(
        [summary.full_columns[name] if has_all_rows else summary.head[name] for name in names]
    )
    axis = TimeAxis(names, times, [], "")
    if times.dtype.kind not in "fM" or times.isna().any():
        return axis
    unique_times, row_counts = np.unique(times.to_numpy(), return_counts=True)
    rows = summary.head.iloc[:MAX_SERIES_ROW_COUNT]
    axis.series = _find_series_columns(
        rows[[name for name in series_candidates if name not in names]], times.iloc[: len(rows)]
    )
    if len(unique_times) < MIN_DISTINCT_TIME_COUNT:
        return axis

    steps = np.diff(times.to_numpy()).astype(float)
    unsorted_count = min((steps < 0).sum(), (steps > 0).sum())
    is_sorted = unsorted_count <= MAX_UNSORTED_FRACTION * np.count_nonzero(steps)
    intervals = np.diff(unique_times).astype(float)
    regular_fraction = np.isclose(intervals, np.median(intervals), rtol=INTERVAL_TOLERANCE).mean()
    balanced_fraction = (row_counts == np.median(row_counts)).mean()
    is_grid = (
        regular_fraction >= MIN_REGULAR_FRACTION and balanced_fraction >= MIN_BALANCED_FRACTION
    )
    # Other numbers need more evidence: hours and months are cyclic, and a time may be a duration.
    if axis.series and (axis.is_calendar or is_grid):
        axis.reason = "each series has at most one row per time"
    elif is_sorted and (axis.is_calendar or is_grid):
        axis.reason = "the rows are sorted by it"
    elif is_grid and axis.is_calendar:
        axis.reason = "the times are evenly spaced, with equally many rows each"
    return axis


def _find_series_columns(rows: pd.DataFrame, times: pd.Series) -> list[str]:
    """Return the fewest columns that, together with the time, identify a row of a dense panel."""
    time_codes, unique_times = pd.factorize(times)
    if len(rows) < MIN_ROWS_PER_TIME * len(unique_times):
        return []
    hashes = {}
    for name, values in rows.items():
        is_label = values.dtype.kind != "f" or not (values.dropna().to_numpy() % 1).any()
        is_candidate = is_label and not has_time_word(str(name))
        if is_candidate and 1 < values.nunique() <= len(rows) / MIN_SERIES_LENGTH:
            hashes[str(name)] = hash_rows(values.to_frame())
        if len(hashes) == MAX_SERIES_CANDIDATE_COUNT:
            break

    for column_count in range(1, MAX_SERIES_COLUMN_COUNT + 1):
        series_counts = {}
        for names in combinations(hashes, column_count):
            series_codes, series = pd.factorize(np.sum([hashes[name] for name in names], axis=0))
            cell_count = len(series) * len(unique_times)
            if MIN_FILLED_FRACTION * cell_count <= len(rows) <= 1.1 * cell_count:
                filled_count = len(pd.unique(series_codes * len(unique_times) + time_codes))
                if filled_count >= (1 - MAX_REPEATED_FRACTION) * len(rows):
                    series_counts[names] = len(series)
        if series_counts:
            return list(min(series_counts, key=series_counts.__getitem__))
    return []
