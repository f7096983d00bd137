"""`tabfit predict`: input formats, row warnings, errors and the summary."""

import contextlib
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.prediction import predict
from tests.support.studies import InProcessStudy
from tests.support.tables import make_table


@pytest.fixture(scope="module")
def linear_study_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("linear")
    with contextlib.chdir(directory):
        InProcessStudy().run(make_table())
    return directory


@pytest.fixture
def linear_study(study, linear_study_directory, tmp_path):
    """A study with a trained linear model, copied into the working directory."""
    shutil.copytree(linear_study_directory, tmp_path, dirs_exist_ok=True)
    return study


def predict_csv(study, csv_text, *options):
    """Write `csv_text` to new.csv, predict it into out.csv, and return the output rows."""
    Path("new.csv").write_text(csv_text)
    study.run_command("predict", "new.csv", "-o", "out.csv", *options)
    return pd.read_csv("out.csv", keep_default_na=False)


def test_predictions_are_independent_of_column_order_and_file_format(linear_study):
    rows = pd.DataFrame({"a": [1.5], "b": [75], "colour": ["blue"]}, index=["first"])
    expected = predict(rows)
    assert expected.loc["first", "prediction"] == pytest.approx(4.5 - 150 + 5 + 200, abs=0.3)
    assert (expected["lower"] < expected["prediction"]).all()
    for csv_text in ("Colour;note;B ;a\nBLUE;x;75;1,5\n", "1.5,75,blue\n", "1.5 75 blue 0\n"):
        output_row = predict_csv(linear_study, csv_text).iloc[0]
        assert output_row["prediction"] == pytest.approx(expected["prediction"].iloc[0])
        assert output_row["warning"] == ""


def test_missing_out_of_range_and_unseen_values_get_a_warning(linear_study):
    csv_text = "a,b,colour\n,75,red\n0,1975,red\n0,75,pink\n?,75,\n0,83,red\n"
    outputs = predict_csv(linear_study, csv_text)
    assert outputs["warning"].str.replace(r" of [\d.]+ to [\d.]+$", "", regex=True).tolist() == [
        "a is missing",
        "b is far outside the training range",
        "colour has a category not seen in training",
        "a is missing; colour is missing",
        "",
    ]
    assert outputs["prediction"][[0, 2]].tolist() == pytest.approx([50, 52.3], abs=1)


def test_input_columns_are_preserved_and_formulas_are_escaped(linear_study):
    csv_text = 'prediction,a,b,colour,note\n7,-1,75,red,"=SUM(A1,A2)"\n'
    output_row = predict_csv(linear_study, csv_text).iloc[0]
    assert output_row[["prediction_input", "a", "note"]].tolist() == [7, -1, "'=SUM(A1,A2)"]


@pytest.mark.usefixtures("linear_study")
def test_an_empty_table_gets_the_output_columns():
    outputs = predict(make_table()[:0])
    assert list(outputs.columns[-4:]) == ["prediction", "lower", "upper", "warning"]


@pytest.mark.parametrize(
    ("csv_text", "options", "message"),
    [
        ("a,colour\n1,red\n", [], "needs 'b'"),
        ("a,b,colour\n1,75,red\nfew,75,red\n", [], "column 'a', data row 2: 'few'"),
        (
            "a,b,colour\n1,75,red\n",
            ["--model", "other"],
            "no model 'other'; the study has 'linear'",
        ),
        ("a,b,colour\n1,75,red\n", ["-o", "new.csv"], "is the input"),
    ],
)
def test_an_error_leaves_the_input_and_output_files_unchanged(
    linear_study, csv_text, options, message
):
    Path("out.csv").write_text("previous output")
    with pytest.raises(TabfitError, match=message):
        predict_csv(linear_study, csv_text, *options)
    assert Path("out.csv").read_text() == "previous output"
    assert Path("new.csv").read_text() == csv_text


def test_rows_with_a_target_are_scored_and_drifted_columns_are_reported(linear_study, capsys):
    rows = make_table(300, seed=1)
    outputs = predict_csv(linear_study, rows.assign(a=rows.a + 1, y=rows.y + 3).to_csv(index=False))
    stderr = capsys.readouterr().err
    assert f"{(outputs.prediction - outputs.y).abs().mean():#.4g}" in stderr
    assert "the study's test rows" in stderr
    assert "training rows: a: mean" in stderr
    assert "training rows: b" not in stderr
