"""`tabfit load`: imports a new version of the study's table into DVC, and prints what changed."""

import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.files import is_same_file, write_bytes
from tabfit.core.params import load, read_yaml
from tabfit.core.parquet import ParquetTable
from tabfit.core.paths import PATHS
from tabfit.core.schema import Schema
from tabfit.core.source_protection import protect_source_tables
from tabfit.evaluation.table_diff import TableDiff, diff_tables
from tabfit.ingest.params import DataParams
from tabfit.ingest.roles import assign_roles
from tabfit.ingest.sources import open_raw_table, prefix_errors
from tabfit.pipeline.download import write_typed_table
from tabfit.project.params_file import edit_params
from tabfit.project.pipeline_file import cache_plots, dump_pipeline, parse_pipeline
from tabfit.project.source_tables import check_outside_source, choose_source_path, copy_table
from tabfit.project.template import GITIGNORE_PATH, is_tabfit_repository, remove_repository_section
from tabfit.project.upgrade import untrack_plots
from tabfit.project.user_files import exclude_input_from_git
from tabfit.revisions.commands import run_dvc, run_git


def run(arguments: Namespace) -> None:
    source: Path = arguments.file
    if not PATHS.pipeline.exists():
        raise TabfitError("run `tabfit load` in a study's directory")
    check_outside_source(source, PATHS.sources)
    is_ignored_by_git = exclude_input_from_git(source)
    params = load("data", DataParams)
    current_path = None if params.url or params.generate else Path(params.path)
    is_in_place = bool(current_path and is_same_file(current_path, source))

    schema, change = _compare_tables(source, None if is_in_place else current_path, params)
    removed_columns = change.removed_columns if change else []
    if missing_columns := [name for name in removed_columns if name not in params.ignore]:
        raise TabfitError(
            f"{source} lacks {format_names(missing_columns)}, which the study's table has; "
            "restore that, or remove it from the study's copy and params.yaml"
        )
    destination = _store_table(source, current_path, is_in_place)
    if is_tabfit_repository():
        _move_plots_to_cache()

    print(f"Stored {source} as {destination}, and in the DVC cache as {_read_md5(destination)}.")
    if not is_ignored_by_git:
        print(f"Warning: Git tracks {source}. If it is private, run `git rm --cached` on it.")
    print(
        "\n".join(change.format_lines())
        if change
        else "The earlier table is not here to compare with."
    )
    for column in schema.columns:
        if change and column.name in change.added_columns:
            print(f"The new column {column.name!r} has the role {column.role}.")
    print("Now run `dvc repro` and `tabfit compare HEAD`, and commit.")


def _compare_tables(
    source: Path, current_path: Path | None, params: DataParams
) -> tuple[Schema, TableDiff | None]:
    """Parse `source`, and compare it with `current_path`, or else with the last parsed table."""
    with tempfile.TemporaryDirectory(dir=PATHS.dvc_directory) as temp_directory:
        new_table = Path(temp_directory, "new")
        schema = _parse_table(source, params, new_table)
        old_table = PATHS.raw_table
        if current_path and current_path.exists():
            with suppress(TabfitError):  # an invalid table may be what is being replaced
                _parse_table(current_path, params, Path(temp_directory, "old"))
                old_table = Path(temp_directory, "old")
        if not old_table.exists():
            return schema, None
        return schema, diff_tables(ParquetTable(old_table), ParquetTable(new_table))


def _parse_table(source: Path, params: DataParams, output_path: Path) -> Schema:
    with prefix_errors(source):
        table, schema = assign_roles(open_raw_table(source, params, params.target), params)
        write_typed_table(table, output_path)
    return schema


def _store_table(source: Path, current_path: Path | None, is_in_place: bool) -> Path:
    """Copy `source` into the study, add it to DVC, and return its path there."""
    destination = _choose_destination(source, current_path)
    if (
        current_path
        and _is_tracked_by_dvc(current_path)
        and current_path.exists()
        and not is_in_place
    ):
        run_dvc("add", "--quiet", current_path)  # it may have edits that exist nowhere else
        print(f"The earlier table stays in the DVC cache as {_read_md5(current_path)}.")
        if destination != current_path:
            run_dvc("remove", "--quiet", "--outs", f"{current_path}.dvc")
    if not is_same_file(source, destination):
        copy_table(source, destination)
    run_dvc("add", "--quiet", destination)
    protect_source_tables()
    if destination != current_path:
        with edit_params() as params:
            params["data"]["path"] = destination.as_posix()
            for key in ("url", "sha256", "generate"):
                params["data"].pop(key, None)
    return destination


def _choose_destination(source: Path, current_path: Path | None) -> Path:
    """Reuse `current_path`, unless the file format changes or DVC does not track it."""
    if current_path and _is_tracked_by_dvc(current_path) and current_path.suffix == source.suffix:
        return current_path
    path = choose_source_path(source.resolve().name)
    while path.exists() and (not path.samefile(source) or run_git("ls-files", "--", path)):
        path = path.with_name(f"new_{path.name}")
    return path


def _move_plots_to_cache() -> None:
    """tabfit's repository commits the figures of Auto MPG, but must not commit another table's."""
    pipeline = parse_pipeline(PATHS.pipeline.read_bytes())
    cache_plots(pipeline)
    write_bytes(PATHS.pipeline, dump_pipeline(pipeline))
    write_bytes(GITIGNORE_PATH, remove_repository_section(GITIGNORE_PATH.read_bytes()))
    untrack_plots()


def _is_tracked_by_dvc(path: Path) -> bool:
    return Path(f"{path}.dvc").exists()


def _read_md5(path: Path) -> str:
    return str(read_yaml(Path(f"{path}.dvc"))["outs"][0]["md5"])
