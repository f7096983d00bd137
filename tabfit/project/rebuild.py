"""Rebuilds a revision in a separate directory, without any cache."""

import os
import shutil
from contextlib import chdir
from pathlib import Path
from typing import Any

from tabfit.core.errors import TabfitError
from tabfit.core.files import read_json, write_bytes
from tabfit.core.params import read_yaml
from tabfit.core.paths import PATHS, StudyPaths
from tabfit.project.params_file import edit_params
from tabfit.revisions.commands import list_git_paths, run_dvc, run_git
from tabfit.revisions.revision import Revision


class Rebuild:
    """A copy of `revision` in `directory`. Its stages run the tabfit that the revision contains."""

    def __init__(self, revision: Revision, directory: Path) -> None:
        self._revision = revision
        self._paths = StudyPaths(directory)

    def run_pipeline(self) -> dict[Path, bool]:
        """Run every stage, and return whether each artifact is identical to the revision's.

        Artifacts in Git are compared byte by byte, and the others by their hashes in dvc.lock.
        """
        revision = self._revision
        root = self._paths.root
        files = set(list_git_paths("ls-tree", "-rz", "--name-only", str(revision.commit)))
        outputs = {path for path in revision.output_hashes if Path(f"{path}.dvc") not in files}
        output_files = {file for file in files if any(map(file.is_relative_to, outputs))}
        for file in files - output_files - {PATHS.pipeline_lock}:
            write_bytes(root / file, revision.read_file(file))
        self._fetch_source_table()
        run_git("init", "--quiet", cwd=root)
        self._run_stages()

        stages = read_yaml(self._paths.pipeline_lock)["stages"].values()
        hashes = {
            Path(out["path"]): out["md5"] for stage in stages for out in stage.get("outs", [])
        }
        is_identical = {path: hashes.get(path) == revision.output_hashes[path] for path in outputs}
        for file in output_files:
            is_equal = (root / file).exists() and (root / file).read_bytes() == revision.read_file(
                file
            )
            is_identical[file] = is_identical.get(file, True) and is_equal
        return is_identical

    def read_metrics(self) -> dict[str, Any]:
        return dict(read_json(self._paths.metrics))

    def run_next_seed(self) -> dict[str, Any]:
        """Increment `train.seed`, rerun up to evaluate, and return the metrics."""
        with chdir(self._paths.root), edit_params() as params:
            params["train"]["seed"] = params["train"].get("seed", 0) + 1
        self._run_stages("evaluate")
        return self.read_metrics()

    def _run_stages(self, *targets: str) -> None:
        run_dvc(
            *("repro", "--no-run-cache", "--no-commit", *targets),
            cwd=self._paths.root,
            DVC_SITE_CACHE_DIR=str(self._paths.root.with_name("site")),
            TABFIT_NO_CACHE="1",
        )

    def _fetch_source_table(self) -> None:
        revision = self._revision
        source = Path(revision.read_params()["data"]["path"])
        destination = self._paths.root / source
        if destination.exists():
            return
        if source not in revision.output_hashes:
            raise TabfitError(
                f"{source} is in neither Git nor DVC at {revision.name}, "
                "so others cannot rebuild it"
            )
        is_directory = revision.output_hashes[source].endswith(".dir")
        if not is_directory and (local_copy := revision.find_output(source)):
            shutil.copyfile(local_copy, destination)
            return
        output = run_git("rev-parse", "--show-toplevel", "--show-prefix")
        repository, study_prefix = os.fsdecode(output).split("\n")[:2]
        run_dvc(
            *("get", repository, study_prefix / source),
            *("--rev", str(revision.commit), "--out", destination),
            cwd=self._paths.root.parent,
        )
