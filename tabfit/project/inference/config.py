"""Inference of a study's config from the user's table, with a reason for each choice."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tabfit.core.schema import Column, Role, Schema, normalize_name
from tabfit.ingest.errors import FixableDataError
from tabfit.ingest.params import DataParams
from tabfit.ingest.roles import assign_roles
from tabfit.ingest.sources import open_raw_table
from tabfit.project.inference.column_roles import (
    find_integer_dates,
    refine_roles,
    set_row_identity,
    should_coerce_errors,
)
from tabfit.project.inference.diagnostics import diagnose_table
from tabfit.project.inference.leakage_errors import collect_leakage_errors
from tabfit.project.inference.split_choice import (
    SplitChoice,
    SplitRequest,
    choose_split,
    measure_near_duplicates,
)
from tabfit.project.inference.structure import (
    infer_structure,
    is_structure_candidate,
)
from tabfit.project.inference.table_summary import summarize_table

# (fold count, repeat count) by maximum row count. With more rows, fewer fits give an equally
# stable score. The steps are small, so that no table takes much longer than a larger one.
CROSS_VALIDATION_BY_MAX_ROW_COUNT = {
    750: (5, 2),
    3_500: (4, 2),
    6_000: (6, 1),
    10_000: (5, 1),
    20_000: (4, 1),
    2_000_000: (3, 1),
}
DEFAULT_CROSS_VALIDATION = (5, 2)
NO_CROSS_VALIDATION = (0, 1)
# Rows times columns. From this size, copying the outputs takes longer than computing them.
MIN_LARGE_TABLE_SIZE = 50_000_000


@dataclass
class InferredConfig:
    """The config of a new study, and the messages that explain it."""

    data_params: DataParams  # the user's own settings
    schema: Schema  # the columns, with their inferred roles
    row_count: int
    split: SplitChoice
    role_reasons: dict[str, str]  # by column name
    errors: list[FixableDataError]  # the config is usable only if there are none
    diagnostics: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[Column]:
        return self.schema.columns

    @property
    def cross_validation(self) -> tuple[int, int]:
        """The fold count and the repeat count."""
        for max_row_count, settings in CROSS_VALIDATION_BY_MAX_ROW_COUNT.items():
            if self.row_count <= max_row_count:
                return settings
        return NO_CROSS_VALIDATION

    @property
    def is_large(self) -> bool:
        """Whether DVC should link the study's outputs to its cache instead of copying them."""
        return self.row_count * len(self.columns) >= MIN_LARGE_TABLE_SIZE

    def get_column_names(self, role: Role) -> list[str]:
        """Return the table's columns with `role`, omitting those split off for another unit."""
        return [
            column.name
            for column in self.columns
            if column.role == role and not column.source_column
        ]


def infer_config(
    path: Path, data_params: DataParams, split_request: SplitRequest | None = None
) -> InferredConfig:
    """Infer the column roles, the split and the cross-validation settings for the table at `path`.

    The whole table is read, so that every error is reported before any directory is created.
    """
    raw_table = open_raw_table(path, data_params)
    source, schema = assign_roles(raw_table, data_params)
    original_names = raw_table.build_name_lookup()
    user_assigned_names = {
        original_names[normalize_name(name)] for name in data_params.referenced_columns
    }
    if date_names := find_integer_dates(source, user_assigned_names):
        raw_table.numeric_literal_columns.clear()
        dates = [*data_params.dates, *date_names]
        source, schema = assign_roles(raw_table, data_params.model_copy(update={"dates": dates}))
    summary = summarize_table(source, is_structure_candidate)

    structure = infer_structure(schema.columns, summary, user_assigned_names)
    if schema.id:
        structure.index_columns.pop(schema.id, None)
    split = choose_split(
        schema, structure, summary, user_assigned_names, split_request or SplitRequest()
    )
    role_reasons = refine_roles(
        schema, structure, split, summary, user_assigned_names, raw_table.nested_columns
    )
    set_row_identity(schema, structure, raw_table.nested_columns)
    if split.method == "hash":
        split.near_duplicate_fraction = measure_near_duplicates(schema, summary)
    for failures in source.parser.parse_failures.values():
        column = failures.column
        if column.role in ("number", "date") and should_coerce_errors(failures, summary.row_count):
            column.coerce_errors = True

    errors = source.errors + collect_leakage_errors(schema, summary.head)
    config = InferredConfig(data_params, schema, summary.row_count, split, role_reasons, errors)
    config.diagnostics = [*diagnose_table(source, summary), *_explain_settings(config)]
    return config


def _explain_settings(config: InferredConfig) -> Iterator[str]:
    """Explain the split, and the cache and cross-validation settings that are not the defaults."""
    yield from config.split.format_explanation()
    if config.is_large:
        yield (
            "To save time and disk, DVC links this study's files to its cache and makes them "
            "read-only (cache.type in .dvc/config). Change the table only with `tabfit load`."
        )

    if config.cross_validation == NO_CROSS_VALIDATION:
        yield (
            f"With {config.row_count:,} rows, cross-validation is off (train.folds); "
            "`tabfit compare` needs it on."
        )
    elif config.cross_validation != DEFAULT_CROSS_VALIDATION:
        fold_count, repeat_count = config.cross_validation
        repetitions = "once" if repeat_count == 1 else "twice"
        yield (
            f"With {config.row_count:,} rows, cross-validation has {fold_count} folds "
            f"{repetitions}, not 5 twice (train.folds)."
        )
