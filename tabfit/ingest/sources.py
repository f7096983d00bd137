"""Open a file as a RawTable. The format is detected from the content, not from the extension."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from gzip import BadGzipFile
from pathlib import Path

import pyarrow as pa

from tabfit.core.errors import TabfitError
from tabfit.ingest.files import columnar, loaders
from tabfit.ingest.files.columnar import open_dataframe
from tabfit.ingest.files.compression import ZIP_MAGIC, ByteSource, is_npz, open_byte_source
from tabfit.ingest.files.decoding import detect_encoding
from tabfit.ingest.files.delimited import open_delimited
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.raw_table import RawTable

CORRUPT_FILE_ERRORS = (
    pa.ArrowException,
    zipfile.BadZipFile,
    BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
)
MAGIC_SNIFF_SIZE = 64
TEXT_SNIFF_SIZE = 2**18
PARQUET_MAGIC = b"PAR1"
FEATHER_MAGIC = b"ARROW1"
XLS_MAGIC = b"\xd0\xcf\x11\xe0"
STATA_PATTERN = rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01"
SPSS_PATTERN = rb"\$FL[23]"
SAS_PATTERN = rb"\x00{12}\xc2\xea\x81\x60"
SAS_XPORT_PATTERN = rb"HEADER RECORD\*{7}LIB"
JSON_PATTERN = r'\s*(\[\s*)?(\{\s*"|\[\s*["\d-])|\s*\[\s*\]\s*$'
ARFF_PATTERN = r"(?i)(\s*%.*\n)*\s*@relation\b"


@contextmanager
def prefix_errors(source: str | Path) -> Iterator[None]:
    """Reraise read errors as TabfitError, with `source` as a prefix of the message."""
    try:
        yield
    except TabfitError as error:
        raise TabfitError(f"{source}: {error}") from None
    except UnicodeError:
        raise TabfitError(f"{source}: its text mixes encodings; save it as CSV UTF-8") from None
    except CORRUPT_FILE_ERRORS as error:
        reason = str(error).partition("\n")[0]
        raise TabfitError(f"{source}: the file is corrupt or truncated: {reason}") from None


def open_raw_table(path: Path, options: ReadOptions, *expected_names: str) -> RawTable:
    """Open a table file, or a directory of Parquet files.

    `expected_names` are column names that help to locate the header row and the worksheet. The
    table should contain the first, and may contain the others.
    """
    if path.is_dir():
        return columnar.open_parquet_directory(path)
    if not path.exists():
        raise TabfitError("there is no such file; if DVC tracks it, run `dvc pull`")
    source = open_byte_source(path)
    known_names = [*expected_names, *options.referenced_columns]
    magic = source.read_head(MAGIC_SNIFF_SIZE)
    if magic.startswith(PARQUET_MAGIC):
        return columnar.open_parquet(source.path or source.open_seekable())
    if magic.startswith(FEATHER_MAGIC):
        return columnar.open_feather(source.path or source.open_seekable())
    if magic.startswith((ZIP_MAGIC, XLS_MAGIC)):
        return _open_npz_or_workbook(source, options, known_names)
    encoding = options.encoding
    for pattern, load_file in (
        (STATA_PATTERN, loaders.load_stata),
        (SPSS_PATTERN, loaders.load_spss),
        (SAS_PATTERN, partial(loaders.load_sas, variant="sas7bdat", code_page=encoding)),
        (SAS_XPORT_PATTERN, partial(loaders.load_sas, variant="xport", code_page=encoding)),
    ):
        if re.match(pattern, magic):
            source.check_size("unpacked bytes")
            with source.open_seekable() as file:
                return open_dataframe(load_file(file))
    return _open_text_file(source, options, known_names)


def _open_npz_or_workbook(
    source: ByteSource, options: ReadOptions, known_names: Sequence[str]
) -> RawTable:
    with source.open_seekable() as file:
        if zipfile.is_zipfile(file) and is_npz(zipfile.ZipFile(file).namelist()):
            return open_dataframe(loaders.load_npz(file))
        from tabfit.ingest.files.workbook import open_workbook  # slow to import

        return open_workbook(file, options, known_names)


def _open_text_file(
    source: ByteSource, options: ReadOptions, known_names: Sequence[str]
) -> RawTable:
    """Open JSON, ARFF or delimited text."""
    encoding = detect_encoding(source, options.encoding)
    prefix = source.read_head(TEXT_SNIFF_SIZE).decode(encoding, "ignore")
    if prefix.lstrip().lower().startswith(("<!doctype html", "<html", "<?xml")):
        raise TabfitError("this is a web page or XML, not a table; save it as CSV or xlsx")
    for pattern, load_text in (
        (JSON_PATTERN, loaders.load_json),
        (ARFF_PATTERN, loaders.load_arff),
    ):
        if re.match(pattern, prefix):
            source.check_size("bytes of JSON or ARFF")
            return open_dataframe(load_text(source.read_head(-1).decode(encoding)))
    return open_delimited(source, encoding, options, known_names)
