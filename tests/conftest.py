from tabfit.core.process import configure_process

configure_process()  # before NumPy loads

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.studies import FAST_MLP, InProcessStudy, StudyDirectory
from tests.support.tables import make_table


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    """Keep the tests away from the user's caches, Git settings and cluster."""
    home = tmp_path_factory.mktemp("home")
    os.environ.pop("DASK_SCHEDULER_ADDRESS", None)
    os.environ.update(
        DVC_NO_ANALYTICS="1",
        DVC_SITE_CACHE_DIR=str(home / "dvc"),
        XDG_CACHE_HOME=str(home / "cache"),
        GIT_CONFIG_GLOBAL=str(home / "gitconfig"),
        GIT_CEILING_DIRECTORIES=str(tmp_path_factory.getbasetemp()),
        NO_PROXY="127.0.0.1",
    )
    (home / "gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return InProcessStudy()


@pytest.fixture(scope="session")
def trained_study(tmp_path_factory):
    """A study made by `tabfit new`, run by DVC and committed. Tests modify only copies of it."""
    parent = StudyDirectory(tmp_path_factory.mktemp("trained"))
    make_table().to_csv(parent / "prices.csv", index=False)
    parent.run("tabfit", "new", "study", "--data", "prices.csv", "--target", "y")
    study = StudyDirectory(parent / "study")
    models = {"linear": {"kind": "linear"}, "net": FAST_MLP}
    study.edit_params(lambda params: params.update(models=models))
    study.repro()
    study.commit()
    return study


@pytest.fixture
def study_copy(trained_study, tmp_path):
    return trained_study.copy_to(tmp_path / "copy")


@pytest.fixture
def server():
    """A loopback HTTP server. Its `replies` are functions of the handler; the last one repeats."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append(self)
            httpd.replies[min(len(httpd.requests), len(httpd.replies)) - 1](self)

        def send(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests = []
        httpd.url = f"http://127.0.0.1:{httpd.server_port}/table.csv"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()
