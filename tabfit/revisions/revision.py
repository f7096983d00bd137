"""A study's files at a Git revision, in a DVC experiment or in the workspace."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tabfit.core.errors import TabfitError
from tabfit.core.paths import PATHS
from tabfit.revisions.commands import run_git


class Change(NamedTuple):
    """A reason why results are stale. `is_code` marks a change to tabfit or its libraries."""

    description: str
    fix_command: str
    is_code: bool

    @property
    def suggested_fix(self) -> str:
        if self.fix_command == "dvc checkout":
            return "run `dvc checkout` to restore this revision's files, or `dvc repro`"
        return f"run `{self.fix_command}`"


@dataclass
class Revision:
    """One version of a study, with relative paths. `commit` is None for the workspace."""

    name: str
    commit: str | None
    changes: list[Change]
    output_hashes: dict[Path, str]  # as recorded in dvc.lock and the .dvc files
    cache_paths: dict[Path, Path]  # where the DVC cache stores each output
    pipeline_paths: list[Path]  # every dependency and output

    def read_file(self, path: Path) -> bytes:
        """Return the content of a file that Git tracks."""
        try:
            if self.commit:
                return run_git("cat-file", "blob", f"{self.commit}:./{path.as_posix()}")
            return path.read_bytes()
        except TabfitError, FileNotFoundError:
            raise TabfitError(
                f"{self.name} has no {path}; run `dvc repro` in a study, and commit its results"
            ) from None

    def read_params(self) -> dict[str, Any]:
        from ruamel.yaml import YAML

        return dict(YAML(typ="safe").load(self.read_file(PATHS.params)))

    def find_output(self, path: Path) -> Path | None:
        """Locate this revision's version of a DVC output, in the cache or in the workspace."""
        if path in self.cache_paths and self.cache_paths[path].is_file():
            return self.cache_paths[path]
        if path in self.output_hashes and path.is_file():
            with path.open("rb") as file:
                if hashlib.file_digest(file, "md5").hexdigest() == self.output_hashes[path]:
                    return path
        return None

    def check_current(self) -> None:
        """Raise TabfitError if the results are stale."""
        if self.changes:
            change = self.changes[0]
            fix = "run `dvc repro` and commit" if self.commit else change.suggested_fix
            raise TabfitError(f"{self.name} is stale: {change.description}; {fix}")


def find_differences(old: Any, new: Any) -> dict[str, tuple[Any, Any]]:
    """Return the old and new value at each dotted key that differs. An absent value is None."""
    old = _flatten_mapping(old)
    new = _flatten_mapping(new)
    return {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}


def _flatten_mapping(value: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(value, dict):
        return {prefix.removesuffix("."): value}
    return {
        key: leaf
        for name, child in value.items()
        for key, leaf in _flatten_mapping(child, f"{prefix}{name}.").items()
    }
