"""The Dask worker plugin. It is uploaded as a standalone module, and imports no tabfit code.

A worker has imported NumPy before tabfit can configure its rounding. The fits therefore run in a
subprocess (server.py), on the code that the client uploaded.

This file must parse under Python 3.10, so that an older worker can report its version. It must
also stay below 10,000 bytes: Dask writes a larger upload asynchronously, and a joining worker
would then unpickle the plugin before this module exists.
"""

import io
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from multiprocessing.connection import Client
from typing import Any

from distributed import WorkerPlugin, get_worker

SERVER_MODULE = "tabfit.training.distributed.server"
AUTH_KEY_BYTES = 32


class StudyPlugin(WorkerPlugin):
    """Holds one study's code and training data, and forwards its jobs to a server subprocess."""

    def __init__(
        self, code_archive: bytes, pickled_data: bytes, client_environment: dict[str, str]
    ) -> None:
        self.code_archive = code_archive
        self.pickled_data = pickled_data
        self.client_environment = client_environment

    def setup(self, worker: Any) -> None:
        """Prepare a directory and check the Python version. The first job starts the server."""
        self.worker = worker
        self.startup_lock = threading.Lock()
        self.auth_key = os.urandom(AUTH_KEY_BYTES)
        self.directory = tempfile.mkdtemp(prefix="tabfit-", dir=worker.local_directory)
        self.server_process: Any = None
        self.startup_error: str | None = None

        # The server cannot check this, because an older Python cannot parse it.
        worker_version = f"{sys.version_info.major}.{sys.version_info.minor}"
        client_version = self.client_environment["python"]
        if worker_version != client_version:
            self.startup_error = f"has Python {worker_version}, and the study {client_version}"

    def run_job(self, serialized_job: bytes) -> bytes:
        """Exchange bytes with the server, so that Dask never needs the study's classes."""
        with self.startup_lock:
            if self.server_process is None and not self.startup_error:
                self._start_server()
        if self.startup_error:
            raise RuntimeError(f"the worker {self.worker.name} {self.startup_error}")
        try:
            with Client(self.server_address, authkey=self.auth_key) as connection:
                connection.send_bytes(serialized_job)
                return connection.recv_bytes()
        except (EOFError, OSError):
            raise RuntimeError(f"its process on the worker {self.worker.name} died") from None

    def teardown(self, worker: Any) -> None:
        """Stop the server and delete the extracted code."""
        if self.server_process:
            self.server_process.kill()
            self.server_process.wait()
        shutil.rmtree(self.directory, ignore_errors=True)

    def _start_server(self) -> None:
        """Extract the code and start the server. Set `server_address` or `startup_error`."""
        zipfile.ZipFile(io.BytesIO(self.code_archive)).extractall(self.directory)
        self.server_process = subprocess.Popen(
            [sys.executable, "-m", SERVER_MODULE],
            cwd=self.directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        thread_count = self.worker.state.nthreads
        request = (self.client_environment, self.auth_key, thread_count, self.pickled_data)
        try:
            pickle.dump(request, self.server_process.stdin)
            self.server_process.stdin.flush()
            self.startup_error, self.server_address = pickle.load(self.server_process.stdout)
        except (EOFError, OSError):
            self.startup_error = "cannot start tabfit; see that worker's log"


def run_job(plugin_name: str, serialized_job: bytes) -> bytes:
    """Run a job through the current worker's plugin `plugin_name`. This is the Dask task."""
    return get_worker().plugins[plugin_name].run_job(serialized_job)
