"""Detection of a text file's character encoding."""

import codecs
import re
from itertools import islice

from tabfit.core.errors import TabfitError
from tabfit.ingest.errors import FixableDataError, SuggestedFix
from tabfit.ingest.files.compression import ByteSource

UNICODE_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Short strings do not distinguish code pages, so any other one must be set explicitly.
DEFAULT_CODE_PAGE = "cp1252"
OTHER_CODE_PAGES = ("cp1251", "gb18030", "cp932", "cp949", "cp1253", "cp1255", "cp1256", "cp874")
SAMPLE_BYTES = 100_000
CONTEXT_BYTES = 1000  # sampled before the first non-ASCII byte
MAX_CODE_UNIT_BYTES = 4  # UTF-32
MAX_SEARCHED_BLOCKS = 8  # bounded, because the size limits have not been checked yet
MAX_EXCERPT_BYTES = 20


def detect_encoding(source: ByteSource, code_page: str | None) -> str:
    """Detect a Unicode encoding, or else return `code_page`, which defaults to cp1252.

    Raise SettingError if `code_page` is not set and the text is implausible in cp1252.
    """
    sample = _read_sample(source)
    encoding = _run_chardet(sample, [*UNICODE_ENCODINGS, code_page or DEFAULT_CODE_PAGE])
    if encoding == DEFAULT_CODE_PAGE and not code_page and (mojibake := _find_mojibake(sample)):
        suggested_encoding = _run_chardet(sample, list(OTHER_CODE_PAGES))
        raise FixableDataError(
            f"the text is not Unicode, and in {DEFAULT_CODE_PAGE} it reads {mojibake!r}",
            SuggestedFix("encoding", (suggested_encoding, "whichever it is"), is_choice=True),
        )
    return encoding


def _read_sample(source: ByteSource) -> bytes:
    """Read the bytes around the first non-ASCII byte, which may be far into the file."""
    blocks = islice(source.iter_blocks(), MAX_SEARCHED_BLOCKS)
    block = next((block for block in blocks if not block.isascii()), b"")
    first_non_ascii = re.search(rb"[\x80-\xff]", block)
    start = max(first_non_ascii.start() - CONTEXT_BYTES, 0) if first_non_ascii else 0
    start -= start % MAX_CODE_UNIT_BYTES
    return block[start : start + SAMPLE_BYTES] or source.read_head(SAMPLE_BYTES)


def _run_chardet(sample: bytes, candidates: list[str]) -> str:
    """Return the most likely of `candidates`, or the last one if none matches."""
    import chardet  # slow to import

    try:
        result = chardet.detect(
            sample, include_encodings=candidates, no_match_encoding=candidates[-1]
        )
    except ValueError:
        raise TabfitError(f"{candidates[-1]} is not supported; save the file as UTF-8") from None
    if result["encoding"] is None:
        raise TabfitError("this is neither text nor any other format of table that tabfit reads")
    encoding = codecs.lookup(result["encoding"]).name
    return "utf-8" if encoding == "ascii" else encoding


def _find_mojibake(sample: bytes) -> str | None:
    """Return an excerpt decoded as cp1252 if `sample` appears to be in a non-Latin script.

    Accented Latin letters occur one or two at a time, and letters of other scripts in longer runs.
    The bytes 0x81 and 0x8D are undefined in cp1252.
    """
    runs = re.findall(rb"[\x80-\xff]+", sample)
    non_latin_runs = [run for run in runs if len(set(run)) > 2 or b"\x81" in run or b"\x8d" in run]
    if sum(map(len, non_latin_runs)) <= sum(map(len, runs)) / 3:
        return None
    return non_latin_runs[0][:MAX_EXCERPT_BYTES].decode(DEFAULT_CODE_PAGE, "replace")
