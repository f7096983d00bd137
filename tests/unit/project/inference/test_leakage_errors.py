"""The fixes that `tabfit new` suggests for target leakage."""

import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import CASES_DIRECTORY, infer_study

pytestmark = pytest.mark.usefixtures("study")


@pytest.mark.parametrize(
    ("file_name", "target", "leaking_column"),
    [
        ("leak_rounded_cents.csv", "price", "price_per_m2"),
        ("leak_rounded_log.csv", "price", "log_price"),
        ("leak_inverse_unit.csv", "mpg", "l_per_100km"),
    ],
)
def test_error_suggests_ignoring_the_leaking_column(file_name, target, leaking_column):
    with pytest.raises(TabfitError, match=f"--ignore '{leaking_column}', or pass --trust"):
        infer_study(CASES_DIRECTORY / file_name, target=target)
