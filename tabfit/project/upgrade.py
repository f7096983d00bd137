"""Plans and applies the change of a study's files to the installed version of tabfit."""

import ast
import shutil
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.files import list_files, write_bytes
from tabfit.core.params import read_params
from tabfit.core.paths import PATHS
from tabfit.project.merging import merge_file
from tabfit.project.pipeline_file import PLOT_DIRECTORIES
from tabfit.project.template import README_PATH, TemplateManifest, compute_blob_id, render_readme
from tabfit.revisions.commands import list_git_paths, run_git, try_git

EDITED_PACKAGE_DIRECTORY = Path("edited_tabfit")
USER_DIRECTORIES = (PATHS.custom, PATHS.sources)  # an upgrade changes no existing file in these


@dataclass
class UpgradePlan:
    """`contents` maps a path to its new content, or to None if the file is deleted."""

    contents: dict[Path, bytes | None] = field(default_factory=dict)
    merged_paths: list[Path] = field(default_factory=list)
    conflicts: dict[Path, str] = field(default_factory=dict)


def read_study_manifest() -> TemplateManifest:
    """Return the manifest of the study's template. Release 0.1.0 wrote none, so it is bundled."""
    if PATHS.template_manifest.exists():
        return TemplateManifest.read(PATHS.template_manifest)
    if (PATHS.package_source / "cli.py").exists():
        content = files("tabfit.migrations").joinpath("release_0_1_0.json").read_bytes()
        return TemplateManifest.model_validate_json(content)
    raise TabfitError(
        f"this is not a study that `tabfit new` created: it has no {PATHS.template_manifest}"
    )


def plan_upgrade(
    manifest: TemplateManifest, template: dict[Path, bytes], stage_api_names: list[str]
) -> UpgradePlan:
    """Compute the study's files under the new `template`, keeping every edit of the user's.

    `stage_api_names` are the exports of `tabfit.stage`, which are suggested for broken imports.
    """
    plan = UpgradePlan()
    for directory in (PATHS.template_originals, PATHS.vendor):
        for path in _list_paths(directory):
            if directory != PATHS.vendor or path.match("tabfit-*.whl"):
                plan.contents[path] = None
    contains_package = any(path.is_relative_to(PATHS.package_source) for path in manifest.files)
    if contains_package:
        _plan_package_removal(plan, manifest)
        if _is_unedited(README_PATH, manifest):
            plan.contents[README_PATH] = render_readme(read_params())

    for path, updated in template.items():
        edited = _read_if_exists(path)
        if path.is_relative_to(PATHS.vendor) or path == PATHS.wheel_lock:
            plan.contents[path] = updated
        elif edited is None:
            if path not in manifest.files:  # otherwise the user deleted it
                plan.contents[path] = updated
        elif edited == updated or any(map(path.is_relative_to, USER_DIRECTORIES)):
            continue
        elif _is_unedited(path, manifest):
            plan.contents[path] = updated
        else:
            # Git lacks an original that changed before the first commit, such as .dvc/config.
            is_template_unchanged = compute_blob_id(updated) == manifest.files.get(path)
            original = updated if is_template_unchanged else _read_original(path, manifest)
            result = merge_file(path, edited, original, updated, contains_package)
            plan.contents[path] = result.content
            # The next upgrade needs this version as its base, and Git would otherwise never see it.
            plan.contents[PATHS.template_originals / compute_blob_id(updated)] = updated
            if result.conflict:
                plan.conflicts[path] = result.conflict
            else:
                plan.merged_paths.append(path)

    for path in manifest.files.keys() - template.keys() - plan.contents.keys():
        if _is_unedited(path, manifest):
            plan.contents[path] = None
    _find_broken_imports(plan, stage_api_names)
    return plan


def apply_upgrade(plan: UpgradePlan) -> None:
    """Write the planned files. Deletions come last, so that an interruption loses nothing."""
    for path, content in plan.contents.items():
        if content is not None and _read_if_exists(path) != content:
            write_bytes(path, content)
    for path, content in plan.contents.items():
        if content is None:
            path.unlink(missing_ok=True)
            for directory in path.parents[:-1]:
                if directory.exists() and not list_files(directory):
                    shutil.rmtree(directory)


def untrack_plots() -> bool:
    """Remove the figures and plot data from Git's index. Return whether Git tracked any."""
    return bool(run_git("rm", "-r", "--cached", "--ignore-unmatch", "--", *PLOT_DIRECTORIES))


def _plan_package_removal(plan: UpgradePlan, manifest: TemplateManifest) -> None:
    """Delete the study's copy of tabfit, and move each edited or added file out of it."""
    for path in _list_paths(PATHS.package_source):
        plan.contents[path] = None
        if not _is_unedited(path, manifest):
            destination = EDITED_PACKAGE_DIRECTORY / path.relative_to(PATHS.package_source)
            plan.contents[destination] = path.read_bytes()
            plan.conflicts[path] = (
                f"your version no longer runs, and is kept as {destination}; "
                "move the change to custom/ or to a stage script"
            )


def _find_broken_imports(plan: UpgradePlan, stage_api_names: list[str]) -> None:
    """Report each of the user's modules that imports a name that tabfit no longer has."""
    for path in list_git_paths("ls-files", "-z", "--", "*.py"):
        content = plan.contents.get(path, _read_if_exists(path))
        if not content or path in plan.conflicts or path.is_relative_to(EDITED_PACKAGE_DIRECTORY):
            continue
        if names := [name for name in _list_tabfit_imports(content) if not _is_importable(name)]:
            is_in_api = all(name.rpartition(".")[2] in stage_api_names for name in names)
            fix = "import from `tabfit.stage`" if is_in_api else "see api.md in tabfit's manual"
            plan.conflicts[path] = (
                f"it imports {format_names(names)}, which tabfit no longer has; {fix}"
            )


def _list_tabfit_imports(source: bytes) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError, ValueError:
        return []
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names += [f"{node.module}.{alias.name}".removesuffix(".*") for alias in node.names]
    return [name for name in names if name.partition(".")[0] == "tabfit"]


def _is_importable(dotted_name: str) -> bool:
    try:
        resolve_name(dotted_name)
    except ImportError, AttributeError:
        return False
    return True


def _list_paths(directory: Path) -> list[Path]:
    return list(list_files(directory).values())


def _is_unedited(path: Path, manifest: TemplateManifest) -> bool:
    content = _read_if_exists(path)
    return content is not None and compute_blob_id(content) == manifest.files.get(path)


def _read_if_exists(path: Path) -> bytes | None:
    """Return the content of `path`, with Unix line ends if it is text."""
    if not path.is_file():
        return None
    content = path.read_bytes()
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def _read_original(path: Path, manifest: TemplateManifest) -> bytes:
    """Return the file as tabfit wrote it. If Git lacks it, b"" makes the whole file a conflict."""
    blob_id = manifest.files.get(path)
    return (blob_id and try_git("cat-file", "blob", blob_id)) or b""
