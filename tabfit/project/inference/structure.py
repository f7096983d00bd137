"""Detection of id and index columns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabfit.core.schema import Column
from tabfit.ingest.identity import FLOAT64_INTEGER_LIMIT
from tabfit.project.inference.column_names import (
    is_id_name,
    is_index_name,
    is_quantity_name,
    is_subject_name,
)
from tabfit.project.inference.table_summary import TableSummary
from tabfit.project.inference.time_axis import is_temporal

MIN_GROUP_COUNT = 8  # with fewer, the values are categories that new rows will share

# Ids
UUID_PATTERN = r"(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f-]{20,}"
TOKEN_PATTERN = r"\S*[\d@]\S*"  # one word with a digit or an @, so not a name or a description
UUID_SAMPLE_SIZE = 100
TOKEN_SAMPLE_SIZE = 1000
MIN_TOKEN_FRACTION = 0.9
MIN_DISTINCT_FRACTION = 0.95
SMALL_SAMPLE_SIZE = 10  # up to this many values can be distinct by chance


@dataclass
class TableStructure:
    """The columns that identify rows or entities.

    `id_columns` and `index_columns` map a name to the reason for excluding it from the features.
    """

    id_columns: dict[str, str] = field(default_factory=dict)
    index_columns: dict[str, str] = field(default_factory=dict)
    key_columns: list[str] = field(default_factory=list)  # ids that are unique and never missing
    repeated_ids: list[str] = field(default_factory=list)  # they may be groups
    code_columns: list[str] = field(default_factory=list)  # ids with too few values for groups


def is_structure_candidate(column: Column, first_values: pd.Series) -> bool:
    """Return whether the name and `first_values` suggest an id, an index or a time."""
    if column.role in ("target", "weight") or column.source_column:
        return False
    if is_temporal(column) or column.role == "ignored":
        return True
    values = first_values.dropna()
    has_id_name = is_id_name(column.name) or is_subject_name(column.name)
    if column.value_type == "number":
        is_integer = not (values % 1).any() and not column.format.unit
        return is_integer and (has_id_name or _is_consecutive(values))
    return has_id_name or _are_id_tokens(values)


def infer_structure(
    columns: list[Column], summary: TableSummary, user_assigned_names: set[str]
) -> TableStructure:
    """Classify the columns in `summary.full_columns`.

    The columns in `user_assigned_names` keep the role that the user gave them.
    """
    structure = TableStructure()
    candidates = [column for column in columns if column.name in summary.full_columns]
    for column in candidates:
        is_user_assigned = column.name in user_assigned_names
        if is_temporal(column) or (is_user_assigned and column.role != "ignored"):
            continue
        _classify_column(column, summary, is_user_assigned, structure)

    return structure


def _classify_column(
    column: Column,
    summary: TableSummary,
    is_user_assigned: bool,
    structure: TableStructure,
) -> None:
    """Add `column` to `structure` if it is an id or an index."""
    name = column.name
    all_values = summary.full_columns[name]
    values = all_values.dropna()
    distinct_count = values.nunique()
    is_numeric = column.value_type == "number"
    is_unique = distinct_count == len(values) > 2
    is_consecutive = is_numeric and _is_consecutive(values)
    has_id_name = is_id_name(name) or is_subject_name(name)
    is_unnamed = column.role == "ignored" and not is_user_assigned
    is_r_row_names = is_consecutive and name == "X"  # R's name for the unnamed first column

    if is_unnamed or is_r_row_names or (is_unique and is_index_name(name)):
        structure.index_columns[name] = "an index: row numbers or row names"
    elif is_unique and (has_id_name or not is_numeric):
        structure.id_columns[name] = "an id: no value repeats"
        if len(values) == len(all_values) and _is_exactly_representable(values):
            structure.key_columns.append(name)
    elif is_consecutive and not has_id_name and not is_quantity_name(name):
        structure.index_columns[name] = "an index: consecutive integers"
    elif MIN_GROUP_COUNT <= distinct_count < len(values) and _is_group_id(column, summary):
        structure.repeated_ids.append(name)
    elif (
        not is_numeric and distinct_count > MIN_DISTINCT_FRACTION * len(values) > SMALL_SAMPLE_SIZE
    ):
        structure.id_columns[name] = "an id: nearly all values are distinct"
    elif is_id_name(name, strict=True) and column.role == "number" and not is_unique:
        structure.code_columns.append(name)


def _are_id_tokens(strings: pd.Series) -> bool:
    """Return whether `strings` are UUIDs, or mostly distinct matches of `TOKEN_PATTERN`."""
    sample = strings.iloc[:TOKEN_SAMPLE_SIZE]
    if len(sample) <= SMALL_SAMPLE_SIZE:
        return False
    if sample.str.fullmatch(UUID_PATTERN).all():
        return True
    return (
        sample.nunique() > MIN_DISTINCT_FRACTION * len(sample)
        and sample.str.fullmatch(TOKEN_PATTERN).mean() > MIN_TOKEN_FRACTION
    )


def _is_consecutive(values: pd.Series) -> bool:
    """Return whether `values` start at 0 or 1 and increase in steps of 1."""
    return len(values) > 2 and values.iloc[0] in (0, 1) and (np.diff(values) == 1).all()


def _is_exactly_representable(ids: pd.Series) -> bool:
    return ids.dtype.kind != "f" or abs(ids).max() < FLOAT64_INTEGER_LIMIT


def _is_group_id(column: Column, summary: TableSummary) -> bool:
    """Return whether a column with repeated values is named like an id, or contains UUIDs."""
    if is_subject_name(column.name) or is_id_name(column.name, strict=True):
        return True
    if column.value_type == "number":
        return False
    sample = summary.head[column.name].dropna()[:UUID_SAMPLE_SIZE]
    return sample.str.fullmatch(UUID_PATTERN).all()
