"""Each file format is subject to a size limit."""

import pytest

from tabfit.core.errors import TabfitError
from tabfit.ingest.limits import LIMITS
from tests.support.exports import EXPORTERS
from tests.support.inference import read_rows

pytestmark = pytest.mark.usefixtures("study")


@pytest.mark.parametrize(
    ("limit_name", "export_name"),
    [
        ("bytes of JSON or ARFF", "json lines"),
        ("bytes of JSON or ARFF", "weka"),
        ("unpacked bytes", "stata, 118"),
        ("unpacked bytes", "zip of parquet"),
        ("bytes of text", "zip"),
        ("rows", "pandas, feather"),
        ("rows", "spss"),
    ],
)
def test_file_above_a_limit_is_rejected(limit_name, export_name, monkeypatch):
    monkeypatch.setitem(LIMITS, limit_name, 10)
    with pytest.raises(TabfitError, match=f"exceeds the limit of 10 {limit_name}"):
        read_rows(EXPORTERS[export_name]())
