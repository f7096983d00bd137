"""Creates a study's directory and its first commit."""

import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tabfit.core.errors import TabfitError
from tabfit.core.files import write_bytes, write_text
from tabfit.core.params import read_params
from tabfit.core.paths import PATHS, StudyPaths
from tabfit.core.source_protection import protect_source_tables
from tabfit.project.resources import RESOURCES_ROOT
from tabfit.project.source_tables import copy_table
from tabfit.project.template import (
    README_PATH,
    TemplateManifest,
    create_template_files,
    render_readme,
)
from tabfit.revisions.commands import run_dvc, run_git, try_git


@dataclass
class StudyContent:
    """What distinguishes a new study from the template."""

    params_text: str
    table: Path | None = None  # the user's file or directory, which is copied to `data.path`
    use_hard_links: bool = False  # whether DVC links outputs to its cache instead of copying them


def check_directory_empty(directory: Path, allowed_entry: Path | None = None) -> None:
    if directory.exists() and (not directory.is_dir() or {*directory.iterdir()} - {allowed_entry}):
        raise TabfitError(f"{directory} already has content; name a new or empty directory")


def create_study(directory: Path, content: StudyContent) -> bool:
    """Write and commit the study. On failure, `directory` is left as it was.

    Returns whether the study is a subdirectory of an existing Git repository.
    """
    table = content.table and content.table.resolve()
    with _claim_directory(directory), chdir(directory):
        is_subdirectory = is_inside_repository()
        if not is_subdirectory:
            run_git("init", "--quiet", "--initial-branch=main")
        paths = _write_files(content.params_text, has_user_table=bool(table))
        if table:
            table_path = Path(read_params()["data"]["path"])
            copy_table(table, table_path)
            run_dvc("add", "--quiet", table_path)
            protect_source_tables()
            paths.append(Path(f"{table_path}.dvc"))
        if content.use_hard_links:  # after `dvc add`, so that the table stays a separate copy
            run_dvc("config", "cache.type", "hardlink,copy")
        _commit_files(paths)
    return is_subdirectory


def is_inside_repository() -> bool:
    """Return whether the working directory is in a Git work tree that does not ignore it."""
    is_work_tree = try_git("rev-parse", "--is-inside-work-tree") == b"true\n"
    return is_work_tree and try_git("check-ignore", "--quiet", Path.cwd()) is None


@contextmanager
def _claim_directory(directory: Path) -> Iterator[None]:
    """Take exclusive ownership of an empty `directory`, and empty it again if the block fails.

    Creating .dvc is atomic, so only one of several concurrent commands succeeds.
    """
    directory_existed = directory.exists()
    marker = StudyPaths(directory).dvc_directory
    try:
        marker.mkdir(parents=True)
    except FileExistsError:
        raise TabfitError(
            f"{directory} already has content; name a new or empty directory"
        ) from None
    try:
        check_directory_empty(directory, allowed_entry=marker)
    except TabfitError:
        marker.rmdir()
        raise
    try:
        yield
    except BaseException:
        for entry in sorted(directory.iterdir(), key=lambda entry: entry == marker):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if not directory_existed:
            with suppress(OSError):  # another command has claimed it since
                directory.rmdir()
        raise


def _write_files(params_text: str, has_user_table: bool) -> list[Path]:
    write_text(PATHS.params, params_text)
    params = read_params()
    files = create_template_files()
    TemplateManifest.from_files(files).write(PATHS.template_manifest)
    files[README_PATH] = render_readme(params)
    if not has_user_table:
        # A bundled table comes with its licence, whose name has the same stem.
        stem = Path(params["data"]["path"]).stem
        for resource in (RESOURCES_ROOT / PATHS.sources).glob(f"{stem}.*"):
            files[PATHS.sources / resource.name] = resource.read_bytes()
    for path, content in files.items():
        write_bytes(path, content)
    return [PATHS.params, PATHS.template_manifest, *files]


def _commit_files(paths: list[Path]) -> None:
    """Commit `paths`, since `dvc exp run` needs a commit. Other staged changes stay staged."""
    has_identity = try_git("var", "GIT_AUTHOR_IDENT") is not None
    identity = [] if has_identity else ["-c", "user.name=tabfit", "-c", "user.email="]
    try:
        run_git("add", "--force", "--", *paths)
        run_git(*identity, "commit", "--quiet", "--message", "Start the study", "--", *paths)
    except BaseException:
        try_git("reset", "--quiet", "--", *paths)
        raise
