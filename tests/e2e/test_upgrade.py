"""Studies that releases 0.1.0 and 0.2.0 created and ran, under the current tabfit."""

import io
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from tabfit.prediction import predict
from tests.support.studies import FAST_MLP, ROOT, StudyDirectory, copy_checkout, replace_in_file
from tests.support.tables import make_table

COMMITS = {
    "0.1.0": "3001721d077fa5aff0b014eaea990678aeb0f8c1",
    "0.2.0": "d0bd396c6ef9e05e66ddc15dda2c73928d7302af",
}
# A stage of the user's, as each release's manual describes it.
USER_STAGE_IMPORTS = {
    "0.1.0": "from tabfit import stage\nfrom tabfit.files import read_json, write_json\n",
    "0.2.0": "from tabfit.core import stage\nfrom tabfit.core.files import read_json, write_json\n",
}
USER_STAGE_BODY = """
stage.run(lambda: write_json("reports/count.json", len(read_json("data/cleaning.json"))))
"""
USER_STAGE_ENTRY = """
  count:  # the user's comment
    cmd: python -m stages.count
    deps: [data/cleaning.json, stages/__init__.py, stages/count.py, tabfit]
    outs:
      - reports/count.json: {cache: false}
"""
MAIN_GUARD = '\n\nif __name__ == "__main__":'


@pytest.fixture(scope="module", params=COMMITS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def released_study(version, tmp_path_factory):
    """A committed study with an edited stage script, an edited dvc.yaml and a stage of its own."""
    archive = subprocess.run(
        ["git", "archive", "--format=zip", COMMITS[version]], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy of the repository lacks the released commit")
    directory = tmp_path_factory.mktemp("released")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(directory / "code")
    table = make_table().assign(ram=["8GB", "16GB"] * 100, colour=lambda t: t.colour.str.title())
    if version == "0.1.0":  # it accepted leakage
        table["rest"] = table.y - table.b
    table.to_csv(directory / "prices.csv", index=False)
    arguments = ["new", "../study", "--data", "../prices.csv", "--target", "y"]
    StudyDirectory(directory / "code").run(sys.executable, "-m", "tabfit", *arguments)

    study = StudyDirectory(directory / "study")
    models = {"linear": {"kind": "linear"}, "net": FAST_MLP}
    study.edit_params(lambda params: params.update(models=models))
    replace_in_file(study / "stages/clean.py", "MOST_DROPPED = 0.2", "MOST_DROPPED = 0.5")
    replace_in_file(study / "stages/clean.py", MAIN_GUARD, f"\n\nprint('user code')\n{MAIN_GUARD}")
    replace_in_file(study / "dvc.yaml", "- stages/clean.py\n", "- stages/clean.py\n      - NOTES\n")
    (study / "NOTES").write_text("a dependency of the user's")
    (study / "stages/count.py").write_text(USER_STAGE_IMPORTS[version] + USER_STAGE_BODY)
    (study / "dvc.yaml").write_text((study / "dvc.yaml").read_text() + USER_STAGE_ENTRY)
    study.repro()
    study.commit()
    return study


def run_predict(study, *program):
    output = study.run(*program, "predict", "data/sources/prices.csv", "--model", "net")
    return pd.read_csv(io.StringIO(output))


def test_models_predict_the_same_before_the_upgrade(released_study):
    expected = run_predict(released_study, sys.executable, "-m", "tabfit")
    rows = pd.read_csv(released_study / "data/sources/prices.csv")
    for actual in (
        run_predict(released_study, "tabfit"),
        predict(rows, "net", released_study.path),
    ):
        for column in ("prediction", "lower", "upper"):
            np.testing.assert_allclose(actual[column], expected[column], rtol=1e-6)


def test_upgrade_keeps_edits_and_the_study_reruns_and_compares(released_study, version, tmp_path):
    study = released_study.copy_to(tmp_path / "study")
    (study / "notes.txt").write_text("not committed")
    assert "commit or stash" in study.run("tabfit", "upgrade", status=1)
    (study / "notes.txt").unlink()

    if version == "0.1.0":
        output = study.run("tabfit", "upgrade", status=1)
        assert re.findall("Conflict: (.*?):.*import from `tabfit.stage`", output) == [
            "stages/count.py"
        ]
        assert output.count("Conflict") == 1
        replace_in_file(study / "stages/count.py", "tabfit.files", "tabfit.stage")
    else:
        output = study.run("tabfit", "upgrade")
    assert "Kept your edits: stages/clean.py" in output
    assert "MAX_DROPPED_FRACTION = 0.5" in (study / "stages/clean.py").read_text()
    assert all(text in (study / "dvc.yaml").read_text() for text in ("NOTES", "the user's comment"))
    assert "# the column to predict" in (study / "params.yaml").read_text()
    assert not [name for name in ("tabfit", "docs", "pyproject.toml") if (study / name).exists()]
    if version == "0.2.0":  # the upgrade of 0.1.0 sets params, which makes the models stale
        assert len(run_predict(study, "tabfit")) == 200

    output = study.run("dvc", "repro")
    assert (output.count("Running stage"), output.count("user code")) == (9, 1)
    before = json.loads(study.run("git", "show", "HEAD:reports/cv.json"))
    after = json.loads((study / "reports/cv.json").read_text())
    assert (after["rows"], after["folds"]) == (before["rows"], before["folds"])
    verdicts = {result["verdict"] for result in study.compare_revisions("HEAD").values()}
    assert verdicts == {"no clear difference"}
    study.commit()
    assert ".png" not in study.run("git", "ls-files")
    plots = json.loads(study.run("dvc", "plots", "diff", "HEAD~", "HEAD", "--json"))["data"]
    assert len(plots["reports/figures/curves.png"]) == 2
    assert "already has" in study.run("tabfit", "upgrade")

    # A later release merges with the same edits again.
    checkout = copy_checkout(tmp_path / "later")
    replace_in_file(checkout / "stages/clean.py", "Count missing values", "Count absent values")
    study.pin_checkout(checkout)
    script = (study / "stages/clean.py").read_text()
    assert all(text in script for text in ("= 0.5", "user code", "Count absent values"))


def test_conflicts_are_named_and_lose_nothing(released_study, tmp_path):
    study = released_study.copy_to(tmp_path / "study")
    replace_in_file(study / "stages/split.py", "counts[TRAIN] < 2", "counts[TRAIN] < 20")
    replace_in_file(study / "tabfit/training/kinds/mlp.py", "np.sqrt(6 /", "np.sqrt(5 /")
    (study / "tabfit/added.py").write_text("LIMIT = 3\n")
    study.commit()
    output = study.run("tabfit", "upgrade", status=1)
    for path in ("stages/split.py", "tabfit/training/kinds/mlp.py", "tabfit/added.py"):
        assert f"Conflict: {path}" in output
    assert "counts[TRAIN] < 20" in (study / "stages/split.py").read_text()
    assert "np.sqrt(5 /" in (study / "edited_tabfit/training/kinds/mlp.py").read_text()
    assert (study / "edited_tabfit/added.py").read_text() == "LIMIT = 3\n"


def test_the_undo_command_leaves_the_rest_of_the_repository(released_study, tmp_path):
    repository = StudyDirectory(tmp_path)
    study = released_study.copy_to(tmp_path / "my study")
    study.run("rm", "-rf", ".git")
    (repository / "paper.tex").write_text("committed")
    repository.run("git", "init")
    repository.commit()
    (repository / "paper.tex").write_text("edited")
    (repository / "untracked.txt").write_text("untracked")
    status = repository.run("git", "status", "--porcelain")

    result = subprocess.run(
        [sys.executable, "-P", "-m", "tabfit", "upgrade"], cwd=study.path, capture_output=True
    )
    assert (study / "requirements-tabfit.lock").exists(), result.stderr
    repository.run("sh", "-c", re.search("`(git .*)` undoes", result.stdout.decode())[1])
    assert repository.run("git", "status", "--porcelain") == status
    assert (repository / "paper.tex").read_text() == "edited"
