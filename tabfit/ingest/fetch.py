"""Download a file, verify its checksum, and cache it under its SHA-256."""

import gzip
import hashlib
import ssl
import tempfile
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tabfit.core.errors import TabfitError
from tabfit.ingest.limits import check_limit

MAX_ATTEMPTS = 4
TIMEOUT_SECONDS = 20.0
BACKOFF_FACTOR_SECONDS = 0.5
MAX_RETRY_AFTER_SECONDS = 120
BLOCK_SIZE = 2**18
HTML_SNIFF_SIZE = 2000


class RetryableError(Exception):
    """A possibly transient download failure. `response` may have a Retry-After header."""

    def __init__(self, reason: str, response: Any = None) -> None:
        super().__init__(reason)
        self.response = response


def fetch_file(url: str, sha256: str | None) -> Path:
    """Return the file's path in the user's cache directory, downloading it if necessary.

    If `sha256` is None, always download, and accept any content.
    """
    from platformdirs import user_cache_path

    cache_directory = user_cache_path("tabfit", ensure_exists=True)
    expected_sha256 = sha256 and sha256.lower()
    if expected_sha256:
        cached_path = cache_directory / expected_sha256
        if cached_path.exists() and _compute_sha256(cached_path) == expected_sha256:
            return cached_path
    with tempfile.TemporaryDirectory(dir=cache_directory) as temp_directory:
        path = Path(temp_directory, "download")
        is_gzip_encoded = _download_with_retries(url, path)
        if is_gzip_encoded and _should_decompress(path, url, expected_sha256):
            path = _decompress_gzip(path)
        actual_sha256 = _compute_sha256(path)
        if expected_sha256 and actual_sha256 != expected_sha256:
            if _is_html(path):
                raise TabfitError("the server sent a web page, not the table")
            raise TabfitError(f"the file's SHA-256 is {actual_sha256}, but data.sha256 is {sha256}")
        return path.replace(cache_directory / actual_sha256)


def redact_url(url: str) -> str:
    """Remove the credentials and the query string from a URL, for use in messages."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _download_with_retries(url: str, path: Path) -> bool:
    """Call `_download_once` until it succeeds, and return its result.

    urllib3 only computes the backoff, because its own retries do not cover a truncated body.
    """
    from urllib3.exceptions import InvalidHeader, MaxRetryError
    from urllib3.util import Retry

    retry = Retry(MAX_ATTEMPTS - 1, backoff_factor=BACKOFF_FACTOR_SECONDS)
    while True:
        try:
            return _download_once(url, path)
        except RetryableError as error:
            try:
                retry = retry.increment()
                retry_after = error.response and retry.get_retry_after(error.response)
                if retry_after and retry_after > MAX_RETRY_AFTER_SECONDS:
                    raise TabfitError(
                        f"{error} with a Retry-After of {retry_after:,.0f} s"
                    ) from None
                retry.sleep(error.response)
            except MaxRetryError:
                raise TabfitError(f"{error} ({MAX_ATTEMPTS} attempts)") from None
            except InvalidHeader:
                retry.sleep()


def _download_once(url: str, path: Path) -> bool:
    """Write the response body to `path`, and return whether it is still gzip-encoded."""
    import requests
    from tqdm import tqdm
    from urllib3.exceptions import HTTPError

    headers = {"Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if not response.ok:
                message = f"the server returned {response.status_code} {response.reason}"
                if _is_retryable_status(response.status_code):
                    raise RetryableError(message, response.raw)
                raise TabfitError(message)
            is_gzip_encoded = "gzip" in response.headers.get("Content-Encoding", "").lower()
            size = response.raw.length_remaining
            progress_bar = tqdm(desc="download", total=size, unit="B", unit_scale=True, delay=1)
            with path.open("wb") as file, progress_bar:
                for block in response.raw.stream(BLOCK_SIZE, decode_content=not is_gzip_encoded):
                    progress_bar.update(file.write(block))
                    check_limit("bytes of text", file.tell())
            return is_gzip_encoded
    # These exceptions' messages contain the URL and any token in it, so report only their type.
    except (requests.ConnectionError, requests.Timeout, HTTPError) as error:
        if _is_caused_by(error, ssl.SSLCertVerificationError):
            raise TabfitError("the server's TLS certificate cannot be verified") from None
        if _is_caused_by(error, TimeoutError):
            raise RetryableError(f"timed out after {TIMEOUT_SECONDS:g} s without data") from None
        if isinstance(error, HTTPError):
            raise RetryableError("the connection was closed before the end of the file") from None
        raise RetryableError("cannot connect to the server") from None
    except requests.RequestException as error:
        raise TabfitError(f"the download failed: {type(error).__name__}") from None


def _is_retryable_status(status_code: int) -> bool:
    return (
        status_code in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
        or status_code >= HTTPStatus.INTERNAL_SERVER_ERROR
    )


def _is_caused_by(error: BaseException | None, error_type: type[Exception]) -> bool:
    """Return whether the exception chain of `error` contains an `error_type`."""
    while error and not isinstance(error, error_type):
        error = error.__cause__ or error.__context__
    return error is not None


def _should_decompress(path: Path, url: str, expected_sha256: str | None) -> bool:
    """Return whether a gzip-encoded body was compressed only for the transfer.

    Servers also send `Content-Encoding: gzip` for a .gz file, which must stay compressed.
    """
    if expected_sha256:
        return _compute_sha256(path) != expected_sha256
    return not urlsplit(url).path.endswith("gz")


def _decompress_gzip(path: Path) -> Path:
    """Decompress `path` into a sibling file, and return that file's path."""
    output_path = path.with_name("decompressed")
    with gzip.open(path) as input_file, output_path.open("wb") as output_file:
        while block := input_file.read(BLOCK_SIZE):
            output_file.write(block)
            check_limit("bytes of text", output_file.tell())
    return output_path


def _is_html(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<html" in file.read(HTML_SNIFF_SIZE).lower()


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
