"""The diagnostic messages of `tabfit new`."""

import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import CASES_DIRECTORY, infer_study, make_table_with_column

pytestmark = pytest.mark.usefixtures("study")


@pytest.mark.parametrize(
    ("file_name", "message"),
    [
        ("genotype_case.csv", "merged, such as 'AA', 'Aa', 'aa'; --case-sensitive"),
        ("list_column.parquet", "its values are lists"),
        ("excel_subtotals.csv", "totals: the data rows 8, 16, 17"),
        ("sentinel_in_feature.csv", "99,999 in 'x'"),
    ],
)
def test_diagnostic_is_printed(file_name, message):
    assert message in infer_study(CASES_DIRECTORY / file_name).stdout


def test_binary_target_is_an_error_if_categorical_and_a_warning_if_numeric():
    with pytest.raises(TabfitError, match=r"'yes', 'no'.* does not classify"):
        infer_study(make_table_with_column("y", ["yes", "no"]))
    assert "does not classify" in infer_study(make_table_with_column("y", [0, 1])).stdout


def test_categories_that_differ_only_in_trailing_punctuation_are_reported():
    table = pd.DataFrame({"town": ["Oslo", "Bergen", "C", "C++"] * 5, "y": range(20)})
    assert "two categories" not in infer_study(table).stdout
    table.loc[4, "town"] = "Oslo."
    assert "'Oslo', 'Oslo.' are two categories" in infer_study(table).stdout
