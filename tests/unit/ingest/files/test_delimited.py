"""Splitting of delimited text into rows and fields."""

import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import CASES_DIRECTORY, infer_study, read_rows

pytestmark = pytest.mark.usefixtures("study")


@pytest.mark.parametrize(
    ("content", "data_params", "expected"),
    [
        ("x,y\n1,2,\n3,4,\n", {}, [1, 3]),
        ("x,y,\n1,2\n3,4\n", {}, [1, 3]),
        ("x, y\n1, 2\n   \n3, 4\n", {}, [1, 3]),
        ("x,y\n#1,2\n#a,4\n", {}, ["#1", "#a"]),
        ('x,y\n"two\nlines",2\nb,4\n', {}, ["two lines", "b"]),
        ('y,x\n1,"a, b\nc, 2"\n3,d\n', {}, ["a, b c, 2", "d"]),
        ("1 2\n3 4\n", {"columns": ["x", "y"]}, [1, 3]),
        (",x,y\n0,7,2\n1,8,4\n", {}, [7, 8]),
    ],
)
def test_irregular_lines_are_split_into_fields(content, data_params, expected):
    values = read_rows(content, **data_params)["x"]
    pd.testing.assert_series_equal(values, pd.Series(expected, name="x"), check_dtype=False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,z,y\n1,2,3\n1,2,3\n1,2,3\n4,5", "data row 4 has 2 fields"),
        ("x,y\n1,2\n1,2,5\n3,4\n5,6\n7,8\n", "data row 2 has 3 fields"),
    ],
)
def test_wrong_field_count_raises_an_error(content, message):
    with pytest.raises(TabfitError, match=message):
        read_rows(content)


@pytest.mark.parametrize(
    ("file_name", "line_number"), [("unclosed_quote_last_column.csv", 12), ("ditto_marks.csv", 3)]
)
def test_unclosed_quote_raises_an_error(file_name, line_number):
    with pytest.raises(TabfitError, match=f"line {line_number} opens a quote"):
        infer_study(CASES_DIRECTORY / file_name)


@pytest.mark.parametrize("last_lines", ["NA,7\n", " 1 234 ,7\n", "5,7\n\nSource: our lab\n"])
def test_fallback_to_a_slower_reader_yields_each_row_once(monkeypatch, last_lines):
    monkeypatch.setattr("tabfit.ingest.files.compression.BLOCK_SIZE", 2048)
    lines = "".join(f"{index}.5,{index}\n,\n" for index in range(900))
    assert read_rows(f"x,y\n{lines}{last_lines}")["y"].tolist() == [*range(900), 7]
