"""The column roles and `data` params that `tabfit new` infers, and the errors that it reports."""

import shlex

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import CASES_DIRECTORY, infer_study, make_table_with_column, read_rows
from tests.support.tables import make_table

pytestmark = pytest.mark.usefixtures("study")
INDICES = np.arange(120)
SHUFFLED_INDICES = np.random.default_rng(0).permutation(120)


@pytest.mark.parametrize(
    ("name", "values", "expected_role"),
    [
        ("Serial No.", SHUFFLED_INDICES, "ignored"),
        ("Unnamed: 0", SHUFFLED_INDICES * 2, "ignored"),
        ("instant", INDICES + 1, "ignored"),
        ("mail", [f"u{i}@example.invalid" for i in INDICES], "ignored"),
        ("price index", SHUFFLED_INDICES * 3, "number"),
        ("No. of beds", SHUFFLED_INDICES, "number"),
        ("patient age", INDICES % 40, "number"),
        ("sale date", 45_000 + SHUFFLED_INDICES**2 % 997, "date"),
        ("zip", [10115, 80331, 20095], "category"),
        ("region_id", [1, 2, 3], "category"),
        ("tax class", ["1", "2", "4", "1", "1B", "2A"], "category"),
        ("style", ["1Fam", "2Story", "1.5Fin"], "category"),
        ("seat", ["12A", "14C", "3F"], "category"),
        ("rooms", ["1", "2", "3", "4+"], "category"),
        ("age", ["<30", "30-39", "40-49", ">50"], "category"),
        ("stops", ["1 stop", "2 stops", "non-stop"], "category"),
        ("screen", ["1920x1080", "1366x768"], "category"),
        ("term", ["36 months", "60 months"], "number"),
        ("cpu", [f"Intel Core i{i % 4} {i % 11}GHz" for i in INDICES], "text"),
        ("name", [f"Ann {chr(65 + i % 26)}{chr(97 + i // 26)}son" for i in INDICES], "text"),
    ],
)
def test_role_is_inferred_from_name_and_values(name, values, expected_role):
    assert infer_study(make_table_with_column(name, values)).get_column(name).role == expected_role


@pytest.mark.parametrize(
    ("file_name", "target", "row_count", "feature_names"),
    [
        ("multiline_text_10_lines.csv", "rent", 60, ["area", "description", "rooms"]),
        ("r_write_table_rownames.txt", "y", 60, ["dose", "age"]),
        ("footnote.csv", "y", 14, ["v", "x"]),
        ("excel_subtotals.csv", "y", 14, ["v", "x"]),
        ("list_column.parquet", "y", 14, ["x"]),
        ("real_features_dropped_as_ids.csv", "cost", 40, ["week", "No. of employees", "x"]),
        ("pandas_index_after_dropna.csv", "y", 197, ["x"]),
    ],
)
def test_only_data_rows_and_feature_columns_are_selected(
    file_name, target, row_count, feature_names
):
    inferred = infer_study(CASES_DIRECTORY / file_name, target=target)
    assert len(inferred.rows) == row_count
    assert inferred.feature_names == feature_names


def test_varied_unparsable_values_are_coerced_to_missing():
    table = make_table(120).astype({"b": object})
    table.loc[[3, 9, 27, 81], "b"] = ["broken", "see note", "tbd", "??"]
    inferred = infer_study(table)
    assert inferred.rows["b"].isna().sum() == 4
    assert inferred.params["data"]["lenient"] == ["b"]
    assert "In 'b', 4 values such as 'broken'" in inferred.stdout


def test_all_errors_are_reported_with_one_command_that_fixes_them():
    table = make_table(120).round()
    table = table.assign(when="01/02/2024", load="1,234", twice=2 * table.y)
    table = table.astype(int, errors="ignore").astype({"a": object})
    table.loc[5, "a"] = "-x y"
    with pytest.raises(TabfitError, match="4 problems") as error:
        infer_study(table)
    fix_command = shlex.split(str(error.value).partition("run: ")[2])
    assert fix_command[:7] == ["tabfit", "new", "study", "--data", "table", "--target", "y"]
    inferred = infer_study(table, *fix_command[7:])
    assert inferred.feature_names == ["a", "b", "colour", "when", "load"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "a"], "a study predicts one column"),
        (["--ignore", "color"], "--ignore names the column 'color'"),
    ],
)
def test_invalid_flag_raises_an_error(flags, message):
    with pytest.raises(TabfitError, match=message):
        infer_study(make_table(), *flags)


def test_inferred_column_formats_apply_to_later_versions_of_the_table():
    inferred = infer_study("km;day;mass;y\n1.234,5;25/01/52;1 kg;1\n7;01/02/75;2 kg;5\n")
    data_params = inferred.params["data"]
    rows = read_rows("km;day;mass;y\n8.500;01/02/60;500 g;1\n", **data_params)
    assert rows.iloc[0, :3].tolist() == [8500, pd.Timestamp("1960-02-01"), 0.5]
    rows = read_rows("km,day,mass,y\n8.5,1960-02-01,0.5,1\n", **data_params)
    assert rows.iloc[0, :3].tolist() == [8.5, pd.Timestamp("1960-02-01"), 0.5]
