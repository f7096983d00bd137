"""A study runs the tabfit wheel that it pins, whichever tabfit is installed."""

import hashlib
import shutil
import sys
import zipfile

import pytest

from tests.support.studies import ROOT, StudyDirectory, copy_checkout, replace_in_file

ORIGINAL_MESSAGE = "Missing values per column"
MODIFIED_MESSAGE = "Printed by another build"


@pytest.fixture
def modified_checkout(tmp_path):
    """A tabfit with the same version number, whose clean stage writes other bytes."""
    checkout = copy_checkout(tmp_path / "modified")
    replace_in_file(checkout / "tabfit/pipeline/clean.py", ORIGINAL_MESSAGE, MODIFIED_MESSAGE)
    replace_in_file(checkout / "tabfit/core/files.py", "indent=1", "indent=3")
    return checkout


def test_the_first_commit_is_small_and_pins_the_wheel_by_hash(trained_study):
    first_commit = trained_study.run("git", "rev-list", "--max-parents=0", "HEAD").strip()
    names = trained_study.run("git", "ls-tree", "-r", "--name-only", first_commit).splitlines()
    assert len(names) <= 35
    (wheel,) = (trained_study / "vendor").iterdir()
    assert f"vendor/{wheel.name}" in names
    sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert sha256 in (trained_study / "requirements-tabfit.lock").read_text()
    assert "**y**, from prices.csv" in (trained_study / "README.md").read_text()


def test_installed_wheels_pin_the_same_bytes_as_the_checkout(trained_study, tmp_path):
    (pinned_wheel,) = (trained_study / "vendor").iterdir()
    StudyDirectory(ROOT).run(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path
    )
    for index, wheel in enumerate([*tmp_path.glob("*.whl"), pinned_wheel]):
        site = tmp_path / f"site_{index}"
        zipfile.ZipFile(wheel).extractall(site)
        StudyDirectory(site).run(
            sys.executable, "-m", "tabfit", "new", f"../{index}", "--study", "line"
        )
        assert (tmp_path / f"{index}/vendor/{wheel.name}").read_bytes() == pinned_wheel.read_bytes()
        shutil.rmtree(site)
    assert len(StudyDirectory(tmp_path / "0").repro()) == 8


def test_pip_installs_the_pinned_wheel(trained_study, tmp_path):
    options = ["--no-deps", "--no-index", "--require-hashes", "--target", tmp_path]
    trained_study.run(
        sys.executable, "-m", "pip", "install", *options, "-r", "requirements-tabfit.lock"
    )
    output = StudyDirectory(tmp_path).run("bin/tabfit", "--help", env={"PYTHONPATH": str(tmp_path)})
    manual = tmp_path / "tabfit/_resources/docs"
    assert str(manual) in output
    assert (manual / "params.md").exists()


def test_stages_ignore_another_installed_build(study_copy, modified_checkout):
    environment = {"PYTHONPATH": str(modified_checkout)}
    output = study_copy.run("dvc", "repro", "--force", env=environment)
    assert ORIGINAL_MESSAGE in output
    assert study_copy.run("git", "status", "--porcelain") == ""
    output = study_copy.run("tabfit", "tune", "net", status=1, env=environment)
    assert "`make setup`" in output
    assert "Traceback" not in output


@pytest.mark.parametrize("path", ["vendor/*.whl", "requirements-tabfit.lock"])
def test_a_stage_stops_if_the_wheel_does_not_match_the_pin(study_copy, path):
    (file,) = study_copy.path.glob(path)
    file.write_bytes(file.read_bytes().replace(b"sha256", b"sha255"))
    output = study_copy.run("python", "-m", "stages.clean", status=1)
    assert output.startswith("error: vendor/ lacks the tabfit wheel")
    assert "`git restore vendor requirements-tabfit.lock`" in output


def test_verify_uses_the_build_of_the_revision(study_copy, modified_checkout):
    study_copy.edit_params(lambda params: params.update(models={"linear": {"kind": "linear"}}))
    study_copy.commit()
    study_copy.pin_checkout(modified_checkout)
    assert MODIFIED_MESSAGE in study_copy.run("dvc", "repro")
    study_copy.commit()
    study_copy.run("tabfit", "upgrade")
    assert "artifacts are identical" in study_copy.run("tabfit", "verify", "HEAD")
