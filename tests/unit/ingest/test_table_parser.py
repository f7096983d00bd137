"""Parsing of numbers, dates and categories, and the errors for unparsable values."""

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import read_rows

pytestmark = pytest.mark.usefixtures("study")


@pytest.mark.parametrize(
    ("content", "data_params", "expected"),
    [
        ('x,y\n"$1,200.50",2\n-$3,4\n', {}, [1200.5, -3]),
        ("x,y\n(1.5),2\n($20),4\n2.5-,5\n3,6\n", {}, [-1.5, -20, -2.5, 3]),
        ("x,y\n50%,2\n25%,4\n", {}, [0.5, 0.25]),
        ('x,y\n"1,234",2\n5,4\n', {"decimal": "point"}, [1234, 5]),
        ('x,y\n"1,234",2\n5,4\n', {"decimal": "comma"}, [1.234, 5]),
        ('x,y\n"1,234",2.5\n5,4\n', {}, [1234, 5]),
        ("x;y\n1.234;2,5\n5;4\n", {}, [1234, 5]),
        ("x,y\n1.234,2\n5,4\n", {}, [1.234, 5]),
        ("x;y\n-200,0;2\n5,5;4\n", {"missing": [-200]}, [np.nan, 5.5]),
        ("x,y\n1.0,2\n1,4\n2a,5\n", {"categorical": ["X"]}, ["1", "1", "2a"]),
        ("x,y\n01/02/2024,2\n", {"date_order": "day-first"}, [pd.Timestamp("2024-02-01")]),
        ("x,y\n1/31/24 1:05 PM,2\n", {}, [pd.Timestamp("2024-01-31 13:05")]),
        ("x,y\n2024-03-01T10:00:00-05:30,2\n", {}, [pd.Timestamp("2024-03-01 15:30")]),
        ("x,y\n45322,2\n20240131,3\n", {"dates": ["x"]}, [pd.Timestamp("2024-01-31")] * 2),
    ],
)
def test_value_formats_are_parsed(content, data_params, expected):
    values = read_rows(content, **data_params)["x"]
    pd.testing.assert_series_equal(values, pd.Series(expected, name="x"), check_dtype=False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3,4\nabout 5,6\n7,8\n", "column 'x', data row 3: 'about 5' is not a number"),
        ("x,y\nabout 5,6\n1,2\n3,4\n", "column 'x', data row 1: 'about 5' is not a number"),
        ("x,y\n1,2\ninf,4\n", "column 'x', data row 2: 'inf' is not a number"),
        ("x,y\n1,2\n2-,4\n3,5\n", "data row 2: '2-' is not a number"),
        (
            "x,y\n2023-02-30,2\n2023-02-03,4\n2023-02-04,4\n",
            "data row 1: '2023-02-30' is not a date",
        ),
    ],
)
def test_error_for_an_unparsable_value_includes_its_location(content, message):
    with pytest.raises(TabfitError, match=message):
        read_rows(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('x,y\n"1,234",2\n5,4\n', "column 'x': '1,234' .* data.decimal"),
        ("x;y\n1.234;2\n5;4\n", "column 'x': '1.234' .* data.decimal"),
        ("x,y\n01/02/2024,2\n03/04/2024,4\n", "column 'x': '01/02/2024' .* data.date_order"),
    ],
)
def test_error_for_an_ambiguous_format_names_the_param(content, message):
    with pytest.raises(TabfitError, match=message):
        read_rows(content)


def test_last_chunk_is_used_for_format_inference_and_checked_for_errors(monkeypatch):
    monkeypatch.setattr("tabfit.ingest.files.compression.BLOCK_SIZE", 2048)
    content = "day,late,y\n" + "01/02/2024,,1\n" * 900 + " \n25/02/2024,red,2\n"
    rows = read_rows(content)
    assert len(rows) == 901
    assert rows["day"][0] == pd.Timestamp("2024-02-01")
    assert rows["late"][900] == "red"
    with pytest.raises(TabfitError, match="column 'y', data row 902: 'x'"):
        read_rows(content + "25/02/2024,red,x\n")
