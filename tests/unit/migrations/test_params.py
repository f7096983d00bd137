"""The `data` overrides that preserve the split of a study from release 0.1.0."""

import numpy as np
import pandas as pd
import pytest

from tabfit.core.hashing import hash_rows
from tabfit.ingest.params import DataParams
from tabfit.migrations.params import find_data_overrides
from tests.support.inference import read_rows, write_table

pytestmark = pytest.mark.usefixtures("study")
CSV_TEXT = (
    "code,x,ram,born,took,note,y,at\n"
    "007,1.50,8GB,25/01/52,2h 50m,Red,1,06:30\n"
    "012,-200,16GB,03/04/75,19h,n.d.,2.5,18:00\n"
    "100,,4GB,30/12/99,5m,blue,4,23:15\n"
)


@pytest.mark.parametrize("data_params", [{}, {"ignore": ["code", "ram", "took", "at"]}])
def test_overrides_preserve_the_row_hashes_of_release_0_1_0(data_params):
    path = write_table(CSV_TEXT)
    rows_in_release_0_1_0 = pd.DataFrame(
        {
            "code": [7.0, 12, 100],
            "x": [1.5, -200, np.nan],
            "ram": ["8gb", "16gb", "4gb"],
            "born": pd.to_datetime(["2052-01-25", "1975-04-03", "1999-12-30"]).as_unit("us"),
            "took": ["2h 50m", "19h", "5m"],
            "note": ["red", "n.d.", "blue"],
            "y": [1, 2.5, 4],
            "at": pd.to_datetime(
                [f"1970-01-01 {time}" for time in ("06:30", "18:00", "23:15")]
            ).as_unit("us"),
        }
    )
    overrides = find_data_overrides(DataParams(path=str(path), target="y", **data_params))
    rows = read_rows(path, **data_params | overrides)
    np.testing.assert_array_equal(hash_rows(rows), hash_rows(rows_in_release_0_1_0))


def test_overrides_allow_existing_leakage_and_are_empty_without_a_table():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 99, (40, 3)), columns=list("abc"))
    path = write_table(table.assign(y=table.a + 2 * table.b))
    assert find_data_overrides(DataParams(path=str(path), target="y")) == {"trusted": ["b", "a"]}
    assert find_data_overrides(DataParams(path="absent.csv", target="y")) == {}
