"""Runs the Git and DVC command lines."""

import os
import subprocess
import sys
from pathlib import Path

from tabfit.core.errors import TabfitError


def run_git(*arguments: str | Path, cwd: Path | None = None) -> bytes:
    """Return the standard output of a Git command, or raise TabfitError with its error."""
    return _run_command("git", ["git", *arguments], cwd, {})


def try_git(*arguments: str | Path, cwd: Path | None = None) -> bytes | None:
    """Return the standard output of a Git command, or None if it fails."""
    try:
        return run_git(*arguments, cwd=cwd)
    except TabfitError:
        return None


def list_git_paths(*arguments: str | Path) -> list[Path]:
    """Return the paths that a Git command prints. `arguments` must include -z."""
    return [Path(os.fsdecode(name)) for name in run_git(*arguments).split(b"\0") if name]


def run_dvc(*arguments: str | Path, cwd: Path | None = None, **environment: str) -> bytes:
    """Run a DVC command. This Python comes first on PATH, where the stages look up `python`."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment = {"PATH": search_path, "DVC_NO_ANALYTICS": "1", **environment}
    return _run_command("dvc", [sys.executable, "-m", "dvc", *arguments], cwd, environment)


def _run_command(
    name: str, command: list[str | Path], cwd: Path | None, environment: dict[str, str]
) -> bytes:
    result = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, check=False
    )
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().splitlines() or ["no message"]
        cause = next((line for line in lines if line.startswith("error: ")), lines[-1])
        raise TabfitError(f"{name} failed: {cause.removeprefix('error: ')}")
    return result.stdout
