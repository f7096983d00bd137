"""The studies that `tabfit new` creates."""

from pathlib import Path

import pandas as pd
import pytest

from tabfit.cli.table_arguments import EXAMPLE_STUDIES
from tabfit.core.errors import TabfitError
from tabfit.core.params import read_params
from tests.support.studies import StudyDirectory, read_example_params
from tests.support.tables import make_table


def test_column_roles_are_inferred_explained_and_written(study, capsys):
    special_name = 'no: "#1" {x}'  # needs quoting in YAML
    table = make_table(2500).rename(columns={"a": special_name})
    table = table.assign(
        OrderID=range(9, 7509, 3),
        instant=range(1, 2501),
        ref=[f"r{index}" for index in range(2500)],
        day=pd.date_range("2020-01-01", periods=2500),
        rest=table.y - table.b,
    )
    table.to_csv("my prices [1].csv", index=False)
    arguments = ["new", "study", "--data", "my prices [1].csv", "--target", "Y"]
    with pytest.raises(TabfitError, match=r"'y' is a function of 'rest', 'b'"):
        study.run_command(*arguments)
    study.run_command(*arguments, "--trust", "b", "--trust", "rest")

    params = read_params(Path("study/params.yaml"))
    assert params["data"]["numeric"] == [special_name, "b", "rest"]
    assert params["data"]["categorical"] == ["colour"]
    assert params["data"]["dates"] == ["day"]
    assert params["data"]["ignore"] == ["OrderID", "instant", "ref"]
    assert params["train"]["repeats"] == 2
    assert list(params["models"]) == ["ridge", "trees", "gaussian_process", "ensemble", "blend"]
    stdout = capsys.readouterr().out
    assert (stdout.count("an id"), stdout.count("an index")) == (2, 1)
    assert "Split: time, by 'day'" in stdout
    assert "4 folds twice" in stdout
    assert StudyDirectory("study").run("git", "status", "--porcelain") == ""
    assert StudyDirectory("study").repro("normalize")[-1] == "normalize"


@pytest.mark.parametrize("name", [name for name in EXAMPLE_STUDIES if name != "admissions"])
def test_an_example_study_is_committed_with_its_params_and_table(study, name):
    study.run_command("new", "study", "--study", name)
    expected_params = read_example_params(name)
    assert read_params(Path("study/params.yaml")) == expected_params
    tracked_paths = StudyDirectory("study").run("git", "ls-files").splitlines()
    for path in (expected_params["data"]["path"], ".github/workflows/review.yml", "Makefile"):
        assert path in tracked_paths
    assert Path("study/data/sources/Auto.LICENSE.md").exists() == (name == "auto-mpg")
