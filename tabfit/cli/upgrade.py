"""`tabfit upgrade`: pins the installed tabfit in a study, and updates its template files."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from packaging.version import Version

from tabfit import __version__, stage
from tabfit.core.errors import TabfitError
from tabfit.core.params import load
from tabfit.core.paths import PATHS
from tabfit.core.source_protection import protect_source_tables
from tabfit.ingest.params import DataParams
from tabfit.migrations.params import find_data_overrides
from tabfit.project.params_file import edit_params, to_flow_style
from tabfit.project.template import TemplateManifest, create_template_files, is_tabfit_repository
from tabfit.project.upgrade import (
    UpgradePlan,
    apply_upgrade,
    plan_upgrade,
    read_study_manifest,
    untrack_plots,
)
from tabfit.revisions.commands import run_git


def run(_: Namespace) -> int:
    """Return 1 if the upgrade left conflicts for the user to resolve."""
    if is_tabfit_repository():
        raise TabfitError("this is tabfit's own repository; update it with Git")
    manifest = read_study_manifest()
    if Version(manifest.version) > Version(__version__):
        raise TabfitError(f"the study has tabfit {manifest.version}, which is newer than this one")
    template = create_template_files()
    new_manifest = TemplateManifest.from_files(template)
    if manifest == new_manifest and _has_pinned_wheel(template):
        print(f"The study already has tabfit {__version__}.")
        return 0
    _check_work_tree_clean()

    plan = plan_upgrade(manifest, template, stage.__all__)
    overrides = find_data_overrides(load("data", DataParams)) if manifest.version == "0.1.0" else {}
    had_tracked_plots = untrack_plots()
    apply_upgrade(plan)
    if overrides:
        with edit_params() as params:
            params["data"].update({key: to_flow_style(value) for key, value in overrides.items()})
    new_manifest.write(PATHS.template_manifest)
    protect_source_tables()

    if manifest.version == __version__:
        print(f"Pinned the installed build of tabfit {__version__}.")
    else:
        print(f"Upgraded from tabfit {manifest.version} to {__version__}.")
    if had_tracked_plots:
        print("Figures and plot data move to the DVC cache. Earlier commits still contain theirs.")
    _print_summary(plan, overrides)
    return 1 if plan.conflicts else 0


def _has_pinned_wheel(template: dict[Path, bytes]) -> bool:
    paths = [path for path in template if path == PATHS.wheel_lock or path.parent == PATHS.vendor]
    return all(path.is_file() and path.read_bytes() == template[path] for path in paths)


def _check_work_tree_clean() -> None:
    status = run_git("status", "--porcelain", "--untracked-files=all", ".").decode()
    if status:
        path = status.splitlines()[0][3:]
        raise TabfitError(f"commit or stash your changes first ({path}), so that Git can undo this")


def _print_summary(plan: UpgradePlan, overrides: dict[str, Any]) -> None:
    for key, value in overrides.items():
        print(f"Set data.{key} to {value}, so that the study runs as it did.")
    for path in plan.merged_paths:
        if path not in plan.conflicts:
            print(f"Kept your edits: {path}")
    for path, description in plan.conflicts.items():
        print(f"Conflict: {path}: {description}")
    first_step = "Resolve the conflicts. Then run" if plan.conflicts else "Now run"
    print(f"{first_step} `make` and `tabfit compare HEAD`, and commit.")
    # Both commands are limited to the study, which may be part of a larger repository.
    git = f"git -C {shlex.quote(str(Path.cwd()))}"
    undo_command = f"{git} restore --staged --worktree -- . && {git} clean -d --force -- ."
    print(f"`{undo_command}` undoes the upgrade.")
