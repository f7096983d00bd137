"""The Dask client: uploads the study once, then submits one small task per fit."""

import asyncio
import logging
import pickle
import platform
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from tabfit.core.environment import describe_environment
from tabfit.core.errors import TabfitError
from tabfit.training.distributed.packaging import (
    build_code_archive,
    import_module_file,
    write_worker_module,
)
from tabfit.training.distributed.serialization import serialize_message
from tabfit.training.estimators.base import ProgressCallback
from tabfit.training.training_data import FitJob, FitResult, TrainingData

CONNECT_TIMEOUT_SECONDS = 5


@contextmanager
def open_cluster_executor(address: str, training_data: TrainingData) -> Iterator[Any]:
    """Yield a function that submits a fit job to the Dask scheduler at `address`."""
    with _connect_to_scheduler(address) as client:
        check_python_versions(client)
        with _install_study(client, training_data) as submit_task:
            if not client.nthreads():
                print(f"Waiting for a worker to join {address}")
            yield _JobSubmitter(submit_task).submit_job


def check_python_versions(client: Any) -> None:
    """Raise if the scheduler or a connected worker runs another minor version of Python.

    Another version may fail to unpickle the training data, or give different results.
    """
    versions = client.get_versions(check=False)
    nodes = {"the scheduler": versions["scheduler"]}
    nodes |= {f"the worker {name}": node for name, node in versions["workers"].items()}
    local_version = platform.python_version()
    for description, node in nodes.items():
        remote_version = ".".join(node["host"]["python"].split(".")[:3])
        if remote_version.split(".")[:2] != local_version.split(".")[:2]:
            raise TabfitError(
                f"{description} runs Python {remote_version}, and the study {local_version}; "
                "start it with the same version"
            )


def _connect_to_scheduler(address: str) -> Any:
    """Return a Dask client for `address`, or raise after CONNECT_TIMEOUT_SECONDS."""
    try:
        import distributed
    except ImportError:
        raise TabfitError(
            "DASK_SCHEDULER_ADDRESS is set, but Dask is missing; run `make extras`"
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)

    async def probe_handshake() -> None:
        connection_args = distributed.Security().get_connection_args("client")
        connection = await distributed.comm.connect(address, **connection_args)
        await connection.close()

    try:
        # Dask's timeout excludes the handshake, so an unresponsive listener would hang the client.
        asyncio.run(asyncio.wait_for(probe_handshake(), CONNECT_TIMEOUT_SECONDS))
        return distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS)
    except OSError, ValueError:
        raise TabfitError(
            f"no Dask scheduler answers at {address} (DASK_SCHEDULER_ADDRESS)"
        ) from None


@contextmanager
def _install_study(client: Any, training_data: TrainingData) -> Iterator[Callable[[bytes], Any]]:
    """Install the study on the cluster, and yield a function that submits a serialized job.

    Worker plugins also reach workers that join later or replace a dead one. The upload plugins
    are those of `Client.upload_file`, registered by name so that they can be removed.
    """
    from distributed.diagnostics.plugin import SchedulerUploadFile, UploadFile

    # The module is sent as source: bytecode would crash a worker that runs another Python.
    with tempfile.TemporaryDirectory() as temp_directory:
        module_path = write_worker_module(Path(temp_directory))
        worker_module = import_module_file(module_path)
        scheduler_upload = SchedulerUploadFile(str(module_path))
        worker_upload = UploadFile(str(module_path))
    study_plugin = worker_module.StudyPlugin(
        build_code_archive(), pickle.dumps(training_data), describe_environment()
    )
    plugin_name = f"tabfit-{uuid.uuid4().hex}"
    upload_name = f"{plugin_name}-upload"

    def submit_task(serialized_job: bytes) -> Any:
        return client.submit(worker_module.run_job, plugin_name, serialized_job, pure=False)

    # A joining worker loads plugins in registration order, so the upload must come first.
    registrations = (
        (scheduler_upload, upload_name, client.unregister_scheduler_plugin),
        (worker_upload, upload_name, client.unregister_worker_plugin),
        (study_plugin, plugin_name, client.unregister_worker_plugin),
    )
    with ExitStack() as cleanup:
        for plugin, name, unregister in registrations:
            cleanup.callback(_unregister_plugin, unregister, name)
            client.register_plugin(plugin, name)
        yield submit_task


def _unregister_plugin(unregister: Callable[[str], object], name: str) -> None:
    # The scheduler may be unreachable, or the registration may have failed.
    with suppress(OSError, RuntimeError, ValueError):
        unregister(name)


class _JobSubmitter:
    """Adapts Dask futures to `concurrent.futures`, and prints each worker warning once."""

    def __init__(self, submit_task: Callable[[bytes], Any]) -> None:
        self._submit_task = submit_task
        self._printed_warnings: set[str] = set()

    def submit_job(self, job: FitJob, on_progress: ProgressCallback) -> Future[FitResult]:
        """Submit `job`. Progress is reported once, when the fit has finished."""
        future: Future[FitResult] = Future()

        def resolve_future(dask_future: Any) -> None:
            if not future.set_running_or_notify_cancel():
                return
            result = self._read_result(dask_future, job)
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                on_progress(1)
                future.set_result(result)

        self._submit_task(serialize_message(job)).add_done_callback(resolve_future)
        return future

    def _read_result(self, dask_future: Any, job: FitJob) -> FitResult | Exception:
        try:
            result, warning = pickle.loads(dask_future.result())
        except Exception as error:
            return TabfitError(f"a fit of {job.model_name!r} failed on the cluster: {error}")
        if warning and warning not in self._printed_warnings:
            self._printed_warnings.add(warning)
            print(f"Warning: {warning}")
        return result
