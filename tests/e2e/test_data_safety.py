"""The user's table is neither lost nor committed to Git."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.studies import StudyDirectory, copy_checkout
from tests.support.tables import make_table

TABLE = "data/sources/prices.csv"
LINEAR_ONLY = {"linear": {"kind": "linear"}}


def is_writable(path):
    return bool(path.stat().st_mode & 0o222)


def test_tables_that_commands_read_inside_the_study_stay_out_of_git(study_copy):
    for name in ("new [1].csv", "rows.csv"):
        make_table(seed=1).to_csv(study_copy / name, index=False)
    make_table().drop(columns="y").to_csv(study_copy / "rejected.csv", index=False)
    study_copy.run("tabfit", "predict", "rows.csv")
    study_copy.run("tabfit", "load", "rejected.csv", status=1)
    study_copy.run("tabfit", "load", "new [1].csv")
    study_copy.commit()
    assert study_copy.run("git", "ls-files", "*.csv") == ""


def test_figures_show_real_categories_and_stay_out_of_git(tmp_path):
    patients = np.resize(["Patient Alpha", "Patient Beta", "Patient Gamma"], 200)
    make_table().assign(patient_name=patients).to_csv(tmp_path / "prices.csv", index=False)
    StudyDirectory(tmp_path).run("tabfit", "new", "study", "--data", "prices.csv", "--target", "y")
    study = StudyDirectory(tmp_path / "study")
    study.edit_params(lambda params: params.update(models=LINEAR_ONLY, report={"formats": ["svg"]}))
    study.repro()
    study.commit()
    assert "Patient Alpha" in (study / "reports/figures/levels.svg").read_text()
    tracked = study.run("git", "ls-files", "reports").split()
    assert tracked == ["reports/cv.json", "reports/environment.json", "reports/metrics.json"]
    study.run("git", "grep", "--ignore-case", "patient alpha", "HEAD", status=1)


def test_loading_a_table_into_tabfits_repository_moves_its_figures_out_of_git(tmp_path):
    checkout = StudyDirectory(copy_checkout(tmp_path / "checkout"))
    checkout.run("git", "init")
    checkout.commit()
    assert ".png" in checkout.run("git", "ls-files")
    shutil.copy(checkout / "data/sources/Auto.data", tmp_path / "cars.txt")
    checkout.run("tabfit", "load", "../cars.txt")
    checkout.commit()
    assert ".png" not in checkout.run("git", "ls-files")
    assert "reports/figures: {cache: true}" in (checkout / "dvc.yaml").read_text()


def test_the_copy_of_the_table_is_read_only(study_copy, tmp_path):
    assert not is_writable(study_copy / TABLE)
    make_table(seed=1).to_csv(tmp_path / "second.csv", index=False)
    study_copy.run("tabfit", "load", "../second.csv")
    assert not is_writable(study_copy / TABLE)
    assert is_writable(tmp_path / "second.csv")

    study_copy.run("git", "restore", ".")
    study_copy.run("dvc", "checkout")
    study_copy.run("dvc", "exp", "run", "--name", "short", "-S", "models.net.epochs=1")
    study_copy.run("dvc", "exp", "apply", "short")
    assert not is_writable(study_copy / TABLE)


def test_a_study_is_not_copied_into_itself(study_copy, tmp_path):
    (tmp_path / "parts").mkdir()
    make_table().to_parquet(tmp_path / "parts/0.parquet")
    command = ["tabfit", "new", "study", "--data", ".", "--target", "y"]
    assert "copied into itself" in StudyDirectory(tmp_path / "parts").run(*command, status=1)
    assert os.listdir(tmp_path / "parts") == ["0.parquet"]  # noqa: PTH208
    assert "copied into itself" in study_copy.run("tabfit", "load", "..", status=1)


def test_one_of_several_concurrent_new_commands_succeeds(tmp_path):
    make_table().to_csv(tmp_path / "prices.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "tabfit",
        "new",
        "study",
        "--data",
        "prices.csv",
        "--target",
        "y",
    ]
    processes = [subprocess.Popen(command, cwd=tmp_path) for _ in range(3)]
    assert sorted(process.wait() for process in processes) == [0, 1, 1]
    study = StudyDirectory(tmp_path / "study")
    assert study.run("git", "status", "--porcelain") == ""
    assert study.repro("download") == ["download"]


@pytest.mark.parametrize("link_type", ["symlink", "hardlink,symlink,copy"])
def test_a_shared_cache_on_another_file_system(study_copy, link_type):
    if (
        not Path("/dev/shm").is_dir()
        or Path("/dev/shm").stat().st_dev == study_copy.path.stat().st_dev
    ):
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as cache:
        study_copy.run("dvc", "cache", "dir", cache)
        study_copy.run("dvc", "config", "cache.type", link_type)
        study_copy.repro("--force", "download")
        # Another study on the cache's file system has a hard link to the same file.
        os.link((study_copy / "data/raw.parquet").resolve(), Path(cache, "link"))
        assert study_copy.repro("--force", "--single-item", "clean") == ["clean"]


def test_a_study_in_a_subdirectory_of_a_repository(tmp_path):
    repository = StudyDirectory(tmp_path / "paper")
    repository.path.mkdir()
    repository.run("git", "init")
    (repository / ".gitignore").write_text("vendor/\n*.whl\n")
    repository.commit()
    (repository / "staged.tex").write_text("staged")
    repository.run("git", "add", "staged.tex")
    make_table().to_csv(tmp_path / "prices.csv", index=False)
    repository.run("tabfit", "new", "analysis/price", "--data", "../prices.csv", "--target", "y")

    study = StudyDirectory(repository / "analysis/price")
    assert not (study / ".git").exists()
    assert repository.run("git", "status", "--porcelain") == "A  staged.tex\n"
    study.edit_params(lambda params: params.update(models=LINEAR_ONLY))
    study.repro()
    repository.commit()
    study.run("dvc", "exp", "run", "--temp", "--name", "log", "-S", "train.log_target=true")
    assert study.compare_revisions("HEAD", "log")["linear"]["verdict"] == "worse"
    assert "artifacts are identical" in study.run("tabfit", "verify")

    make_table(300).to_csv(study / "more.csv", index=False)
    study.run("tabfit", "load", "more.csv")
    assert "more.csv" not in repository.run("git", "status", "--porcelain")
    assert "download" in json.loads(study.run("dvc", "status", "--json"))


@pytest.mark.parametrize("module", ["zipfile", "tabfit.stage", "numpy._core._multiarray_umath"])
def test_ctrl_c_during_a_stages_imports_prints_no_traceback(trained_study, tmp_path, module):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def interrupt(event, arguments):\n"
        f"    if event == 'import' and arguments[0] == {module!r}:\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "sys.addaudithook(interrupt)\n"
    )
    output = trained_study.run(
        "python", "-m", "stages.clean", status=None, env={"PYTHONPATH": str(tmp_path)}
    )
    assert output in ("", "interrupted\n")
