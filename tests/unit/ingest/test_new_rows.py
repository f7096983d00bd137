"""New rows are parsed with the column names, formats and categories of the study's schema."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.exports import CSV_TEXT, EXPORTERS, TABLE
from tests.support.inference import CASES_DIRECTORY, infer_study

pytestmark = pytest.mark.usefixtures("study")


def make_table_with_random_target(**columns):
    row_count = len(next(iter(columns.values())))
    return pd.DataFrame(columns | {"y": np.random.default_rng(0).normal(size=row_count).round(3)})


def predict_with_least_squares(inferred, new_rows_path):
    x = inferred.rows[inferred.feature_names].assign(intercept=1)
    coefficients = np.linalg.lstsq(x, inferred.rows[inferred.schema.target])[0]
    return (inferred.read_new_rows(new_rows_path).assign(intercept=1) @ coefficients).tolist()


@pytest.fixture(scope="module")
def survey_study(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("survey")):
        return infer_study(CSV_TEXT, target="mass")


@pytest.mark.parametrize("export_name", EXPORTERS)
def test_exports_parse_as_new_rows(survey_study, export_name):
    rows = survey_study.read_new_rows(EXPORTERS[export_name]()).reset_index(drop=True)
    pd.testing.assert_frame_equal(rows, TABLE.drop(columns="mass"), check_dtype=False, rtol=1e-12)


def test_single_row_uses_the_decimal_mark_of_the_schema():
    inferred = infer_study(CASES_DIRECTORY / "german_train.tsv", target="cost")
    predictions = predict_with_least_squares(inferred, CASES_DIRECTORY / "german_new_one_row.tsv")
    assert predictions == [pytest.approx(865, abs=5)]


def test_header_of_years_is_detected_by_the_column_names_of_the_schema():
    inferred = infer_study(CASES_DIRECTORY / "year_columns_train.csv", target="next")
    path = CASES_DIRECTORY / "year_columns_new_reordered.csv"
    assert predict_with_least_squares(inferred, path) == [pytest.approx(2901, abs=10)]


def test_naive_timestamp_uses_the_utc_offset_of_the_schema():
    inferred = infer_study(CASES_DIRECTORY / "offset_times_train.csv", target="load")
    timestamps = inferred.read_new_rows(CASES_DIRECTORY / "offset_times_new.csv")["when"]
    assert timestamps.tolist() == [pd.Timestamp("2024-05-31 21:00")] * 2


def test_dataframe_parses_as_its_csv_file_does():
    content = make_table_with_random_target(
        alley=["NA", "Pave", "Grvl", "NA"],
        veneer=["None", "Brick", "NA", "None"],
        pool=["", "NA", "big", "big"],
        branch=["007", "012", "100", ""],
        version=["1.10", "2.5", "3", "3"],
        sold=["TRUE", "FALSE", "", "TRUE"],
    ).to_csv(index=False)
    inferred = infer_study(content, "--categorical", "version")
    assert inferred.rows["alley"].tolist() == ["NA", "Pave", "Grvl", "NA"]
    expected = inferred.rows[inferred.feature_names]
    for source in (content, pd.read_csv(io.StringIO(content))):
        pd.testing.assert_frame_equal(inferred.read_new_rows(source), expected)


def test_decimal_mark_applies_to_strings_and_not_to_floats():
    inferred = infer_study("km;y\n1.234;1,5\n2.500;7\n900;3\n")
    rows = pd.DataFrame({"km": pd.Series([1.234, "1.234", None], dtype=object)})
    np.testing.assert_array_equal(inferred.read_new_rows(rows)["km"], [1.234, 1234, np.nan])


def test_categories_are_normalized_to_those_of_the_schema():
    inferred = infer_study(make_table_with_random_target(origin=["USA", "usa", "USA", "Japan"]))
    origins = inferred.read_new_rows("origin\n usa\nJAPAN\nNew  Zealand\n")["origin"]
    assert origins.tolist() == ["USA", "Japan", "New Zealand"]


@pytest.mark.parametrize(
    ("training_values", "new_values", "expected"),
    [
        (["1.5 kg", "900 g", "2kg"], ["500 g", "3", "1 LB"], [0.5, 3, 0.45359237]),
        (["1TB", "256GB", "512 GB"], ["2 TB"], [2000]),
        (["45,000 kms", "1,200 kms", "40.5 kms"], ["1,000 km"], [1000]),
        (["20 °C", "21°C", "68 °F"], ["212 °F"], [100]),
        (["$1.2M", "$500K", "$900"], ["USD 3 million"], [3e6]),
        (["950", "1.2k", "3M"], ["2k", "7"], [2000, 7]),
        (["2h 50m", "19h", "5m"], ["1:30:00", "1 day 2 hours", "PT45M"], [90, 1560, 45]),
        (["22:20", "01:10 22 Mar", "5:30 pm"], ["12:15 AM"], [0.25]),
        (["12:30", "34:10", "1:02:00"], ["10:30"], [10.5]),
        (["< 6", "13", ">100"], ["<0.5", "≥ 20"], [0.25, 20]),
        (["15%", "20%", "5 %"], ["0.3", "40%"], [0.3, 0.4]),
        (["25/01/52", "25/01/75", "25/01/99"], ["01/02/60"], [pd.Timestamp("1960-02-01")]),
    ],
)
def test_values_are_converted_to_the_column_format(training_values, new_values, expected):
    inferred = infer_study(make_table_with_random_target(x=training_values))
    rows = inferred.read_new_rows(pd.DataFrame({"x": new_values}).to_csv(index=False))
    assert rows["x"].tolist() == [
        value if isinstance(value, pd.Timestamp) else pytest.approx(value) for value in expected
    ]


def test_inconvertible_units_get_separate_columns():
    values = ["23.4 kmpl", "17.3 km/kg", "20 kmpl", "26 km/kg", "19 kmpl"]
    inferred = infer_study(make_table_with_random_target(use=values))
    assert inferred.feature_names == ["use", "use (km/kg)"]
    rows = inferred.read_new_rows("use\n30 km/kg\n12\n")
    np.testing.assert_array_equal(rows.to_numpy(), [[np.nan, 30], [12, np.nan]])


@pytest.mark.parametrize(
    ("training_values", "new_value", "message"),
    [
        (["$5", "$7", "$9"], "€5", r"'€5' is not a number in '\$'"),
        (["15%", "20%", "5%"], "15", "'15' is not a number in '%'"),
        (["15", "20", "5"], "15%", "'15%' is not a number"),
        (["2 kg", "3 kg", "4 kg"], "3 km", "not a number in 'kg'"),
        (
            ["2024-01-05 10:00+01:00", "2024-07-05 10:00+02:00"],
            "2024-03-01 10:00",
            "with an offset",
        ),
        (["1", "2", "3"], "few", "pass --missing 'few', or correct the table$"),
    ],
)
def test_value_incompatible_with_the_column_format_raises_an_error(
    training_values, new_value, message
):
    inferred = infer_study(make_table_with_random_target(x=training_values))
    with pytest.raises(TabfitError, match=message):
        inferred.read_new_rows(f"x\n{new_value}\n")


def test_optional_column_may_be_absent_or_unparsable():
    inferred = infer_study(make_table_with_random_target(x=[1, 2, 3]))
    assert list(inferred.read_new_rows("x\n1\n", optional_names=["y"])) == ["x"]
    rows = inferred.read_new_rows("x,y\n1,soon\n2,4\n", optional_names=["y"])
    np.testing.assert_array_equal(rows["y"], [np.nan, 4])


def test_column_matches_any_unique_part_of_a_two_row_header():
    inferred = infer_study("size,use,,y\n(L),city,road,\n2.4,9,6,1\n3.5,12,9,7\n1.8,7,5,2\n")
    assert inferred.feature_names == ["size (L)", "use city", "use road"]
    for header in ("size,use city,road", "size..L.,Use_City,use.road", "size,use,\n(L),city,road"):
        assert inferred.read_new_rows(f"{header}\n2,8,7\n").to_numpy().tolist() == [[2, 8, 7]]
