"""Refinement of the schema with what only a full pass over the table shows."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tabfit.core.categories import normalize_text
from tabfit.core.errors import TabfitError
from tabfit.core.schema import Schema
from tabfit.ingest.number_sample import NumberSample
from tabfit.ingest.source_table import SourceTable
from tabfit.ingest.table_parser import ParseFailures
from tabfit.ingest.values.dates import convert_numbers_to_dates
from tabfit.ingest.values.numbers import parse_quantities
from tabfit.project.inference.diagnostics import describe_column
from tabfit.project.inference.split_choice import SplitChoice
from tabfit.project.inference.structure import TableStructure
from tabfit.project.inference.table_summary import TableSummary

# Free text
WORD_PATTERN = r"[^\W\d]{2}|[^\x00-\x7f]"  # two consecutive letters, or a non-ASCII character
WORD_DELIMITER_PATTERN = r"[ ,;|/]+"
TEXT_SAMPLE_SIZE = 1000
LOW_CARDINALITY = 10
HIGH_CARDINALITY = 32
MIN_WORD_FRACTION = 0.5
MIN_MEAN_WORD_COUNT = 1.5

# Dates of the form YYYYMMDD. About 4% of the integers in this range are valid dates.
MIN_INTEGER_DATE = 17_000_101
MAX_INTEGER_DATE = 21_001_231
MIN_DISTINCT_DATE_COUNT = 5

# Unparsable values
DATE_LIKE_PATTERN = r"\d+\D\d+\D\d"
MAX_INVALID_FRACTION = 0.1  # of a column's values
MAX_OTHER_FORMAT_FRACTION = 1 / 3  # of its distinct unparsable values
# One or two are more likely a missing-value token or a typo, which the user should see.
MIN_DISTINCT_INVALID_COUNT = 3


def refine_roles(
    schema: Schema,
    structure: TableStructure,
    split: SplitChoice,
    summary: TableSummary,
    user_assigned_names: set[str],
    nested_names: list[str],
) -> dict[str, str]:
    """Update the roles in `schema`, and return the reason for each column's role.

    Ids, indexes and the columns of lists in `nested_names` become ignored. Unless they are in
    `user_assigned_names`, numeric codes become categories and free-text categories become text.
    """
    exclusions = _select_exclusions(schema, structure, split.group_column, nested_names)
    reasons = {}
    for column in schema.columns:
        name = column.name
        is_user_assigned = name in user_assigned_names
        if name in exclusions and column.role != "ignored":
            column.ignored_type = column.value_type  # first, because value_type depends on role
            column.role = "ignored"
        elif not is_user_assigned:
            if column.role == "number" and name in [*structure.code_columns, *split.code_columns]:
                column.role = "category"
            elif (
                column.role == "category"
                and name not in split.series
                and _is_free_text(summary.head[name])
            ):
                column.role = "text"

        if column.role == "ignored" and (is_user_assigned or name == schema.id):
            reasons[name] = "as requested"
        else:
            reasons[name] = exclusions.get(name) or describe_column(column, summary)
    return reasons


def find_integer_dates(source: SourceTable, user_assigned_names: set[str]) -> list[str]:
    """Return the numeric features whose first values are all dates of the form YYYYMMDD."""
    names = []
    for column in source.schema.features:
        if column.role != "number" or column.source_column or column.name in user_assigned_names:
            continue
        magnitude = column.typical_magnitude or 0
        if not MIN_INTEGER_DATE * 0.9 <= magnitude <= MAX_INTEGER_DATE or column.format.unit:
            continue
        sample = source.type_inferences[column.name].sample
        values = np.unique(NumberSample(sample, column.format.decimal).unitless_values)
        is_in_range = (values >= MIN_INTEGER_DATE) & (values <= MAX_INTEGER_DATE)
        is_date = is_in_range & (values % 1 == 0) & convert_numbers_to_dates(values).valid_mask
        if len(values) >= MIN_DISTINCT_DATE_COUNT and is_date.all():
            names.append(column.name)
    return names


def set_row_identity(schema: Schema, structure: TableStructure, nested_names: list[str]) -> None:
    """Set `schema.id`, unless the user did, and the content columns in `schema.identity`."""
    schema.id = schema.id or next(iter(structure.key_columns), None)
    excluded_names = {schema.id, *structure.key_columns, *structure.index_columns, *nested_names}
    schema.identity = [
        column.name
        for column in schema.columns
        if column.name not in excluded_names and not column.source_column
    ]


def should_coerce_errors(failures: ParseFailures, row_count: int) -> bool:
    """Return whether a column's unparsable values can be treated as missing.

    They must be rare and varied. A number or date in another format or unit is valid data, and
    must not become a missing value silently.
    """
    strings = normalize_text(pa.array(list(failures.value_counts)))
    if failures.column.role == "date":
        is_other_format = strings.to_pandas().str.match(DATE_LIKE_PATTERN).to_numpy()
    else:
        is_other_format = (
            parse_quantities(strings, "point").valid_mask
            | parse_quantities(strings, "comma").valid_mask
        )
    return (
        failures.count <= max(MAX_INVALID_FRACTION * row_count, MIN_DISTINCT_INVALID_COUNT)
        and (~is_other_format).sum() >= MIN_DISTINCT_INVALID_COUNT
        and is_other_format.mean() < MAX_OTHER_FORMAT_FRACTION
    )


def _select_exclusions(
    schema: Schema, structure: TableStructure, group_column: str | None, nested_names: list[str]
) -> dict[str, str]:
    """Return the columns to exclude from the features, each with its reason.

    If no feature would remain, the first index column, such as n = 1, 2, 3, stays a feature and
    is removed from `structure`.
    """
    exclusions = structure.id_columns | structure.index_columns
    exclusions |= dict.fromkeys(nested_names, "its values are lists")
    if group_column:
        exclusions[group_column] = "the group: the split keeps its rows together"

    feature_names = [column.name for column in schema.features]
    if all(name in exclusions for name in feature_names):
        index_names = [name for name in feature_names if name in structure.index_columns]
        if not index_names:
            raise TabfitError(f"only ids are left to predict {schema.target!r} from")
        del exclusions[index_names[0]]
        del structure.index_columns[index_names[0]]
    return exclusions


def _is_free_text(strings: pd.Series) -> bool:
    """Return whether `strings` are better encoded by their tokens than as categories.

    That is so if they rarely repeat, or if there are many distinct ones of several words.
    """
    values = strings.dropna()
    distinct_values = values.drop_duplicates()
    cardinality = len(distinct_values)
    if cardinality <= LOW_CARDINALITY:
        return False
    sample = distinct_values.iloc[:TEXT_SAMPLE_SIZE]
    if sample.str.contains(WORD_PATTERN).mean() < MIN_WORD_FRACTION:
        return False
    mean_word_count = (sample.str.count(WORD_DELIMITER_PATTERN) + 1).mean()
    is_mostly_distinct = cardinality > len(values) / 2
    return is_mostly_distinct or (
        cardinality > HIGH_CARDINALITY and mean_word_count >= MIN_MEAN_WORD_COUNT
    )
