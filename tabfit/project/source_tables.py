"""Copies the user's table into data/sources."""

import re
import shutil
from pathlib import Path

from tabfit.core.errors import TabfitError
from tabfit.core.files import list_files, write_atomically
from tabfit.core.paths import PATHS


def choose_source_path(file_name: str) -> Path:
    """Return a path in data/sources without characters that DVC or .gitignore treat as special."""
    return PATHS.sources / (re.sub(r"[^A-Za-z0-9_.-]", "_", file_name).lstrip(".") or "table")


def check_outside_source(source: Path, destination: Path) -> None:
    """Raise TabfitError if copying the directory `source` to `destination` would never end."""
    if source.is_dir() and destination.resolve().is_relative_to(source.resolve()):
        raise TabfitError(
            f"the study is inside the data directory {source.resolve()}, and would be copied into "
            "itself; name the table's file, or keep the table in a directory of its own"
        )


def copy_table(source: Path, destination: Path) -> None:
    """Replace `destination` with the content of the file or directory `source`."""
    files = list_files(source)
    if destination.is_dir():
        shutil.rmtree(destination)
    for relative_path, file in files.items():
        with write_atomically(destination / relative_path) as temp_path:
            shutil.copyfile(file, temp_path)
