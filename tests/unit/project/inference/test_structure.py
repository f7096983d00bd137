"""Detection of index columns, groups and time series."""

import numpy as np
import pandas as pd
import pytest

from tests.support.inference import CASES_DIRECTORY, infer_study, make_table_with_column

pytestmark = pytest.mark.usefixtures("study")
INDICES = np.arange(120)
SHUFFLED_INDICES = np.random.default_rng(0).permutation(120)
DAYS = pd.Series(pd.date_range("2020-01-01", periods=120))


@pytest.mark.parametrize(
    ("name", "values", "method"),
    [
        ("Subject", INDICES // 4, "group"),
        ("customerID", [f"c{index % 100}" for index in SHUFFLED_INDICES], "group"),
        ("day", DAYS, "time"),
        ("day", DAYS[SHUFFLED_INDICES], "time"),
        ("day", DAYS[:30], "time"),
        ("day", DAYS[np.sort(SHUFFLED_INDICES**2 % 120)][::-1], "time"),
        ("year", 1900 + INDICES, "time"),
        ("week", INDICES + 1, "time"),
        ("month", INDICES % 12 + 1, "hash"),
        ("day", DAYS[0] + pd.to_timedelta(SHUFFLED_INDICES**2, "D"), "hash"),
        ("born", DAYS, "hash"),
    ],
)
def test_split_method_is_inferred_from_name_and_values(name, values, method):
    inferred = infer_study(make_table_with_column(name, values))
    assert inferred.split_method_and_column == (method, None if method == "hash" else name)
    assert inferred.params["train"]["refit"] == (method == "time")
    assert ("--split hash" in inferred.stdout) == (method != "hash")


def test_repeated_patient_id_is_the_group_column_and_not_a_feature():
    inferred = infer_study(CASES_DIRECTORY / "repeated_patients.csv", target="bp")
    assert inferred.split_method_and_column == ("group", "patient_id")
    assert inferred.feature_names == ["age", "dose"]
    assert inferred.compute_linear_r2() < 0.1


def test_non_contiguous_pandas_index_does_not_leak_the_target():
    inferred = infer_study(CASES_DIRECTORY / "pandas_index_after_dropna.csv")
    assert 0 < inferred.compute_linear_r2() < 0.05
