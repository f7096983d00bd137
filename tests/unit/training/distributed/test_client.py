import sys
from types import SimpleNamespace

import pytest

from tabfit.core.errors import TabfitError
from tabfit.training.distributed.client import check_python_versions


def test_a_python_version_mismatch_names_the_worker():
    versions = {
        "scheduler": {"host": {"python": ".".join(map(str, sys.version_info))}},
        "workers": {"old": {"host": {"python": "3.9.2.final.0"}}},
    }
    client = SimpleNamespace(get_versions=lambda check: versions)
    with pytest.raises(TabfitError, match=r"the worker old runs Python 3\.9\.2, and the study 3"):
        check_python_versions(client)
