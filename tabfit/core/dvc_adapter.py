"""The only module that uses DVC's internal API. A change in that API is an error, never ignored.

Run as a script, it prints the status of some revisions as JSON:

    dvc_adapter.py OUTPUT [REV ...]

Only the stages upstream of OUTPUT are checked. An empty REV is the workspace, and a REV that
starts with EXPERIMENTS_PREFIX also includes the experiments based on it. `dvc status` is no
substitute: it needs the cache and DVC's lock, and covers only the workspace.

A separate process overlaps DVC's start-up with the caller's, and keeps DVC's logging configuration
out of the caller's process. The script imports nothing from tabfit.
"""

import gc
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

EXPERIMENTS_PREFIX = "experiments:"
WITHOUT_GIT = {"core": {"no_scm": True}}
# tabfit's code and libraries. Stored models stay valid when only these change.
CODE_PATHS = ("vendor", "tabfit", "stages", "requirements.lock")
# Unlike the source table, these must exist in any clone.
REQUIRED_PATHS = (*CODE_PATHS, "custom")
MODELS_PATH = "models"
SCORE_PATHS = ("reports/cv.json", "reports/metrics.json")


class IncompatibleDvcError(OSError):
    """The installed DVC lacks an internal API that tabfit uses."""


@contextmanager
def _translate_api_errors() -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        raise IncompatibleDvcError(
            f"the installed DVC is incompatible with tabfit ({type(error).__name__}: {error}); "
            "install the version in requirements.lock"
        ) from error


@cache
@_translate_api_errors()
def open_workspace() -> Any:
    """Return the DVC repository of the working directory."""
    from dvc.repo import Repo

    return Repo(config=WITHOUT_GIT)


@_translate_api_errors()
def get_known_md5(path: Path) -> str | None:
    """Return the MD5 in DVC's state database, if `path` has not changed since it was recorded."""
    repo = open_workspace()
    _, hash_info = repo.state.get(str(path.absolute()), repo.fs)
    return hash_info.value if hash_info else None


@_translate_api_errors()
def record_md5(path: Path, md5: str) -> None:
    """Store the MD5 of `path` in DVC's state database, so that DVC does not hash it again."""
    from dvc_data.hashfile.hash_info import HashInfo

    repo = open_workspace()
    repo.state.save(str(path.absolute()), repo.fs, HashInfo("md5", md5))


@_translate_api_errors()
def describe_revisions(output: str, *specifiers: str) -> list[dict[str, Any]]:
    """Return the name, commit, changes and outputs of each revision."""
    from dvc.repo import Repo

    repo = Repo() if any(specifiers) else open_workspace()
    descriptions = []
    for specifier in specifiers:
        for name, commit in _resolve_revisions(repo, specifier):
            with repo.switch(commit) if commit else nullcontext():
                status = _PipelineStatus(repo, commit).describe_output(output)
            descriptions.append({"name": name, "commit": commit, **status})
    return descriptions


def _resolve_revisions(repo: Any, specifier: str) -> Iterator[tuple[str, str | None]]:
    """Yield the name and commit of each revision that `specifier` selects."""
    if not specifier:
        yield "the workspace", None
        return
    from dvc.scm import RevError, resolve_rev

    name = specifier.removeprefix(EXPERIMENTS_PREFIX)
    try:
        commit = resolve_rev(repo.scm, name)
    except RevError as error:
        if "ambiguous" in str(error):
            raise ValueError(f"{name!r} names several experiments; give a commit") from None
        raise ValueError(f"{name!r} is not a Git revision or DVC experiment") from None
    yield name, commit
    if name != specifier:
        from dvc.repo.experiments.utils import exp_refs_by_baseline

        for ref in sorted(exp_refs_by_baseline(repo.scm, {commit})[commit], key=str):
            yield ref.name, repo.scm.get_ref(str(ref))


class _PipelineStatus:
    """Compares the files of the revision that `repo` is switched to with its dvc.lock."""

    def __init__(self, repo: Any, commit: str | None) -> None:
        def get_path(entry: Any) -> str:
            return Path(os.path.relpath(entry.fs_path, repo.root_dir)).as_posix()

        stages = repo.index.stages
        self._commit = commit
        self._outputs = {get_path(output): output for stage in stages for output in stage.outs}
        self._dependencies = {
            stage: [(get_path(dependency), dependency) for dependency in stage.deps]
            for stage in stages
        }
        self._current_hashes: dict[str, Any] = {}

    def describe_output(self, output_path: str) -> dict[str, Any]:
        """Return the changes that make `output_path` stale, and the pipeline's paths and hashes."""
        changes = [
            change
            for stage in self._list_upstream_stages(output_path)
            for change in self._find_stage_changes(stage)
        ]
        result_paths = [MODELS_PATH] if output_path == MODELS_PATH else [MODELS_PATH, *SCORE_PATHS]
        changes += self._find_modified_outputs(result_paths)
        recorded = {path: output for path, output in self._outputs.items() if output.hash_info}
        dependency_paths = [path for pairs in self._dependencies.values() for path, _ in pairs]
        return {
            "changes": changes,
            "output_hashes": {path: output.hash_info.value for path, output in recorded.items()},
            "cache_paths": {
                path: output.cache_path for path, output in recorded.items() if output.use_cache
            },
            "pipeline_paths": sorted({*self._outputs, *dependency_paths}),
        }

    def _list_upstream_stages(self, output_path: str) -> list[Any]:
        pending_paths = [output_path]
        upstream = set()
        while pending_paths:
            path = Path(pending_paths.pop())
            for candidate, output in self._outputs.items():
                overlaps = path.is_relative_to(candidate) or Path(candidate).is_relative_to(path)
                if overlaps and output.stage not in upstream:
                    upstream.add(output.stage)
                    pending_paths += [name for name, _ in self._dependencies[output.stage]]
        return [
            stage
            for stage in self._dependencies
            if stage in upstream and stage.cmd and not stage.frozen
        ]

    def _find_stage_changes(self, stage: Any) -> Iterator[dict[str, Any]]:
        if not any(entry.hash_info for entry in stage.deps + stage.outs):
            yield _describe_change("dvc.lock", f"has no run of {stage.name}")
            return
        reason = f"changed after {stage.name} ran"
        if stage.changed_stage():
            yield _describe_change("dvc.yaml", reason)
        for path, dependency in self._dependencies[stage]:
            output = self._outputs.get(path)
            if hasattr(dependency, "params"):
                for keys in dependency.workspace_status().values():
                    name = f"{path} ({', '.join(keys)})" if isinstance(keys, dict) else path
                    yield _describe_change(name, reason)
            elif not dependency.hash_info:  # added to the stage since its run, as by an upgrade
                yield _describe_change("dvc.yaml", reason) | {"is_code": True}
            elif output and output.hash_info != dependency.hash_info:
                yield _describe_change(path, reason)
            elif self._is_stage_output(path):
                continue  # dvc.lock is consistent, and the file itself need not be present
            elif not dependency.exists:
                if _is_under(path, REQUIRED_PATHS):
                    yield _describe_change(path, reason)
            elif self._is_modified(path, dependency):
                yield _describe_change(path, reason, "dvc checkout" if output else "dvc repro")

    def _find_modified_outputs(self, paths: list[str]) -> Iterator[dict[str, Any]]:
        for path in paths:
            output = self._outputs.get(path)
            if output and output.hash_info and output.exists and self._is_modified(path, output):
                fix_command = "dvc checkout" if output.use_cache else "dvc repro"
                yield _describe_change(path, f"is not what {output.stage.name} wrote", fix_command)

    def _is_stage_output(self, path: str) -> bool:
        if path in self._outputs:
            return bool(self._outputs[path].stage.cmd)
        return _is_under(path, tuple(self._outputs))

    def _is_modified(self, path: str, entry: Any) -> bool:
        if path not in self._current_hashes:
            self._current_hashes[path] = entry.get_hash()
        return self._current_hashes[path] != entry.hash_info and not self._matches_as_crlf(entry)

    def _matches_as_crlf(self, entry: Any) -> bool:
        """In a study of 0.1.0, Git stored LF for a file that DVC had hashed with CRLF."""
        if not self._commit or entry.fs.isdir(entry.fs_path):
            return False
        content = entry.fs.read_bytes(entry.fs_path).replace(b"\n", b"\r\n")
        return bool(hashlib.md5(content).hexdigest() == entry.hash_info.value)


def _describe_change(path: str, reason: str, fix_command: str = "dvc repro") -> dict[str, Any]:
    is_code = _is_under(path, CODE_PATHS)
    return {"description": f"{path} {reason}", "fix_command": fix_command, "is_code": is_code}


def _is_under(path: str, directories: tuple[str, ...]) -> bool:
    return any(Path(path).is_relative_to(directory) for directory in directories)


if __name__ == "__main__":
    gc.disable()
    response: dict[str, Any]
    try:
        response = {"revisions": describe_revisions(*sys.argv[1:])}
    except Exception as error:
        response = {"error": " ".join(str(error).split()) or type(error).__name__}
    print(json.dumps(response), flush=True)
    os._exit(0)
