"""`tabfit verify` on real commits."""

import json

from tests.support.studies import copy_checkout, replace_in_file


def read_workspace_files(study):
    return {
        path: path.read_bytes()
        for path in study.path.rglob("*")
        if path.is_file() and ".dvc/tmp" not in str(path)
    }


def test_a_reproducible_commit_passes_and_the_workspace_is_unchanged(study_copy):
    for name in ("data/sources/prices.csv", "params.yaml"):
        (study_copy / name).chmod(0o644)
        (study_copy / name).write_text("being edited")
    files_before = read_workspace_files(study_copy)
    assert "artifacts are identical" in study_copy.run("tabfit", "verify")
    assert read_workspace_files(study_copy) == files_before


def test_edited_metrics_fail(study_copy):
    metrics = json.loads((study_copy / "reports/metrics.json").read_text())
    metrics["net"]["test"]["mae"] -= 0.25
    (study_copy / "reports/metrics.json").write_text(json.dumps(metrics))
    (study_copy / "reports/environment.json").write_text(json.dumps({"cpu": "other-cpu"}))
    study_copy.commit()
    output = study_copy.run("tabfit", "verify", "--within-noise", status=1)
    different_paths = [
        line.split()[1] for line in output.splitlines() if line.startswith("different")
    ]
    assert different_paths == ["reports/metrics.json"]
    for expected in ("net.test.mae", "+0.25", "other-cpu"):
        assert expected in output


def test_within_noise_accepts_the_variation_between_seeds(study_copy, tmp_path):
    # A seed offset that the revision does not record simulates another machine.
    checkout = copy_checkout(tmp_path / "modified")
    replace_in_file(
        checkout / "tabfit/training/estimators/mlp.py",
        "default_rng(context.seed)",
        "default_rng([*context.seed, int(__import__('os').environ.get('SEED_OFFSET', 0))])",
    )
    study_copy.pin_checkout(checkout)
    study_copy.edit_params(lambda params: params["train"].update(folds=2, repeats=1))
    study_copy.repro(env={"SEED_OFFSET": "3"})
    study_copy.commit()
    verdicts = study_copy.run("tabfit", "verify", "--within-noise").splitlines()[-2:]
    assert verdicts == ["linear  identical", "net     within what another seed would give"]
