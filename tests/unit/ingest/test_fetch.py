"""Retries, error messages and caching of downloads, against a loopback server."""

import gzip
import hashlib
import socket
import threading
import time
import uuid

import pytest

from tabfit.core.errors import TabfitError
from tabfit.ingest import fetch
from tabfit.ingest.fetch import fetch_file

TIMEOUT_SECONDS = 0.3


@pytest.fixture(autouse=True)
def short_timeouts(monkeypatch):
    monkeypatch.setattr(fetch, "TIMEOUT_SECONDS", TIMEOUT_SECONDS)
    monkeypatch.setattr(fetch, "BACKOFF_FACTOR_SECONDS", 0.01)


@pytest.fixture
def body():
    """A unique response body, so that it is not in the download cache."""
    return f"x,y\n{uuid.uuid4()},1\n".encode()


def compute_sha256(content):
    return hashlib.sha256(content).hexdigest()


def send_truncated_body(handler):
    handler.send(200, b"x,y", **{"Content-Length": 999})


def sleep_past_timeout(handler):
    time.sleep(2 * TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    "first_reply",
    [
        lambda handler: handler.send(500),
        lambda handler: handler.send(302, Location="/moved"),
        send_truncated_body,
        sleep_past_timeout,
    ],
    ids=["500", "redirect", "truncated body", "timeout"],
)
def test_download_succeeds_after_a_transient_failure_or_redirect(server, body, first_reply):
    server.replies = [first_reply, lambda handler: handler.send(200, body)]
    assert fetch_file(server.url, compute_sha256(body)).read_bytes() == body


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (lambda handler: handler.send(404), "returned 404"),
        (lambda handler: handler.send(503), "returned 503 .*4 attempts"),
        (sleep_past_timeout, "timed out"),
        (send_truncated_body, "closed before the end of the file"),
        (lambda handler: handler.send(200, b"<!doctype html><html>Sign in"), "web page"),
        (lambda handler: handler.send(200, b"x,y\n"), "SHA-256 is [0-9a-f]{64}, but"),
    ],
    ids=["404", "503", "timeout", "truncated body", "html", "checksum mismatch"],
)
def test_failed_download_raises_an_error_with_the_cause(server, body, reply, message):
    server.replies = [reply]
    with pytest.raises(TabfitError, match=message):
        fetch_file(server.url, compute_sha256(body))


def test_retry_after_header_is_respected_up_to_a_limit(server, body):
    request_times = []

    def rate_limit_first_request(handler):
        request_times.append(time.monotonic())
        response = (429, b"") if len(request_times) == 1 else (200, body)
        handler.send(*response, **{"Retry-After": 1})

    server.replies = [rate_limit_first_request]
    assert fetch_file(server.url, compute_sha256(body)).read_bytes() == body
    assert request_times[1] - request_times[0] >= 1
    server.replies = [lambda handler: handler.send(503, **{"Retry-After": 3600})]
    with pytest.raises(TabfitError, match="with a Retry-After of 3,600 s"):
        fetch_file(server.url, None)


def test_aborted_tls_handshake_is_retried_as_a_connection_error():
    client_hellos = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def abort_handshakes():
            for _ in range(fetch.MAX_ATTEMPTS):
                with listener.accept()[0] as connection:
                    client_hellos.append(connection.recv(9999))

        threading.Thread(target=abort_handshakes, daemon=True).start()
        with pytest.raises(TabfitError, match=r"cannot connect.*4 attempts"):
            fetch_file(f"https://127.0.0.1:{listener.getsockname()[1]}/table.csv", None)
    assert len(client_hellos) == 4


def test_gzip_content_encoding_is_decoded_except_for_a_gz_file(server, body):
    compressed = gzip.compress(body)
    server.replies = [lambda handler: handler.send(200, compressed, **{"Content-Encoding": "gzip"})]
    assert fetch_file(f"{server.url}.gz", compute_sha256(compressed)).read_bytes() == compressed
    assert fetch_file(server.url, compute_sha256(body)).read_bytes() == body
    assert fetch_file(f"{server.url}.gz", None).read_bytes() == compressed
    assert fetch_file(server.url, None).read_bytes() == body


def test_duplicate_content_length_header_is_accepted(server, body):
    server.replies = [lambda handler: handler.send(200, body, **{"content-length": len(body)})]
    assert fetch_file(server.url, compute_sha256(body)).read_bytes() == body


def test_cached_file_is_reused_unless_it_is_corrupt(server, body):
    server.replies = [lambda handler: handler.send(200, body)]
    cached_path = fetch_file(server.url, compute_sha256(body))
    assert fetch_file(server.url, compute_sha256(body)) == cached_path
    assert len(server.requests) == 1
    cached_path.write_text("corrupt")
    assert fetch_file(server.url, compute_sha256(body)).read_bytes() == body


def test_url_with_credentials_in_params_is_rejected_without_printing_them(study, server):
    url = server.url.replace("//", "//me:hunter2@")
    with pytest.raises(TabfitError, match="login or token") as error:
        study.run(data={"url": url, "sha256": "0" * 64})
    assert "hunter2" not in str(error.value)
