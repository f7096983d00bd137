"""Detection and validation of the header row."""

import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import read_rows

pytestmark = pytest.mark.usefixtures("study")


def test_missing_header_and_numeric_header_are_detected():
    rows = read_rows("1,a,2\n3,b,4\n", target="c3")
    assert rows.to_dict("list") == {"c1": [1, 3], "c2": ["a", "b"], "c3": [2, 4]}
    assert read_rows("0,1,2\n3,5,4\n7,5,6\n", target="2")["2"].tolist() == [4, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,X ,y\n1,2,3\n", "more than one column is called 'x'"),
        ("x,z\n1,2\n", "data.target names the column 'y'"),
    ],
)
def test_duplicate_name_or_missing_target_raises_an_error(content, message):
    with pytest.raises(TabfitError, match=message):
        read_rows(content)
