"""Edits and merges dvc.yaml, preserving its comments."""

import io
from pathlib import Path
from typing import Any

from tabfit.core.paths import PATHS
from tabfit.project.params_file import create_round_trip_yaml

PLOT_DIRECTORIES = (PATHS.figures, PATHS.plot_data)
ABSENT = object()


def parse_pipeline(content: bytes) -> Any:
    return create_round_trip_yaml().load(content)


def dump_pipeline(pipeline: Any) -> bytes:
    yaml = create_round_trip_yaml()
    yaml.indent(sequence=4, offset=2)
    buffer = io.BytesIO()
    yaml.dump(pipeline, buffer)
    return buffer.getvalue()


def depend_on_wheel(pipeline: Any) -> None:
    """Make each stage that runs tabfit depend on vendor/, and not on tabfit's source files."""
    for stage in _list_stages(pipeline):
        dependencies = stage.get("deps", [])
        source_indices = [
            index
            for index, path in enumerate(dependencies)
            if Path(str(path)).is_relative_to(PATHS.package_source)
        ]
        for index in reversed(source_indices):
            del dependencies[index]
        runs_tabfit = source_indices or f"-m {PATHS.stages}." in str(stage.get("cmd"))
        if runs_tabfit and PATHS.vendor.name not in dependencies:
            stage.setdefault("deps", []).append(PATHS.vendor.name)


def cache_plots(pipeline: Any) -> None:
    """Store the figures and the plot data in the DVC cache, since they show values of the table."""
    for stage in _list_stages(pipeline):
        for entry in stage.get("plots", []):
            for path, options in entry.items() if isinstance(entry, dict) else ():
                if options and any(map(Path(path).is_relative_to, PLOT_DIRECTORIES)):
                    options["cache"] = True


def merge_pipelines(edited: Any, original: Any, updated: Any, key_path: str = "") -> list[str]:
    """Apply the changes from `original` to `updated` to the mapping `edited`, in place.

    Lists are merged as sets of paths. Returns the dotted keys that both sides changed differently,
    which keep the value in `edited`.
    """
    conflicts = []
    for key in {**original, **updated}:
        ours, base, theirs = (mapping.get(key, ABSENT) for mapping in (edited, original, updated))
        if theirs in (base, ours):
            continue
        if all(isinstance(value, dict) for value in (ours, base, theirs)):
            conflicts += merge_pipelines(ours, base, theirs, f"{key_path}{key}.")
        elif isinstance(ours, list) and isinstance(theirs, list):
            _merge_entries(ours, [] if base is ABSENT else base, theirs)
        elif ours != base:
            conflicts.append(f"{key_path}{key}")
        elif theirs is ABSENT:
            del edited[key]
        else:
            edited[key] = theirs
    return conflicts


def _merge_entries(edited: list[Any], original: list[Any], updated: list[Any]) -> None:
    """Merge a list of deps, params or outs. An entry that the user changed stays as it is."""
    for index in reversed(range(len(edited))):
        if edited[index] in original and edited[index] not in updated:
            del edited[index]
    present_paths = list(map(_get_entry_path, edited))
    edited.extend(
        [
            entry
            for entry in updated
            if entry not in original and _get_entry_path(entry) not in present_paths
        ]
    )


def _get_entry_path(entry: Any) -> str:
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def _list_stages(pipeline: Any) -> list[Any]:
    return [stage.get("do", stage) for stage in pipeline["stages"].values()]
