"""The choice of a new study's split from the dependence between its rows, and its explanation."""

import shlex
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.hashing import hash_rows
from tabfit.core.schema import DATE_PARTS, Schema, find_column
from tabfit.prepare.near_duplicates import find_near_duplicates
from tabfit.project.inference.column_names import describe_groups, is_subject_name
from tabfit.project.inference.groups import MIN_SCORE, GroupEvidence, collect_group_evidence
from tabfit.project.inference.structure import TableStructure
from tabfit.project.inference.table_summary import TableSummary
from tabfit.project.inference.time_axis import (
    TimeAxis,
    build_time_axis,
    find_time_axis,
    is_temporal,
    list_time_candidates,
)

SplitMethod = Literal["hash", "sample", "ordered", "group", "time"]

MIN_GROUP_COUNT = 3  # for a train, a validation and a test set
MIN_LONG_SERIES_LENGTH = 50  # from this many steps, series without dates are split by time too
MAX_DUPLICATE_SEARCH_VALUES = 1_000_000
MAX_DUPLICATE_SEARCH_ROWS = 50_000
MIN_NEAR_DUPLICATE_FRACTION = 0.02


@dataclass
class SplitRequest:
    """The values of --split, --group and --time."""

    method: SplitMethod | None = None
    group_column: str | None = None
    time_columns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        methods = {
            self.method,
            self.group_column and "group",
            "time" if self.time_columns else None,
        }
        if len(methods - {None}) > 1:
            raise TabfitError("--split, --group and --time choose different splits; pass one")
        if len(self.time_columns) > len(DATE_PARTS):
            raise TabfitError(f"--time takes one column, or the {', '.join(DATE_PARTS)} in order")
        self.method = "group" if self.group_column else "time" if self.time_columns else self.method

    def to_flags(self) -> list[str]:
        if self.group_column:
            return ["--group", self.group_column]
        if self.time_columns:
            return [argument for name in self.time_columns for argument in ("--time", name)]
        return ["--split", self.method] if self.method else []


@dataclass
class SplitChoice:
    """The `split` section of a new study, with the reasons for it."""

    method: SplitMethod
    columns: list[str]
    reasons: list[str]
    series: list[str] = field(default_factory=list)
    code_columns: list[str] = field(default_factory=list)  # integers to read as categories
    other_group: str | None = None  # the likeliest column for a group split, if not chosen
    other_time: list[str] = field(default_factory=list)
    near_duplicate_fraction: float = 0.0

    @property
    def group_column(self) -> str | None:
        return self.columns[0] if self.method == "group" else None

    @property
    def merges_near_duplicates(self) -> bool:
        return self.near_duplicate_fraction >= MIN_NEAR_DUPLICATE_FRACTION

    def format_explanation(self) -> list[str]:
        """State the split, its evidence, what the scores estimate, and how to choose otherwise."""
        title = f"{self.method}, by {format_names(self.columns)}" if self.columns else self.method
        lines = [f"Split: {title}", f"  Evidence: {'; '.join(self.reasons)}."]
        if self.series:
            lines.append(f"  Series: {format_names(self.series)}.")
        if self.merges_near_duplicates:
            lines.append(
                f"  {self.near_duplicate_fraction:.0%} of the rows are near-duplicates of earlier "
                "rows, and stay with them (split.near_duplicates)."
            )
        return [
            *lines,
            f"  The scores estimate the error on {self._describe_new_rows()}.",
            f"  To choose otherwise: {'; '.join(self._list_alternatives())}.",
        ]

    def _describe_new_rows(self) -> str:
        if self.group_column:
            return f"new {describe_groups(self.group_column)}"
        if self.method == "time":
            return "later times of the same series" if self.series else "later times"
        return "later rows" if self.method == "ordered" else "new rows from the same population"

    def _list_alternatives(self) -> list[str]:
        alternatives = []
        if self.other_group:
            flags = shlex.join(["--group", self.other_group])
            alternatives.append(f"{flags} for new {describe_groups(self.other_group)}")
        else:
            alternatives.append("--group COL for new groups")
        if self.method == "time":
            alternatives.append("--series COL for each column that identifies a series")
        else:
            flags = shlex.join(SplitRequest(time_columns=self.other_time or ["COL"]).to_flags())
            alternatives.append(f"{flags} for later times")
        if self.method != "hash":
            alternatives.append("--split hash if the rows are independent")
        return alternatives


def choose_split(
    schema: Schema,
    structure: TableStructure,
    summary: TableSummary,
    user_assigned_names: set[str],
    request: SplitRequest,
) -> SplitChoice:
    """Choose the split that `request` names, or else the one that the table's structure needs."""
    excluded_names = structure.id_columns | structure.index_columns
    features = [column for column in schema.features if column.name not in excluded_names]
    labels = [
        column.name
        for column in features
        if column.role != "date" and not (column.format.unit or is_temporal(column))
    ]
    candidate_names = [name for name in labels if name not in user_assigned_names]
    if len(features) < 2:
        candidate_names = []  # the group is not a feature, so none would remain
    groups = collect_group_evidence(
        summary.head,
        features,
        schema.target,
        list(dict.fromkeys([*structure.repeated_ids, *candidate_names])),
        structure.repeated_ids,
    )
    numeric_names = {column.name for column in features if column.role == "number"}
    # A column that the user declared as numbers identifies no series.
    series_candidates = [name for name in labels if name not in user_assigned_names & numeric_names]
    series_candidates.sort(key=lambda name: name in numeric_names)
    time_candidates = list_time_candidates(schema.columns, summary)
    if request.time_columns:
        time_candidates = [_resolve_names(request.time_columns, schema, "--time")]
    axis = find_time_axis(time_candidates, summary, series_candidates)

    method = request.method or ("time" if schema.series else _infer_method(groups, axis))
    reasons = ["as requested"] if request.method or schema.series else []
    choice = SplitChoice(method, [], reasons)
    if method == "group":
        choice.columns = [_select_group_column(request, groups, schema, summary)]
        choice.reasons = reasons or groups[0].reasons
    elif method == "time":
        if not time_candidates:
            raise TabfitError("no column looks like a time; name it with --time")
        axis = axis or build_time_axis(time_candidates[0], summary, series_candidates)
        _check_times(axis)
        choice.columns = axis.columns
        choice.series = schema.series or axis.series
        choice.reasons = reasons or [axis.reason]
    else:
        choice.reasons = reasons or [
            "no column divides the rows into groups or orders them in time"
        ]

    codes = [evidence.name for evidence in groups if evidence.is_code]
    choice.code_columns = [name for name in [*codes, *choice.series] if name not in choice.columns]
    other_groups = [
        evidence.name
        for evidence in groups
        if evidence.score > 0 and evidence.name not in choice.columns
    ]
    choice.other_group = next(iter([*choice.series[:1], *other_groups]), None)
    dates = [[column.name] for column in features if column.role == "date"]
    choice.other_time = axis.columns if axis else next(iter(dates), [])
    return choice


def measure_near_duplicates(schema: Schema, summary: TableSummary) -> float:
    """Return the fraction of the first rows that are inexact copies of earlier rows."""
    row_count = min(MAX_DUPLICATE_SEARCH_VALUES // len(schema.identity), MAX_DUPLICATE_SEARCH_ROWS)
    rows = summary.head[schema.identity].iloc[:row_count].dropna(subset=schema.target)
    if rows.empty:
        return 0.0
    first_indices = find_near_duplicates(rows, schema.identity, schema.target)
    hashes = hash_rows(rows)
    return float(np.mean(hashes != hashes[first_indices]))


def _infer_method(groups: list[GroupEvidence], axis: TimeAxis | None) -> SplitMethod:
    """Choose between groups and time. Repeated measurements of subjects are split by subject."""
    if not groups or groups[0].score < MIN_SCORE:
        return "time" if axis else "hash"
    if not axis or is_subject_name(groups[0].name):
        return "group"
    if axis.is_calendar:
        return "time" if axis.series or groups[0].score <= MIN_SCORE else "group"
    is_long = axis.times.nunique() >= max(MIN_LONG_SERIES_LENGTH, groups[0].level_count)
    return "time" if is_long else "group"


def _resolve_names(names: list[str], schema: Schema, flag: str) -> list[str]:
    table_names = [column.name for column in schema.columns]
    resolved_names = [find_column(name, table_names, flag) for name in names]
    if {schema.target, schema.weight} & set(resolved_names):
        raise TabfitError(f"{flag} cannot name the target or the weight")
    return resolved_names


def _select_group_column(
    request: SplitRequest, groups: list[GroupEvidence], schema: Schema, summary: TableSummary
) -> str:
    if not request.group_column:
        if not groups or groups[0].score <= 0:
            raise TabfitError("no column looks like a group; name it with --group")
        return groups[0].name
    (name,) = _resolve_names([request.group_column], schema, "--group")
    group_count = summary.head[name].nunique(dropna=False)
    if group_count < MIN_GROUP_COUNT and len(summary.head) == summary.row_count:
        raise TabfitError(
            f"--group {name!r} has {group_count} groups, and a split needs {MIN_GROUP_COUNT}"
        )
    return name


def _check_times(axis: TimeAxis) -> None:
    if axis.times.dtype.kind not in "fM":
        raise TabfitError(f"--time {format_names(axis.columns)} must contain dates or numbers")
    if axis.times.hasnans:
        raise TabfitError(
            f"--time {format_names(axis.columns)} is missing or invalid in data row "
            f"{axis.times.index[axis.times.isna()][0]}"
        )
