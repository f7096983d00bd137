"""Training on a real Dask scheduler and two worker processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest

from tests.support.documentation import read_code_blocks
from tests.support.studies import (
    FAST_DEFAULT_MODELS,
    copy_checkout,
    replace_in_file,
    write_custom_module,
)

STARTUP_TIMEOUT_SECONDS = 60
# Runs the Dask CLI as on a machine without tabfit.
DASK_LAUNCHER = (
    "import os, sys; from dask.__main__ import main;"
    "sys.path[:] = [p for p in sys.path if not os.path.exists(f'{p}/tabfit/cli')]; main()"
)
LOOPBACK_OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
DATA_FILE_MODEL = """
from pathlib import Path

class NearestFromFile(Nearest):
    def fit(self, task):
        count = int((Path(__file__).parent / "settings/count.txt").read_text())
        return Nearest.fit(self.model_copy(update={"count": count}), task)
"""


@pytest.fixture
def cluster(tmp_path):
    """A client, and the process of the worker named "first"."""
    processes = []
    scheduler_file = tmp_path / "scheduler.json"
    # conftest.py configures the rounding of these libraries, which a real worker would lack.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("NPY_", "OPENBLAS_", "XLA_"))
    }

    def start_process(*arguments):
        command = [sys.executable, "-c", DASK_LAUNCHER, *arguments, *LOOPBACK_OPTIONS]
        command += ["--scheduler-file", scheduler_file]
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment))

    try:
        start_process("scheduler", "--port", "0")
        for name in ("first", "second"):
            start_process("worker", "--no-nanny", "--nthreads", "1", "--name", name)
        while not scheduler_file.exists():
            assert processes[0].poll() is None
            time.sleep(0.1)
        with distributed.Client(
            scheduler_file=str(scheduler_file), timeout=STARTUP_TIMEOUT_SECONDS
        ) as client:
            client.wait_for_workers(2, timeout=STARTUP_TIMEOUT_SECONDS)
            yield client, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def count_tasks_by_worker(client):
    counts = client.run(lambda dask_worker: (dask_worker.name, dask_worker.state.executed_count))
    return dict(counts.values())


def test_a_cluster_reproduces_the_local_lock_after_a_worker_failure(study_copy, cluster, tmp_path):
    client, first_worker = cluster
    # Only the pinned build has this initialization, so the workers must be running that build.
    checkout = copy_checkout(tmp_path / "modified")
    replace_in_file(checkout / "tabfit/training/estimators/mlp.py", "np.sqrt(6 /", "np.sqrt(5 /")
    study_copy.pin_checkout(checkout)
    (wheel,) = (study_copy / "vendor").iterdir()
    assert b"limit = np.sqrt(5 /" in wheel.read_bytes()

    examples = [
        block
        for block in read_code_blocks("docs/custom.md", "python")
        if "def with_dropout(" in block or "class Nearest(" in block
    ]
    write_custom_module("models", "\n".join([*examples, DATA_FILE_MODEL]), study_copy.path)
    (study_copy / "custom/settings").mkdir()
    (study_copy / "custom/settings/count.txt").write_text("11")
    custom_models = {
        "dropout": {"kind": "keras", "build": "with_dropout", "epochs": 2},
        "nearest": {"kind": "Nearest"},
        "from_file": {"kind": "NearestFromFile"},
    }
    models = FAST_DEFAULT_MODELS | custom_models
    study_copy.edit_params(lambda params: params["models"].update(models))
    study_copy.edit_params(lambda params: params["train"].update(folds=3, repeats=1))
    study_copy.repro()
    local_lock = (study_copy / "dvc.lock").read_text()
    metrics = json.loads((study_copy / "reports/metrics.json").read_text())
    assert metrics["from_file"]["test"]["mae"] != metrics["nearest"]["test"]["mae"]

    with ThreadPoolExecutor() as executor:
        environment = {"DASK_SCHEDULER_ADDRESS": client.scheduler.address}
        future = executor.submit(
            study_copy.repro, "--force", "--downstream", "train", env=environment
        )
        while not future.done() and count_tasks_by_worker(client)["first"] < 5:
            time.sleep(0.2)
        assert not future.done(), future.result()
        first_worker.kill()
        assert future.result() == ["train", "evaluate", "plot"]
    assert count_tasks_by_worker(client)["second"] > 20
    assert (study_copy / "dvc.lock").read_text() == local_lock
    assert json.loads(study_copy.run("dvc", "status", "--json")) == {}


@pytest.mark.parametrize("port_state", ["closed", "unresponsive"])
def test_the_address_of_an_unreachable_scheduler_is_reported(study_copy, port_state):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if port_state == "unresponsive":
            listener.listen()
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        output = study_copy.run(
            "python", "-m", "stages.train", status=1, env={"DASK_SCHEDULER_ADDRESS": address}
        )
    assert output == f"error: no Dask scheduler answers at {address} (DASK_SCHEDULER_ADDRESS)\n"
