"""The column descriptions and diagnostic messages that `tabfit new` prints about a table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.core.errors import format_names
from tabfit.core.schema import Column
from tabfit.ingest.source_table import SourceTable
from tabfit.project.inference.table_summary import TableSummary

ENCODING_SAMPLE_SIZE = 1000  # rows that are searched for non-ASCII examples

MIN_DISTINCT_COUNT = 8  # to test a column for outliers
TAIL_DIVISOR = 50  # each tail is 1/50 of the distinct values
OUTLIER_RANGE_FACTOR = 10  # an outlier's distance, in ranges of the values between the tails
MAX_SENTINEL_VALUE = -9
MIN_SENTINEL_COUNT = 3
SENTINEL_RATIO = 8  # every other value is greater than the sentinel divided by this


def describe_column(column: Column, summary: TableSummary) -> str:
    """Describe the range or cardinality of `column`, and its fraction of missing values."""
    name = column.name
    values = summary.head[name]
    if column.value_type in ("category", "text"):
        distinct_count = len(column.categories or []) or values.nunique()
        noun = "categories" if column.role == "category" else "distinct strings"
        description = f"{distinct_count:,} {noun}"
    elif pd.isna(summary.minimums[name]):
        return "empty"
    elif column.value_type == "date":
        first_date = pd.Timestamp(summary.minimums[name])
        last_date = pd.Timestamp(summary.maximums[name])
        description = f"dates from {first_date:%Y-%m-%d} to {last_date:%Y-%m-%d}"
    else:
        description = f"numbers from {summary.minimums[name]:g} to {summary.maximums[name]:g}"
        if column.unit:
            description += f" {column.unit}"
        if column.format.clock:
            description += f", read from times or durations as {column.format.clock}"
    if values.hasnans:
        description += f"; {values.isna().mean():.1%} missing"
    return description


def diagnose_table(source: SourceTable, summary: TableSummary) -> Iterator[str]:
    """Yield messages about the file, then about each column in use, then about outliers."""
    yield from _diagnose_file(source, summary)
    for column in source.schema.columns:
        if column.role != "ignored":
            yield from _diagnose_column(column, source, summary)
    yield from _diagnose_outliers(source.schema.columns, summary)


def _diagnose_file(source: SourceTable, summary: TableSummary) -> Iterator[str]:
    """Report the inferred header and encoding, and the rows that were dropped as totals."""
    raw_table = source.parser.raw_table
    if not raw_table.has_header:
        yield "The table has no header, so its columns are c1, c2 and so on."
    if raw_table.header_rows == 2:
        yield "The header has two rows, which are joined; --header-rows 1 takes one."
    if raw_table.encoding:
        values = summary.head.select_dtypes("str").iloc[:ENCODING_SAMPLE_SIZE].stack().dropna()
        strings = dict.fromkeys([*raw_table.column_names, *values])
        non_ascii_strings = [string for string in strings if not string.isascii()]
        example = (
            f", which gives {format_names(non_ascii_strings[:3])}" if non_ascii_strings else ""
        )
        yield (
            f"The text is read as {raw_table.encoding}{example}; if that is wrong, pass --encoding."
        )
    yield from source.describe_dropped_rows()


def _diagnose_column(column: Column, source: SourceTable, summary: TableSummary) -> Iterator[str]:
    """Report how the values of `column` were coerced, moved or merged."""
    name = column.name
    failures = source.parser.parse_failures.get(name)
    if column.coerce_errors and failures:
        yield (
            f"In {name!r}, {failures.count:,} values such as "
            f"{format_names(failures.value_counts, 3)} are not {column.value_type}s, "
            "and are treated as missing (data.lenient)."
        )
    if column.source_column:
        yield (
            f"{column.source_column!r} has values in the unit {column.unit!r}, "
            f"which are moved to the column {name!r}."
        )
    if name in source.parser.category_parsers:
        if column.role == "category":
            yield from _diagnose_categories(column, source)
    elif column.value_type == "number" and column.role == "target":
        yield from _diagnose_target(column, source, summary)


def _diagnose_categories(column: Column, source: SourceTable) -> Iterator[str]:
    """Report categories that were merged, and a pair that may be a typo."""
    name = column.name
    if case_variants := source.parser.category_parsers[name].case_variants:
        category, variants = next(iter(case_variants.items()))
        yield (
            f"In {name!r}, categories that differ in letter case are merged, such as "
            f"{format_names([category, *sorted(variants)], 4)}; "
            "--case-sensitive keeps them distinct."
        )
    if near_duplicates := _find_near_duplicates(column.categories or []):
        yield (
            f"In {name!r}, {format_names(near_duplicates)} are two categories; "
            "if that is a typo, correct it."
        )
    if len(column.na_categories) > 1:
        yield (
            f"In {name!r}, {format_names(column.na_categories)} are one category, "
            "as they are in pandas."
        )


def _find_near_duplicates(categories: list[str]) -> list[str]:
    """Return the first two categories that differ only in trailing punctuation, or [].

    They are not merged, because the punctuation may mark an abbreviation instead of a typo.
    """
    first_by_stem: dict[str, str] = {}
    for category in categories:
        first = first_by_stem.setdefault(category.rstrip(".,;:"), category)
        if first != category:
            return [first, category]
    return []


def _diagnose_target(column: Column, source: SourceTable, summary: TableSummary) -> Iterator[str]:
    """Report a binary target, and censored target values."""
    name = column.name
    if len(np.unique(summary.head[name].dropna().to_numpy())) == 2:
        yield (
            f"The target {name!r} has only two values. tabfit does regression and does not "
            "classify: it predicts their mean, which may lie outside the two."
        )
    if source.type_inferences[column.source_column or name].sample.has_censored_values:
        yield (
            f"In {name!r}, a censored value below a limit is read as half of the limit, "
            "and one above a limit as the limit."
        )


def _diagnose_outliers(columns: list[Column], summary: TableSummary) -> Iterator[str]:
    """Report each outlier once, with the columns that contain it."""
    names_by_outlier: dict[float, list[str]] = {}
    numeric_names = [column.name for column in columns if column.role in ("number", "target")]
    for name in numeric_names:
        values = summary.head[name].dropna().to_numpy()
        for outlier in _find_outliers(values, summary.minimums[name], summary.maximums[name]):
            names_by_outlier.setdefault(outlier, []).append(name)
    for outlier, names in names_by_outlier.items():
        yield (
            f"The value {outlier:,.12g} in {format_names(names, 4)} is an outlier. "
            f"If it means a missing value, pass --missing={outlier:.12g} (data.missing)."
        )


def _find_outliers(values: np.ndarray, minimum: float, maximum: float) -> list[float]:
    """Return the extremes that are far from the other values, or are a sentinel such as -200.

    `values` are a column's first rows; `minimum` and `maximum` are taken over all its rows.
    """
    distinct_values = np.unique(np.append(values, [minimum, maximum]))
    if len(distinct_values) < MIN_DISTINCT_COUNT:
        return []
    tail_size = len(distinct_values) // TAIL_DIVISOR + 1
    spacings = np.diff(distinct_values)
    max_spacing = OUTLIER_RANGE_FACTOR * np.ptp(distinct_values[tail_size:-tail_size])
    is_sentinel = (
        minimum <= MAX_SENTINEL_VALUE
        and minimum % 1 == 0
        and (values == minimum).sum() >= MIN_SENTINEL_COUNT
        and distinct_values[1] > minimum / SENTINEL_RATIO
    )
    outliers = []
    if spacings[:tail_size].max() > max_spacing or is_sentinel:
        outliers.append(minimum)
    if spacings[-tail_size:].max() > max_spacing:
        outliers.append(maximum)
    return outliers
