"""Detection of rows that are totals of other rows."""

import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import read_rows

pytestmark = pytest.mark.usefixtures("study")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\nBP,5\nEni,4\nExxon,6\nShell,5\nTotal,4\n", ["BP", "Eni", "Exxon", "Shell", "Total"]),
        ("x,y\n1,1\n2,1\n3,2\n4,4\n5,8\n", [1, 2, 3, 4, 5]),
    ],
    ids=["category named Total", "coincidental sum"],
)
def test_data_row_that_resembles_a_total_is_kept(content, expected):
    values = read_rows(content)["x"]
    pd.testing.assert_series_equal(values, pd.Series(expected, name="x"), check_dtype=False)


def test_total_with_an_unknown_caption_raises_an_error():
    with pytest.raises(TabfitError, match="the last 'y', 20, is the sum of all above it"):
        read_rows("x,y\na,5\nb,4\nc,6\nd,5\nYhteensä,20\n")
