"""Test rows and a fold's evaluation rows influence no fit that is scored on them."""

from pathlib import Path

import numpy as np

from tabfit.prediction import predict
from tabfit.training.estimators.registry import validate_models
from tests.support.studies import FAST_DEFAULT_MODELS, FAST_MLP, load_study_data
from tests.support.tables import make_table

MODELS = {"linear": {"kind": "linear"}, "net": FAST_MLP | {"patience": 3}} | FAST_DEFAULT_MODELS
BASE_MODELS = {name: params for name, params in MODELS.items() if name != "blend"}
COLUMNS = ["a", "b", "colour", "shop", "y"]


def make_table_with_imputation_and_target_encoding():
    """Return rows with missing values in `a` and 45 categories in `shop`."""
    table = make_table().assign(shop=[f"s{index % 45}" for index in range(200)])
    table.loc[::9, "a"] = np.nan
    return table


def test_test_rows_affect_no_weights_statistics_selection_or_intervals_even_with_refit(study):
    def run_study(table, refit):
        train = {"folds": 2, "repeats": 1, "refit": refit}
        return study.run(table, models=MODELS, train=train, split={"method": "sample"})

    def read_fitted_artifacts():
        paths = [*sorted(Path("models").glob("*.*")), Path("reports/train_statistics.csv")]
        # The manifest's "table" and "features" describe all rows, including the test rows.
        manifest = study.read_json("models/study.json") | {"table": None, "features": None}
        return {path.name: path.read_bytes() for path in paths} | {"study.json": manifest}

    table = make_table_with_imputation_and_target_encoding()
    metrics = run_study(table, refit=True)
    artifacts = read_fitted_artifacts()
    refit_model = Path("models/refit/ridge.npz").read_bytes()
    assert run_study(table, refit=False) == metrics

    test_indices = study.read_rows("test")["#row"] - 1
    table.loc[test_indices, COLUMNS] = [1e3, np.nan, "violet", "new", -5.0]
    modified_metrics = run_study(table, refit=True)
    assert read_fitted_artifacts() == artifacts
    assert Path("models/refit/ridge.npz").read_bytes() != refit_model
    for name in MODELS:
        assert modified_metrics[name]["cv"] == metrics[name]["cv"]
        assert modified_metrics[name]["test"] != metrics[name]["test"]


def test_evaluation_rows_affect_neither_the_preprocessing_nor_the_fit_of_their_fold(study):
    study.run(make_table_with_imputation_and_target_encoding(), until="normalize")

    def fit_first_fold(training_data):
        """Return the bytes of the fitted arrays of every variant of every base model."""
        members = [
            estimator.fit_member(training_data.build_fit_context(1, lambda _: None), variant, 0)
            for estimator in validate_models(BASE_MODELS).values()
            for variant in estimator.get_variants(200)
        ]
        return [array.tobytes() for member in members for array in member.save().values()]

    modified_data = load_study_data(BASE_MODELS)
    eval_indices = modified_data.plan[1].eval_indices
    modified_data.encoded_rows.loc[eval_indices, COLUMNS] = [1e3, 5.0, "violet", "new", -5.0]
    modified_data.y[eval_indices] = -5
    assert fit_first_fold(modified_data) == fit_first_fold(load_study_data(BASE_MODELS))


def test_refit_models_learn_from_the_test_rows_and_the_scored_models_do_not(study):
    table = make_table().assign(shop=["old"] * 170 + ["new"] * 30)
    table.loc[170:, "y"] += 20
    models = {
        "linear": {"kind": "linear"},
        "net": FAST_MLP | {"patience": 20},
        "blend": {"kind": "blend"},
    }
    metrics = study.run(table, models=models, split={"method": "ordered"}, train={"refit": True})
    for name in models:
        assert metrics[name]["test"]["mae"] > 10
        assert (predict(table[170:], name).prediction - table.y[170:]).abs().mean() < 2
