"""Three-way merges of a template file: the user's version, the original and the new template."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAMLError

from tabfit import __version__
from tabfit.core.errors import TabfitError
from tabfit.core.paths import PATHS
from tabfit.migrations.stage_scripts import UnportableEditError, port_stage_edits
from tabfit.project.pipeline_file import (
    cache_plots,
    depend_on_wheel,
    dump_pipeline,
    merge_pipelines,
    parse_pipeline,
)

PATTERN_FILES = (".gitignore", ".dvcignore")  # these keep the lines of both sides
MARKERS = "both versions are in the file, between <<<<<<< and >>>>>>>"


class MergeResult(NamedTuple):
    content: bytes
    conflict: str | None = None


def merge_file(
    path: Path, edited: bytes, original: bytes, updated: bytes, contains_package: bool
) -> MergeResult:
    """Merge the file `path`. `contains_package` marks a study of release 0.1.0 or 0.2.0."""
    if path == PATHS.pipeline and original:
        return _merge_pipeline_file(edited, original, updated)
    if path.parent == PATHS.stages and contains_package:
        return _port_stage_script(edited, original, updated)
    return _merge_lines(edited, original, updated, keep_both=path.name in PATTERN_FILES)


def _merge_pipeline_file(edited: bytes, original: bytes, updated: bytes) -> MergeResult:
    try:
        pipeline = parse_pipeline(edited)
    except YAMLError as error:
        reason = " ".join(str(error).split())
        raise TabfitError(f"{PATHS.pipeline} is not valid YAML: {reason}") from None
    keys = merge_pipelines(pipeline, parse_pipeline(original), parse_pipeline(updated))
    depend_on_wheel(pipeline)
    cache_plots(pipeline)
    conflict = f"both you and tabfit changed {', '.join(keys)}; your version is kept"
    return MergeResult(dump_pipeline(pipeline), conflict if keys else None)


def _port_stage_script(edited: bytes, original: bytes, updated: bytes) -> MergeResult:
    try:
        sources = [content.decode("utf-8-sig") for content in (edited, original, updated)]
        return MergeResult(port_stage_edits(*sources).encode())
    except (UnportableEditError, UnicodeError) as error:
        lines = [b"<<<<<<< yours", edited.rstrip(), b"=======", updated.rstrip()]
        return MergeResult(
            b"\n".join([*lines, f">>>>>>> tabfit {__version__}\n".encode()]),
            f"{error}, and the stage's logic is now in `tabfit.stage`; {MARKERS}",
        )


def _merge_lines(edited: bytes, original: bytes, updated: bytes, keep_both: bool) -> MergeResult:
    versions = {"yours": edited, "original": original, f"tabfit {__version__}": updated}
    with tempfile.TemporaryDirectory() as temp_directory:
        for name, content in versions.items():
            Path(temp_directory, name).write_bytes(content)
        command = ["git", "merge-file", "--union" if keep_both else "--diff3", "--quiet", *versions]
        has_conflict = subprocess.run(command, cwd=temp_directory, check=False).returncode
        content = Path(temp_directory, "yours").read_bytes()
    return MergeResult(content, MARKERS if has_conflict else None)
