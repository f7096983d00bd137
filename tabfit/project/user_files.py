"""Guards for the files that a command reads or writes: they stay out of Git and the pipeline."""

import os
import re
from pathlib import Path

from tabfit.core.errors import TabfitError
from tabfit.core.files import is_same_file
from tabfit.core.paths import PATHS
from tabfit.revisions.commands import run_git, try_git

RESERVED_PATHS = (
    Path(".git"),
    PATHS.custom,
    PATHS.dvc_directory,
    PATHS.environment,
    PATHS.models,
    PATHS.package_source,
    PATHS.params,
    PATHS.pipeline,
    PATHS.pipeline_lock,
    PATHS.sources,
    PATHS.stages,
    PATHS.vendor,
    PATHS.wheel_lock,
)


def check_output_path(output_path: Path, pipeline_paths: list[Path]) -> None:
    """Raise TabfitError if writing `output_path` would change a file of the pipeline."""
    for path in (*RESERVED_PATHS, *pipeline_paths):
        if is_same_file(output_path, path) or output_path.resolve().is_relative_to(path.resolve()):
            raise TabfitError(f"{output_path} belongs to the study's pipeline; choose another name")


def exclude_output_from_git(path: Path) -> None:
    """Make Git ignore `path`, or raise TabfitError if Git already tracks it."""
    if not _exclude_from_git(path):
        raise TabfitError(
            f"Git tracks {path}, so the rows would be committed; choose another name, or run "
            "`git rm --cached` on it"
        )


def exclude_input_from_git(path: Path) -> bool:
    """Make Git ignore a table inside the study. Return False if Git already tracks it."""
    is_in_study = Path.cwd() in path.resolve().parents
    is_source_code = path.resolve().is_relative_to(PATHS.custom.resolve())
    return not is_in_study or is_source_code or not path.exists() or _exclude_from_git(path)


def _exclude_from_git(path: Path) -> bool:
    """List `path` in .git/info/exclude, so that no tracked file changes. False if it is tracked."""
    try:
        output = run_git("rev-parse", "--show-toplevel", "--git-path", "info/exclude")
        repository, exclude_path = map(Path, os.fsdecode(output).splitlines())
        relative_path = path.resolve().relative_to(repository.resolve()).as_posix()
    except TabfitError, ValueError, OSError:  # no repository here, or `path` is outside it
        return True
    if run_git("ls-files", "--", f":(top,literal){relative_path}"):
        return False
    if try_git("check-ignore", "--quiet", "--", path.resolve()) is None:
        pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", relative_path).replace("\n", "?")
        exclude_path.parent.mkdir(exist_ok=True)
        with exclude_path.open("ab") as file:
            file.write(os.fsencode(f"\n/{pattern}\n"))
    return True
