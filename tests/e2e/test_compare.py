"""`tabfit compare` on real commits and experiments."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support.studies import StudyDirectory, replace_in_file
from tests.support.tables import make_table


def read_fold_assignments(study):
    """Map each row's id to its fold in every repeat, or to "test"."""
    ids = pd.read_parquet(study / "data/clean.parquet").set_index("#row")["id"]
    folds = pd.read_parquet(study / "data/held_out.parquet").groupby("#row")["#fold"].agg(tuple)
    return {ids[row]: folds.get(row, "test") for row in ids.index}


def test_removing_an_informative_feature_is_reported_as_worse(study_copy):
    study_copy.edit_params(lambda params: params["data"].update(ignore=["b"]))
    command = ["tabfit", "compare", "HEAD"]
    assert "stale: params.yaml (data) changed" in study_copy.run(*command, status=1)
    study_copy.repro("clean")
    assert "changed after encode ran" in study_copy.run(*command, status=1)
    study_copy.repro()

    result = study_copy.compare_revisions("HEAD")["linear"]
    before = json.loads(study_copy.run("git", "show", "HEAD:reports/metrics.json"))
    after = json.loads((study_copy / "reports/metrics.json").read_text())
    expected_change = after["linear"]["cv"]["mae"] - before["linear"]["cv"]["mae"]
    assert result["change"] == pytest.approx(expected_change)
    assert 0 < result["low"] < result["change"] < result["high"]
    markdown = study_copy.run(*command, "--md", "--fail-on-worse", status=3)
    assert "| data.ignore |" in markdown
    assert markdown.count("| worse |") == 2
    study_copy.commit()
    assert study_copy.run(*command, "HEAD~", "--fail-on-worse").count("better") == 2


@pytest.mark.parametrize(
    "pattern", ["vendor/*.whl", "stages/train.py", "data/sources/prices.csv", "reports/cv.json"]
)
def test_stale_results_are_rejected(study_copy, pattern):
    (path,) = study_copy.path.glob(pattern)
    path.chmod(0o644)
    with path.open("a") as file:
        file.write("\n")
    assert "the workspace is stale" in study_copy.run("tabfit", "compare", "HEAD", status=1)
    if not pattern.startswith("data"):  # Git does not track the table
        study_copy.commit()
        assert "HEAD is stale" in study_copy.run("tabfit", "compare", "HEAD~", "HEAD", status=1)


def test_an_unknown_revision_is_named(trained_study):
    output = trained_study.run("tabfit", "compare", "unknown", status=1)
    assert "'unknown' is not a Git revision" in output


@pytest.mark.parametrize(
    ("section", "changes", "reason"),
    [
        ("split", {"seed": 1}, "the folds differ, because split.seed changed"),
        ("train", {"folds": 0}, "cross-validation is off"),
    ],
)
def test_fail_on_worse_rejects_incomparable_revisions(study_copy, section, changes, reason):
    study_copy.edit_params(lambda params: params[section].update(changes))
    study_copy.repro("evaluate")
    assert reason in study_copy.run("tabfit", "compare", "HEAD", "--fail-on-worse", status=4)


def test_staleness_agrees_with_dvc(study_copy):
    for directory in ("vendor", "custom"):
        (study_copy / directory / ".DS_Store").write_text("ignored")
    script = study_copy / "stages/evaluate.py"
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    pipeline_path = study_copy / "dvc.yaml"
    replace_in_file(pipeline_path, "[split]\n    outs:\n", "[split, mine.k]\n    outs:\n")
    pipeline = pipeline_path.read_text()
    pipeline_path.write_text(f"{pipeline}  note:\n    cmd: echo\n    deps: [params.yaml]\n")
    study_copy.edit_params(lambda params: params.update(mine={"k": 1}))
    study_copy.repro()
    study_copy.commit()
    assert study_copy.compare_revisions("HEAD")["net"]["verdict"] == "no clear difference"
    pipeline_path.write_text(pipeline.replace("stages.train", "stages.train argument"))
    assert "dvc.yaml changed after train" in study_copy.run("tabfit", "compare", "HEAD", status=1)


def test_revisions_with_different_rows_are_compared_on_the_shared_rows(tmp_path):
    table = make_table(400).assign(
        id=range(1000, 1400), c=np.random.default_rng(5).normal(size=400)
    )
    table["y"] += 2 * table.c
    table.loc[:3, "a"] = -9
    table[:300].drop(columns="c").to_csv(tmp_path / "first.csv", index=False)
    StudyDirectory(tmp_path).run("tabfit", "new", "study", "--data", "first.csv", "--target", "y")
    study = StudyDirectory(tmp_path / "study")
    models = {"linear": {"kind": "linear"}, "descent": {"kind": "gradient_descent", "epochs": 40}}
    study.edit_params(lambda params: params.update(models=models))
    study.repro("evaluate")
    study.commit()
    folds_before = read_fold_assignments(study)

    table.loc[10, "b"] += 1
    table.loc[300:, "b"] += 6
    table.loc[300:, "y"] -= 12
    table.drop([20, 21]).sample(frac=1, random_state=0).to_csv(tmp_path / "second.csv", index=False)
    output = study.run("tabfit", "load", "../second.csv")
    for expected in ("100 added, 2 removed, 1 changed", "added: 'c'", "Drifted: b"):
        assert expected in output
    assert "lacks 'c'" in study.run("tabfit", "load", "../first.csv", status=1)
    study.edit_params(lambda params: params["data"].update(missing=["-9"]))
    study.edit_params(lambda params: params["models"]["descent"].update(epochs=1))
    study.repro("evaluate")
    folds_after = read_fold_assignments(study)
    for row_id in folds_before.keys() & folds_after.keys():
        assert folds_after[row_id] == folds_before[row_id]

    results = study.compare_revisions("HEAD", "--fail-on-worse", status=3)
    assert (results["linear"]["verdict"], results["descent"]["verdict"]) == ("better", "worse")
    assert results["linear"]["rows"] == {"added": 100, "removed": 2, "changed": 5}
    assert {drift["column"] for drift in results["linear"]["drift"]} == {"b", "y"}
    shutil.rmtree(study / ".dvc/cache")
    assert "dvc pull" in study.run("tabfit", "compare", "HEAD", "--fail-on-worse", status=4)


def test_experiments_are_ranked_with_corrected_intervals(study_copy):
    for name, epochs in (("short", 1), ("similar", 59)):
        study_copy.run("dvc", "exp", "run", "--name", name, "-S", f"models.net.epochs={epochs}")
    ranking = study_copy.compare_revisions("HEAD", "--experiments")
    assert list(ranking) == ["similar", "short"]
    assert [result["verdict"] for result in ranking.values()] == ["no clear difference", "worse"]
    assert ranking["short"]["model"] == "net"
    assert ranking["short"]["params"] == {"models.net.epochs": 1}
    assert ranking["short"]["high"] > study_copy.compare_revisions("HEAD", "short")["net"]["high"]
