"""Inference of a column's unit, clock format, century and date order."""

import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.exports import EXPORTERS
from tests.support.inference import CASES_DIRECTORY, infer_study

pytestmark = pytest.mark.usefixtures("study")


def test_units_are_read_from_a_header_row_or_from_the_values():
    assert infer_study(EXPORTERS["logger"]()).params["data"]["units"] == {"mass": "g", "y": "mV"}
    assert infer_study(EXPORTERS["spectrometer"]()).get_column("mass").unit == "mg"


@pytest.mark.parametrize(
    ("file_name", "target", "flags", "column_name", "expected_head", "expected_unit"),
    [
        ("units_in_numbers.csv", "price", [], "mileage", [17.2, 18.4], "kmpl"),
        ("detection_limit_majority.csv", "y", [], "lead", [0.1794, 0.025], None),
        ("duration_over_24h.csv", "cost", [], "runtime", [2334, 1114], "min"),
        ("durations_mm_ss.csv", "y", [], "v", [12.5, 1145 / 60], "min"),
        ("leading_zero_codes.csv", "y", [], "branch", ["101", "007"], None),
        ("genotype_case.csv", "y", [], "v", ["AA", "AA"], None),
        ("genotype_case.csv", "y", ["--case-sensitive", "v"], "v", ["AA", "Aa", "aa"], None),
        (
            "yy_mm_dd.csv",
            "y",
            ["--date-order", "year-first"],
            "v",
            [pd.Timestamp("2024-03-15")],
            None,
        ),
    ],
)
def test_column_has_the_expected_values_and_unit(
    file_name, target, flags, column_name, expected_head, expected_unit
):
    inferred = infer_study(CASES_DIRECTORY / file_name, *flags, target=target)
    assert inferred.rows[column_name].head(len(expected_head)).tolist() == expected_head
    assert inferred.get_column(column_name).unit == expected_unit


@pytest.mark.parametrize(
    ("file_name", "target", "min_r2"),
    [
        ("birth_two_digit_year.csv", "premium", 0.98),
        ("units_in_numbers.csv", "price", 0.9),
        ("detection_limit_majority.csv", "y", 0.9),
        ("duration_over_24h.csv", "cost", 0.9),
    ],
)
def test_parsed_values_preserve_a_linear_relation_to_the_target(file_name, target, min_r2):
    assert min_r2 < infer_study(CASES_DIRECTORY / file_name, target=target).compute_linear_r2() < 1


@pytest.mark.parametrize(
    ("file_name", "message"),
    [
        ("yy_mm_dd.csv", "--date-order year-first"),
        ("mixed_currencies.csv", r"mixes '\$', '€', '¥', '£'"),
        ("mixed_percent.csv", "mixes '%' with numbers"),
    ],
)
def test_ambiguous_or_mixed_format_raises_an_error(file_name, message):
    with pytest.raises(TabfitError, match=message):
        infer_study(CASES_DIRECTORY / file_name)
