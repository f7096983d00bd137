"""Writes a stage's large outputs so that DVC does not need to hash them afterwards on one core.

DVC stores a file's MD5 with its inode, modification time and size, and uses it until those change.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tabfit.core import dvc_adapter
from tabfit.core.files import WRITE_PERMISSIONS, write_atomically

MIN_PREHASHED_BYTES = 2**28  # hashing a smaller file takes less time than importing DVC
HASH_BLOCK_BYTES = 2**22


def link_or_copy(source: Path, destination: Path) -> None:
    """Copy `source`, or hard-link it if it is itself a read-only link to the DVC cache."""
    stat = source.lstat()
    is_cache_link = stat.st_nlink > 1 and not stat.st_mode & WRITE_PERMISSIONS
    with write_atomically(destination) as temp_path:
        if is_cache_link and stat.st_dev == temp_path.parent.stat().st_dev:
            temp_path.hardlink_to(source)
        else:
            shutil.copyfile(source, temp_path)
    if _should_prehash(destination) and (md5 := dvc_adapter.get_known_md5(source)):
        dvc_adapter.record_md5(destination, md5)


@contextmanager
def write_with_hashing(path: str | Path) -> Iterator[tuple[Path, Callable[[], object]]]:
    """Write an append-only file atomically, while a thread hashes it.

    Yields the temporary path, and a function to call whenever the file has grown.
    """
    md5 = hashlib.md5(usedforsecurity=False)
    futures: list[Future[None]] = []
    with (
        write_atomically(path) as temp_path,
        temp_path.open("w+b") as file,
        ThreadPoolExecutor(1) as executor,
    ):

        def hash_new_bytes() -> None:
            while _should_prehash(temp_path) and (block := file.read(HASH_BLOCK_BYTES)):
                md5.update(block)

        def schedule_hashing() -> None:
            futures.append(executor.submit(hash_new_bytes))

        yield temp_path, schedule_hashing
        schedule_hashing()
        is_prehashed = _should_prehash(temp_path)
        if is_prehashed:
            dvc_adapter.open_workspace()  # imports DVC while the thread finishes
        for future in futures:
            future.result()
    if is_prehashed:
        dvc_adapter.record_md5(Path(path), md5.hexdigest())


def _should_prehash(path: Path) -> bool:
    return "DVC_STAGE" in os.environ and path.stat().st_size >= MIN_PREHASHED_BYTES
