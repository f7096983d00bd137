"""Access to the bytes of a file that is uncompressed, compressed, or the only table in a zip."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from tabfit.core.errors import TabfitError, format_names
from tabfit.ingest.limits import check_limit

BLOCK_SIZE = 2**23
ZIP_MAGIC = b"PK\x03\x04"
ZIP_ENCRYPTED_FLAG = 1
OPENERS_BY_MAGIC: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
MAX_MAGIC_LENGTH = 10
WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
DOCUMENTATION_PREFIXES = ("readme", "licen", "citation", "codebook", "metadata")
DOCUMENTATION_SUFFIXES = (".md", ".pdf", ".names", ".html", ".doc", ".docx", ".png", ".jpg")


@dataclass
class ByteSource:
    """A stream of decompressed bytes that can be read repeatedly."""

    open: Callable[[], IO[bytes]]  # each call returns a new stream at offset 0
    path: Path | None = None  # set only for an uncompressed file

    def read_head(self, byte_count: int) -> bytes:
        """Read the first `byte_count` bytes, or all bytes if it is -1."""
        with self.open() as file:
            return file.read(byte_count)

    def iter_blocks(self) -> Iterator[bytes]:
        with self.open() as file:
            while block := file.read(BLOCK_SIZE):
                yield block

    def check_size(self, limit_name: str) -> None:
        """Raise TabfitError as soon as the decompressed size exceeds the named limit."""
        byte_count = 0
        for block in self.iter_blocks():
            byte_count += len(block)
            check_limit(limit_name, byte_count)

    def open_seekable(self) -> IO[bytes]:
        """Open for random access. A compressed file is decompressed into memory."""
        if self.path:
            return self.open()
        self.check_size("unpacked bytes")
        return io.BytesIO(self.read_head(-1))


def open_byte_source(path: Path) -> ByteSource:
    """Detect compression by magic number. Workbooks and npz files are returned as stored."""
    stored_source = ByteSource(lambda: path.open("rb"), path)
    first_bytes = stored_source.read_head(MAX_MAGIC_LENGTH)
    for magic, opener in OPENERS_BY_MAGIC.items():
        if first_bytes.startswith(magic):
            return ByteSource(partial(opener, path))
    if not first_bytes.startswith(ZIP_MAGIC):
        return stored_source
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    member_names = [member.filename for member in members]
    if is_npz(member_names) or WORKBOOK_MEMBERS.intersection(member_names):
        return stored_source
    tables = [member for member in members if _may_be_table(PurePosixPath(member.filename))]
    if len(tables) != 1:
        raise TabfitError(
            f"a zip must contain one table, and this contains {format_names(member_names)}; "
            "extract it"
        )
    if tables[0].flag_bits & ZIP_ENCRYPTED_FLAG:
        raise TabfitError("the zip has a password; extract it")
    check_limit("bytes of text", tables[0].file_size)
    return ByteSource(lambda: zipfile.ZipFile(path).open(tables[0]))


def is_npz(member_names: list[str]) -> bool:
    return all(name.endswith(".npy") for name in member_names)


def _may_be_table(path: PurePosixPath) -> bool:
    """Return whether a zip member is neither hidden nor documentation."""
    is_hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    is_documentation = (
        path.name.lower().startswith(DOCUMENTATION_PREFIXES)
        or path.suffix.lower() in DOCUMENTATION_SUFFIXES
    )
    return not is_hidden and not is_documentation
