"""Write protection for the study's copy of the source table."""

from contextlib import suppress

from tabfit.core.files import WRITE_PERMISSIONS, list_files
from tabfit.core.paths import PATHS


def protect_source_tables() -> None:
    """Make each DVC-tracked table in data/sources read-only.

    `dvc exp apply` overwrites a tracked file without asking, so an edit made there could be lost.
    DVC restores files as writable, so every stage and command calls this.
    """
    for pointer_path in PATHS.sources.glob("?*.dvc"):
        for path in list_files(pointer_path.with_suffix("")).values():
            with suppress(OSError):  # another user's file, or a read-only file system
                path.chmod(path.stat().st_mode & ~WRITE_PERMISSIONS)
