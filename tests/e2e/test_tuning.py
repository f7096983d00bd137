"""`tabfit tune` searches, resumes, and prints a DVC experiment that reproduces the best trial."""

import shlex
import shutil

import pytest

from tabfit.core.files import read_json
from tabfit.core.paths import PATHS
from tabfit.training.estimators.registry import ESTIMATOR_CLASSES, validate_models
from tabfit.training.tuning import TuneParams, build_search_space, run_search
from tests.support.studies import FAST_DEFAULT_MODELS, FAST_MLP, load_study_data
from tests.support.tables import make_table


def test_experiment_reproduces_the_score_of_the_best_trial(study_copy):
    search_space = {
        "learning_rate": {"low": 0.003, "high": 0.03, "log": True},
        "hidden": [[4, 4]],
        "loss": ["huber"],
    }
    study_copy.edit_params(lambda params: params["models"]["net"].update(learning_rate=1e-6))
    study_copy.edit_params(
        lambda params: params.update(tune={"trials": 3, "spaces": {"net": search_space}})
    )
    stdout = study_copy.run("tabfit", "tune", "net")
    assert "optimistic" in stdout

    params_path = study_copy / "params.yaml"
    original_text = params_path.read_text()
    assert "Resuming after 3 trials" in study_copy.run("tabfit", "tune", "net", "--write")
    updated_text = params_path.read_text()
    assert "loss: huber" in updated_text
    comments = [line.split("#")[1] for line in original_text.splitlines() if "#" in line]
    assert [comment for comment in comments if comment not in updated_text] == []

    params_path.write_text(original_text)
    study_copy.run(*shlex.split(stdout.splitlines()[-1]))
    journal = read_json(next((study_copy / "logs/tune").iterdir()))
    best_mae = min(trial["mae"] for trial in journal)
    metrics = read_json(study_copy / "reports/metrics.json")
    assert metrics["net"]["cv"]["mae"] == pytest.approx(best_mae, rel=1e-12)


def test_resumed_search_equals_an_uninterrupted_search(study):
    study.run(make_table(), until="normalize")
    for path in ("data/test.npz", "data/test.parquet"):
        (PATHS.root / path).unlink()  # tuning must not read the test split
    estimator = ESTIMATOR_CLASSES["mlp"](**FAST_MLP | {"optimizer": "sgd"})
    spaces = {
        "net": {
            "learning_rate": {"low": 0.01, "high": 30, "log": True},
            "epochs": {"low": 2, "high": 9},
        }
    }
    training_data = load_study_data(folds=2, repeats=1)

    def run_trials(trial_count, seed=0):
        params = TuneParams(trials=trial_count, seed=seed, spaces=spaces)
        search_space = build_search_space("net", estimator, params)
        return run_search("net", {"net": estimator}, search_space, training_data, params)

    expected_trials = run_trials(14)
    assert None in [trial.mae for trial in expected_trials]  # at least one fit diverged
    shutil.rmtree(PATHS.tuning_logs)
    run_trials(5)
    assert run_trials(14) == expected_trials
    assert run_trials(3, seed=1) != expected_trials[:3]


@pytest.mark.parametrize("name", ["ridge", "trees", "process", "blend"])
def test_default_search_space_gives_distinct_valid_trials(study, name):
    study.run(make_table(), until="normalize")
    models = {key: values for key, values in FAST_DEFAULT_MODELS.items() if key != "ensemble"}
    estimators = validate_models(models)
    params = TuneParams(trials=3)
    training_data = load_study_data(models, folds=2, repeats=1)
    search_space = build_search_space(name, estimators[name], params)
    trials = run_search(name, estimators, search_space, training_data, params)
    assert all(0.3 < trial.mae < 3 for trial in trials)
    assert len({str(trial.overrides) for trial in trials}) == 3
