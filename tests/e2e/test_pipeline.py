"""The pipeline under real DVC and Git."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tabfit.revisions.dvc_status import WORKSPACE, DvcStatusQuery
from tests.support.studies import FAST_DEFAULT_MODELS, ROOT, STAGES, StudyDirectory, copy_checkout
from tests.support.tables import make_table

TABLE = "data/sources/prices.csv"


def read_dvc_status(study):
    return json.loads(study.run("dvc", "status", "--json"))


def append_comment(path):
    with path.open("a") as file:
        file.write("# edited\n")


def test_the_committed_results_are_current():
    query = DvcStatusQuery(WORKSPACE, output=Path("reports/report.html"), study=ROOT)
    (workspace,) = query.get_revisions()
    assert workspace.changes == []


def test_a_stage_that_imports_undeclared_code_fails(study_copy):
    (study_copy / "helpers.py").write_text("LIMIT = 1\n")
    script = study_copy / "stages/clean.py"
    script.write_text("import helpers\n" + script.read_text())
    assert "clean imports helpers.py" in study_copy.run("dvc", "repro", status=None)


def test_a_stage_runs_its_exit_hooks_and_ignores_the_users_keras_settings(study_copy, tmp_path):
    (tmp_path / "keras.json").write_text('{"floatx": "float64", "epsilon": 0.1}')
    (tmp_path / "sitecustomize.py").write_text("import atexit; atexit.register(print, 'hook ran')")
    environment = {"KERAS_HOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    assert "hook ran" in study_copy.run("python", "-m", "stages.train", env=environment)
    assert read_dvc_status(study_copy) == {}


def test_only_changed_models_are_refitted_and_the_lock_matches_an_uncached_run(study_copy):
    def run_repro(*options):
        output = study_copy.run("dvc", "repro", *options)
        return re.findall("not fitted again: (.*)", output), (study_copy / "dvc.lock").read_text()

    study_copy.edit_params(lambda params: params["models"]["net"].update(epochs=5))
    study_copy.edit_params(lambda params: params["models"].update(blend={"kind": "blend"}))
    cached_models, lock = run_repro()
    assert cached_models == ["linear"]
    assert run_repro("--force", "--downstream", "train") == ([], lock)

    cached_files = list((study_copy / ".dvc/tmp/fits").glob("*/model.npz"))
    assert cached_files
    for path in cached_files:
        path.write_bytes(b"corrupt")
    shutil.rmtree(study_copy / ".dvc/tmp/fit_runs")  # a repeated run would not read the cache
    output = study_copy.run("python", "-m", "stages.train", env={"DVC_STAGE": "train"})
    assert "not fitted again" not in output
    assert read_dvc_status(study_copy) == {}


def test_a_changed_learning_rate_appears_in_every_diff(study_copy, tmp_path):
    study_copy.edit_params(lambda params: params["models"]["net"].update(learning_rate=0.02))
    assert study_copy.repro() == ["train", "evaluate", "plot"]
    assert "models.net.learning_rate" in study_copy.run("dvc", "params", "diff")
    study_copy.commit()

    clone = study_copy.clone_to(tmp_path / "clone")
    metrics_diff = json.loads(clone.run("dvc", "metrics", "diff", "HEAD~", "HEAD", "--json"))
    changed_keys = set(metrics_diff["reports/metrics.json"])
    assert {"net.test.mae", "net.cv.mae_se"} <= changed_keys
    assert all(key.startswith("net.") for key in changed_keys)
    assert "0.02" in clone.run("tabfit", "compare", "HEAD~", "HEAD")

    # Unlike the metrics, the plots are in the DVC cache.
    clone.run("dvc", "cache", "dir", study_copy / ".dvc/cache")
    plots = json.loads(clone.run("dvc", "plots", "diff", "HEAD~", "HEAD", "--json"))["data"]
    points = plots["reports/plots/curves/net.csv"][0]["content"]["data"]["values"]
    assert len({point["mae"] for point in points if point["epoch"] == "60"}) == 2
    assert len(plots["reports/figures/curves.png"]) == 2


def test_editing_the_plot_script_reruns_only_plot(study_copy):
    append_comment(study_copy / "stages/plot.py")
    assert study_copy.repro() == ["plot"]


def test_editing_the_reporting_package_in_tabfits_repository_reruns_only_plot(tmp_path):
    checkout = StudyDirectory(copy_checkout(tmp_path / "checkout"))
    checkout.run("git", "init")
    checkout.edit_params(lambda params: params.update(models={"linear": {"kind": "linear"}}))
    checkout.repro()
    append_comment(checkout / "tabfit/reporting/figure_grid.py")
    assert checkout.repro() == ["plot"]


def test_an_edited_table_reruns_every_stage_and_stays_out_of_git(study_copy):
    table = make_table(seed=1)
    table["a"] += 123456
    (study_copy / TABLE).chmod(0o644)
    table.to_csv(study_copy / TABLE, index=False)
    output = study_copy.run(
        "dvc", "exp", "run", "--name", "edited", "-S", "models.net.learning_rate=1e-5"
    )
    assert output.count("Running stage") == 8
    assert "1e-05" in study_copy.run("dvc", "params", "diff")
    git_objects = study_copy.run("git", "rev-list", "--all", "--objects")
    assert not re.search(r"prices.csv$|\.parquet$", git_objects, re.M)
    result = study_copy.compare_revisions("HEAD", "edited")["net"]
    assert (result["verdict"], result["change"]) == ("not comparable", None)


@pytest.mark.parametrize("mode", ["--temp", "--queue"])
def test_an_isolated_experiment_leaves_the_workspace_unchanged(study_copy, mode):
    study_copy.run("dvc", "exp", "run", mode, "--name", "short", "-S", "models.net.epochs=1")
    if mode == "--queue":
        study_copy.run("dvc", "exp", "run", "--run-all")
    assert study_copy.run("git", "status", "--porcelain") == ""
    assert study_copy.compare_revisions("HEAD", "short")["net"]["verdict"] == "worse"


def test_the_files_of_a_removed_model_are_deleted(study_copy):
    study_copy.edit_params(lambda params: params.update(models={"renamed": {"kind": "linear"}}))
    study_copy.repro()
    for directory in ("models", "reports"):
        assert list((study_copy / directory).rglob("net*")) == []
    results = study_copy.compare_revisions("HEAD")
    assert results["renamed"]["reason"] == "the model is new"
    assert results["net"]["reason"] == "the model was removed"


def test_the_lock_is_independent_of_path_cpu_locale_and_line_endings(study_copy, tmp_path):
    study_copy.edit_params(lambda params: params["models"].update(FAST_DEFAULT_MODELS))
    study_copy.edit_params(lambda params: params["train"].update(folds=2, repeats=1))
    study_copy.repro()
    study_copy.commit()
    clone = study_copy.clone_to(tmp_path / "mon étude (2)", "--config", "core.autocrlf=true")
    shutil.copyfile(study_copy / TABLE, clone / TABLE)
    (clone / "dvc.lock").unlink()
    environment = {
        "LC_ALL": "C",
        "LANG": "tr_TR.UTF-8",
        "TZ": "Pacific/Chatham",
        "COLUMNS": "31",
        # The kernels that the libraries would select on another CPU.
        "OPENBLAS_CORETYPE": "Sandybridge",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3",
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX",
    }
    single_core = {min(os.sched_getaffinity(0))}
    stages = clone.repro(env=environment, preexec_fn=lambda: os.sched_setaffinity(0, single_core))
    assert stages == list(STAGES)
    assert (clone / "dvc.lock").read_text() == (study_copy / "dvc.lock").read_text()

    # With eight cores, the fits are distributed over four logical devices.
    eight_core_script = (
        "import os, runpy; os.sched_getaffinity = lambda _: range(8);"
        "runpy.run_module('stages.train', run_name='__main__')"
    )
    clone.run("python", "-c", eight_core_script)
    assert read_dvc_status(clone) == {}


def test_a_clone_predicts_after_dvc_pull_without_training(study_copy, tmp_path):
    study_copy.run("dvc", "remote", "add", "--default", "storage", tmp_path / "remote")
    study_copy.commit()
    study_copy.run("dvc", "push")
    clone = study_copy.clone_to(tmp_path / "clone")
    command = ["tabfit", "predict", TABLE]
    assert "dvc pull" in clone.run(*command, status=1)
    clone.run("dvc", "pull")
    assert clone.run(*command) == study_copy.run(*command)
    assert clone.repro() == []


def test_tracked_files_are_small_and_contain_no_feature_value(trained_study):
    paths = [trained_study / name for name in trained_study.run("git", "ls-files").splitlines()]
    content = b"".join(path.read_bytes() for path in paths)
    assert len(content) < 1_500_000
    assert not [value for value in make_table().b if f"{value:.4f}".encode() in content]
