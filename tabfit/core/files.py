"""Atomic writes of text, JSON and npz files, and directory listings."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

WRITE_PERMISSIONS = 0o222
# Files that Python, editors and file managers create. .dvcignore lists the same patterns.
IGNORED_PATTERNS = (
    "__pycache__",
    ".ipynb_checkpoints",
    ".DS_Store",
    "._*",
    "Thumbs.db",
    "desktop.ini",
    "*.sw?",
    "*~",
    "*.orig",
)


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f".partial.{path.name}")
    temp_path.unlink(missing_ok=True)  # a killed process may have left a hard link here
    try:
        yield temp_path
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)


def write_bytes(path: str | Path, content: bytes) -> None:
    """Write `content` atomically, creating the parent directories."""
    with write_atomically(path) as temp_path:
        temp_path.write_bytes(content)


def write_text(path: str | Path, text: str) -> None:
    """Write `text` atomically, as UTF-8."""
    write_bytes(path, text.encode())


def write_json(path: str | Path, value: Any) -> None:
    """Write `value` atomically, as indented JSON. NaN and infinity raise ValueError."""
    write_text(path, json.dumps(value, indent=1, allow_nan=False, ensure_ascii=False) + "\n")


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


def write_arrays(path: str | Path, arrays: dict[str, Any]) -> None:
    """Write `arrays` atomically, as an uncompressed npz file without pickled objects."""
    import numpy as np

    with write_atomically(path) as temp_path:
        np.savez(temp_path, allow_pickle=False, **arrays)


def map_first_array(path: str | Path) -> np.ndarray:
    """Memory-map the first array of a `write_arrays` file, which `np.load` cannot do."""
    import numpy as np

    with Path(path).open("rb") as file:
        file.seek(file.read(1024).index(np.lib.format.MAGIC_PREFIX))
        np.lib.format.read_magic(file)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
        return np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran_order else "C")


def is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def list_files(path: Any) -> dict[str, Any]:
    """Return the files under the directory `path`, by relative POSIX path and in sorted order.

    `path` is a Path or a package resource. A single file has the key "", and an absent path
    gives {}.
    """
    if not path.is_dir():
        return {"": path} if path.is_file() else {}
    children: list[Traversable] = sorted(path.iterdir(), key=lambda child: child.name)
    return {
        f"{child.name}/{relative_path}".removesuffix("/"): file
        for child in children
        if not any(fnmatch(child.name, pattern) for pattern in IGNORED_PATTERNS)
        for relative_path, file in list_files(child).items()
    }


def stat_files(path: Path) -> list[tuple[str, int, int]]:
    """Return the name, size and modification time of each file at `path`, to detect edits."""
    stats = {name: file.stat() for name, file in list_files(path).items()}
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
