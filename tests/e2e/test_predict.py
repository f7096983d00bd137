"""Prediction in a subprocess: import side effects, stale models and output paths."""

import subprocess
import sys

import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.prediction import predict
from tests.support.studies import ROOT, copy_checkout
from tests.support.tables import make_table

TABLE = "data/sources/prices.csv"


def test_importing_prediction_changes_no_global_state():
    state = "(csv.field_size_limit(), dict(os.environ), gc.get_threshold(), warnings.filters[:])"
    script = (
        "import csv, gc, os, warnings, pandas, pyarrow.compute;"
        f"expected = {state}; import tabfit.prediction; assert expected == {state}"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_stale_models_are_rejected_with_a_suggested_fix(study_copy, tmp_path):
    predict_command = ["tabfit", "predict", TABLE]
    expected_output = study_copy.run(*predict_command)

    # Pinning another build of tabfit does not make the models stale.
    checkout = copy_checkout(tmp_path / "modified")
    with (checkout / "tabfit/core/files.py").open("a") as source_file:
        source_file.write("# changes the wheel's hash\n")
    study_copy.pin_checkout(checkout)
    assert study_copy.run(*predict_command) == expected_output

    study_copy.edit_params(lambda params: params["models"]["net"].update(epochs=2))
    export_command = ["tabfit", "export", "best", "out.keras"]
    for command in (predict_command, ["tabfit", "metrics"], export_command):
        assert "params.yaml (models) changed" in study_copy.run(*command, status=1)
    assert study_copy.run(*predict_command, "--allow-stale") == expected_output
    with pytest.raises(TabfitError, match=r"stale.*allow_stale=True"):
        predict(make_table(), study=study_copy.path)

    study_copy.repro()
    study_copy.run("git", "checkout", ".")
    assert "run `dvc checkout`" in study_copy.run(*predict_command, status=1)
    study_copy.run("dvc", "checkout", "--force")
    assert study_copy.run(*predict_command) == expected_output

    table_path = study_copy / TABLE
    table_path.chmod(0o644)  # the study's copy of the table is read-only
    with table_path.open("a") as table_file:
        table_file.write("1,75,red,50\n")
    assert "prices.csv changed" in study_copy.run(*predict_command, status=1)
    moved_path = table_path.rename(tmp_path / "rows.csv")
    assert study_copy.run("tabfit", "predict", str(moved_path)).startswith(expected_output)


def test_output_files_are_excluded_from_git_and_cannot_overwrite_study_files(study_copy):
    make_table(5).to_csv(study_copy / "../new.csv", index=False)
    for output_path in (TABLE, "params.yaml", "reports/weights.csv", "models/x.csv", "README.md"):
        output = study_copy.run("tabfit", "predict", "../new.csv", "-o", output_path, status=1)
        assert "choose another name" in output

    study_copy.run("tabfit", "predict", TABLE, "-o", "my [rows].csv")
    study_copy.run("sh", "-c", f"tabfit predict - < {TABLE} > piped.csv")
    study_copy.run("sh", "-c", f"cat {TABLE} | tabfit predict - -o out/rows.parquet")
    assert study_copy.run("git", "status", "--porcelain") == ""
    assert (study_copy / "piped.csv").read_text() == (study_copy / "my [rows].csv").read_text()
    pd.testing.assert_series_equal(
        pd.read_parquet(study_copy / "out/rows.parquet").upper,
        pd.read_csv(study_copy / "piped.csv").upper,
    )
