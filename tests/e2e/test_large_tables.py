"""The hard links and precomputed hashes of a large study, with lowered size thresholds."""

import hashlib

import pandas as pd
import pytest
from dvc.repo import Repo

from tabfit.core.params import read_yaml
from tests.support.studies import StudyDirectory, copy_checkout, replace_in_file
from tests.support.tables import make_table


@pytest.fixture
def create_large_study(study, tmp_path, monkeypatch):
    """A function that runs `tabfit new` on a table, which counts as large from 100 values."""
    monkeypatch.setattr("tabfit.project.inference.config.MIN_LARGE_TABLE_SIZE", 100)

    def create_study(table):
        table.to_csv("table.csv", index=False)
        study.run_command("new", "large", "--data", "table.csv", "--target", "y")
        return StudyDirectory(tmp_path / "large")

    return create_study


def compute_md5(path):
    return hashlib.md5(path.read_bytes()).hexdigest()


def assert_lock_matches_files(study, paths):
    stages = read_yaml(study / "dvc.lock")["stages"].values()
    locked_md5s = {output["path"]: output["md5"] for stage in stages for output in stage["outs"]}
    for path in paths:
        assert locked_md5s[f"data/{path.name}"] == compute_md5(path)


def test_outputs_are_hard_links_to_the_cache_and_each_version_is_restorable(
    create_large_study, capsys
):
    study = create_large_study(make_table())
    assert "read-only" in capsys.readouterr().out
    paths = ("data/sources/table.csv", "data/raw.parquet")
    study.repro("download")
    assert [(study / path).stat().st_nlink for path in paths] == [1, 2]
    original_contents = [(study / path).read_bytes() for path in paths]
    study.commit()

    make_table(300).to_csv("longer.csv", index=False)
    study.run("tabfit", "load", "../longer.csv")
    study.repro("download")
    assert len(pd.read_parquet(study / "data/raw.parquet")) == 300
    study.run("git", "checkout", "--", ".")
    study.run("dvc", "checkout", *paths)
    assert [(study / path).read_bytes() for path in paths] == original_contents


def test_stage_outputs_share_an_inode_until_their_contents_differ(create_large_study, tmp_path):
    table = make_table().select_dtypes("number")
    study = create_large_study(table)
    paths = [study / f"data/{name}.parquet" for name in ("raw", "clean", "encoded")]
    checkout = copy_checkout(tmp_path / "modified")
    replace_in_file(
        checkout / "tabfit/core/large_files.py",
        "MIN_PREHASHED_BYTES = 2**28",
        "MIN_PREHASHED_BYTES = 1",
    )
    study.pin_checkout(checkout)
    assert "hardlink,copy" in study.run("dvc", "config", "cache.type")  # kept by the upgrade

    # The stages run without DVC here, so only they can have recorded the hashes.
    for name in ("download", "clean"):
        study.run("python", "-m", f"stages.{name}", env={"DVC_STAGE": name})
    with Repo(str(study.path)) as repo:
        recorded_md5s = [
            repo.state.get(str(path.resolve()), repo.fs)[1].value for path in paths[:2]
        ]
    assert recorded_md5s == [compute_md5(paths[0])] * 2

    study.repro("encode")
    assert len({path.stat().st_ino for path in paths}) == 1
    assert_lock_matches_files(study, paths)
    original_content = paths[0].read_bytes()
    study.commit()

    table.assign(y=table.y.where(table.index != 3)).to_csv("missing_target.csv", index=False)
    study.run("tabfit", "load", "../missing_target.csv")
    study.repro("encode")
    assert [len(table) - len(pd.read_parquet(path)) for path in paths] == [0, 1, 1]
    assert_lock_matches_files(study, paths)
    study.run("git", "checkout", "--", ".")
    study.run("dvc", "checkout", "download", "clean", "encode")
    assert {path.read_bytes() for path in paths} == {original_content}
