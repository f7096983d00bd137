import ast
from pathlib import Path
from types import SimpleNamespace

import pytest

from tabfit.training.distributed import worker

DASK_SYNCHRONOUS_UPLOAD_BYTES = 10_000
WORKER_SOURCE = Path(worker.__file__).read_bytes()


def test_the_module_is_small_enough_for_a_synchronous_upload():
    """Otherwise a joining worker could unpickle the plugin before its module is written."""
    assert len(WORKER_SOURCE) < DASK_SYNCHRONOUS_UPLOAD_BYTES


def test_the_module_parses_under_python_3_10():
    ast.parse(WORKER_SOURCE, feature_version=(3, 10))


def test_a_worker_that_joins_with_another_python_version_rejects_jobs(tmp_path):
    plugin = worker.StudyPlugin(b"", b"", {"python": "3.99"})
    plugin.setup(SimpleNamespace(name="late", local_directory=tmp_path))
    with pytest.raises(RuntimeError, match=r"worker late has Python 3\.\d+, and the study 3\.99"):
        plugin.run_job(b"")
