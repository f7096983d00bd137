"""The clean stage."""

from collections import Counter
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.errors import TabfitError
from tabfit.core.large_files import link_or_copy
from tabfit.core.params import load
from tabfit.core.parquet import parquet_writer, read_tables
from tabfit.core.paths import PATHS
from tabfit.core.schema import Schema
from tabfit.prepare.cleaning import CleaningSummary, CleanParams

MAX_NAMED_COLUMNS = 5  # in an error message


def clean_table(max_dropped_fraction: float, max_listed_columns: int) -> CleaningSummary:
    """Count missing values, and drop the rows without a target or with a weight of 0.

    With `clean.missing: drop`, rows with a missing feature are dropped too, and the stage fails if
    those exceed `max_dropped_fraction`. With `impute` they stay, and normalize fills them.
    """
    params = load("clean", CleanParams)
    schema = Schema.read(PATHS.schema)
    columns = [schema.target, *(column.name for column in schema.features)]
    required_columns = columns if params.missing == "drop" else [schema.target]

    missing_counts = Counter(dict.fromkeys(columns, 0))
    masks = []
    row_count = 0
    usable_count = 0
    target_extremes: set[float] = set()
    for rows in read_tables(PATHS.raw_table):
        masks.append(_find_usable_rows(rows, required_columns, schema.weight))
        missing_counts.update({name: rows[name].null_count for name in columns})
        targets = rows[schema.target].filter(masks[-1])
        row_count += len(rows)
        usable_count += len(targets)
        target_extremes |= set(pc.min_max(targets).as_py().values()) - {None}

    summary = CleaningSummary(
        rows_read=row_count, rows_dropped=row_count - usable_count, missing_counts=+missing_counts
    )
    if params.missing == "drop":
        _check_dropped_fraction(summary, schema.target, max_dropped_fraction)
    _check_target_varies(schema.target, target_extremes)

    if usable_count == row_count:
        link_or_copy(PATHS.raw_table, PATHS.clean_table)
    else:
        with parquet_writer(PATHS.clean_table) as append:
            for rows, mask in zip(read_tables(PATHS.raw_table), masks, strict=True):
                append(rows.filter(mask))
    summary.write(PATHS.cleaning_summary)

    print("Missing values per column:")
    name_width = max(map(len, columns))
    for name in columns if len(columns) <= max_listed_columns else summary.missing_counts:
        print(f"{name:{name_width}}  {missing_counts[name]:,}")
    print(
        f"Dropped {summary.rows_dropped:,} of {row_count:,} rows, "
        f"{missing_counts[schema.target]:,} for a missing target"
    )
    return summary


def _find_usable_rows(
    rows: pa.Table, required_columns: list[str], weight_column: str | None
) -> pa.ChunkedArray:
    """Return a mask of the rows that have every required value and a positive weight."""
    masks = [rows[name].is_valid() for name in required_columns]
    if weight_column:
        masks.append(pc.greater(rows[weight_column], 0))
    return reduce(pc.and_, masks)


def _check_dropped_fraction(summary: CleaningSummary, target: str, max_fraction: float) -> None:
    missing_counts = Counter(summary.missing_counts)
    missing_target_count = missing_counts.pop(target, 0)
    labelled_count = summary.rows_read - missing_target_count
    dropped_count = summary.rows_dropped - missing_target_count
    if missing_counts and dropped_count > max_fraction * labelled_count:
        columns = ", ".join(
            f"{name!r} ({count:,})" for name, count in missing_counts.most_common(MAX_NAMED_COLUMNS)
        )
        raise TabfitError(
            f"clean.missing: drop would lose {dropped_count:,} of {labelled_count:,} rows to "
            f"missing values in {columns}; list such columns under data.ignore, or use impute"
        )


def _check_target_varies(target: str, extremes: set[float]) -> None:
    if len(extremes) < 2:
        problem = f"is constant at {min(extremes):g}" if extremes else "has no values"
        raise TabfitError(f"the target {target!r} {problem}, so there is nothing to predict")
