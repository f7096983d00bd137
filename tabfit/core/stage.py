"""Runs a stage, and fails it if DVC would record its outputs under the wrong inputs."""

import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from tabfit.core import custom
from tabfit.core.errors import TabfitError
from tabfit.core.files import stat_files
from tabfit.core.paths import PATHS
from tabfit.core.process import configure_process, run_and_exit
from tabfit.core.source_protection import protect_source_tables

_initial_code_stats: dict[Path, object] = {}
_initial_input_stats: dict[Path, object] = {}
_paths_read_by_custom_code: set[str] = set()
_paths_written_by_custom_code: set[str] = set()


def initialize() -> None:
    """Configure the process and record the state of the study's code. Call before NumPy loads."""
    configure_process()
    modules = [*PATHS.stages.rglob("*.py"), *PATHS.package_source.rglob("*.py")]
    for path in (PATHS.custom, PATHS.vendor, *modules):
        _initial_code_stats[path] = stat_files(path)


def watch(path: Path) -> None:
    """Fail the stage if the file or directory `path` changes before the stage ends."""
    _initial_input_stats[path] = stat_files(path)


def run(main: Callable[[], object]) -> NoReturn:
    """Call `main` and exit the process.

    The stage fails, and so stays stale, if its code or params changed while it ran, or if it used
    a file of the study that its `deps` in dvc.yaml do not cover.
    """

    def run_with_checks() -> None:
        protect_source_tables()
        if custom.has_code():
            sys.addaudithook(_record_opened_file)
        main()
        used_paths = _list_used_paths()
        _check_inputs_unchanged(used_paths)
        _check_dependencies_declared(used_paths)

    run_and_exit(run_with_checks)


def read_stage_definition(name: str) -> dict[str, Any]:
    """Return the entry `name` of dvc.yaml, or {} if there is none, as for a `foreach` instance."""
    from tabfit.core.params import read_yaml

    if not PATHS.pipeline.exists():
        return {}
    return read_yaml(PATHS.pipeline)["stages"].get(name, {})


def _record_opened_file(event: str, arguments: tuple[Any, ...]) -> None:
    """Audit hook that records the files opened on behalf of the code in custom/."""
    if event != "open" or not isinstance(arguments[0], str | os.PathLike):
        return
    prefixes = tuple(f"{directory}{os.sep}" for directory in custom.accessed_directories)
    if any(
        frame.f_code.co_filename.startswith(prefixes)
        for frame, _ in traceback.walk_stack(sys._getframe())
    ):
        path, _, flags = arguments
        is_write = flags & (os.O_WRONLY | os.O_RDWR)
        paths = _paths_written_by_custom_code if is_write else _paths_read_by_custom_code
        paths.add(os.fsdecode(path))


def _list_used_paths() -> list[Path]:
    """List the study's files that were imported, or read by custom/, relative to the study."""
    modules = [vars(module).get("__file__") for module in list(sys.modules.values()) if module]
    files = {*filter(None, modules), *(_paths_read_by_custom_code - _paths_written_by_custom_code)}

    study_prefix = f"{Path.cwd()}{os.sep}"
    # A virtual or conda environment may be inside the study.
    library_prefixes = tuple(
        f"{prefix}{os.sep}"
        for prefix in (sys.prefix, sys.base_prefix)
        if prefix.startswith(study_prefix)
    )
    used_paths = {
        Path(file.removeprefix(study_prefix))
        for file in map(os.path.abspath, files)
        if file.startswith(study_prefix)
        and not file.startswith(library_prefixes)
        and "site-packages" not in file
        and "__pycache__" not in file
        and Path(file).is_file()
    }
    if custom.accessed_directories and PATHS.custom.exists():
        used_paths.add(PATHS.custom)
    if PATHS.wheel_lock.exists():
        used_paths.add(PATHS.vendor)
    return sorted(used_paths)


def _check_inputs_unchanged(used_paths: list[Path]) -> None:
    """DVC hashes the inputs after the stage ends, so it would miss an edit made during the run."""
    from tabfit.core.params import loaded_sections, read_params

    initial_stats = {
        path: stats for path, stats in _initial_code_stats.items() if path in used_paths
    }
    initial_stats |= _initial_input_stats
    changed = [str(path) for path, stats in initial_stats.items() if stat_files(path) != stats]
    params = read_params() if loaded_sections else {}
    changed += [
        f"{PATHS.params} ({name})"
        for name, section in loaded_sections.items()
        if params.get(name) != section
    ]
    if changed:
        raise TabfitError(f"{changed[0]} changed while the stage ran; run `dvc repro` again")


def _check_dependencies_declared(used_paths: list[Path]) -> None:
    """DVC would not rerun the stage after an edit to a file that its `deps` omit."""
    from tabfit.core.params import BUILT_IN_SECTIONS, get_stage_sections

    name = os.environ.get("DVC_STAGE")
    definition = read_stage_definition(name) if name else {}
    if not definition:
        return
    dependencies = [Path(dependency) for dependency in definition.get("deps", [])]
    if get_stage_sections(definition) - set(BUILT_IN_SECTIONS):
        dependencies.append(PATHS.params)  # the user's code reads its own section
    for path in used_paths:
        if not any(path.is_relative_to(dependency) for dependency in dependencies):
            verb = "imports" if path.suffix == ".py" else "reads"
            raise TabfitError(
                f"the stage {name} {verb} {path.as_posix()}, so DVC must track it; "
                "add it to that stage's deps in dvc.yaml"
            )
