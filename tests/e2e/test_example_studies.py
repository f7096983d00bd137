"""The example studies reproduce their reference results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tabfit.evaluation.significance import compare_scores
from tabfit.models.backend import keras, tf
from tabfit.models.training_record import FoldRecord
from tabfit.prediction import predict
from tests.support.studies import ROOT, read_auto_mpg_params, read_example_params


def test_auto_mpg_matches_its_reference_splits_scores_and_exports(study):
    params = read_auto_mpg_params("linear", "mlp", "mlp_early_stop", "ensemble")
    metrics = study.run(**params, until="plot")
    row_counts = [metrics["data"][f"{name}_rows"] for name in ("train", "validation", "test")]
    assert row_counts == [251, 63, 78]
    table = pd.read_csv(ROOT / "data/sources/Auto.data", sep=r"\s+", na_values="?")
    sampled_row_ids = table.dropna().sample(frac=0.8, random_state=0).index + 1
    assert set(study.read_rows("validation")["#row"]) == set(sampled_row_ids[251:])
    assert set(study.read_rows("train")["#row"]) == set(sampled_row_ids[:251])
    assert study.read_rows("test")["mpg"].sum() == pytest.approx(1871.3)
    assert list(study.read_rows("encoded").columns[-3:]) == ["USA", "Europe", "Japan"]
    statistics = pd.read_csv("reports/train_statistics.csv", index_col=0)
    assert statistics.loc["weight", "mean"] == pytest.approx(2990.2516, abs=1e-4)
    assert statistics.loc["weight", "std"] == pytest.approx(843.8986, abs=1e-4)

    assert metrics["linear"]["test"]["mae"] == pytest.approx(2.3886, abs=1e-4)
    assert metrics["linear"]["test"]["rmse"] == pytest.approx(3.1894, abs=1e-4)
    assert metrics["mlp_early_stop"]["test"]["mae"] < 2.2
    # Without early stopping, the MLP overfits.
    history = pd.read_csv("models/mlp.history.csv")
    early_means = history[100:300].mean()
    late_means = history[800:].mean()
    assert late_means["mse"] < early_means["mse"]
    assert late_means["val_mse"] > early_means["val_mse"]
    assert metrics["ensemble"]["test"]["mae"] < 1.87
    for name in ("mlp", "mlp_early_stop"):
        assert metrics["ensemble"]["cv"]["mae"] < metrics[name]["cv"]["mae"]

    x = np.load("data/test.npz")["x"]
    expected = pd.read_parquet("reports/predictions.parquet")
    test_rows = table.iloc[expected["#row"] - 1]
    for name in ("linear", "mlp", "ensemble"):
        model = keras.saving.load_model(f"models/{name}.keras")
        np.testing.assert_allclose(model(x)[:, 0], expected[name], rtol=1e-4)
        y_pred = predict(test_rows, name)["prediction"]
        np.testing.assert_allclose(y_pred, expected[name], rtol=1e-6)
    for output_path in ("best.h5", "best.keras", "saved_model"):
        study.run_command("export", "best", output_path)
        if output_path == "saved_model":
            model = tf.saved_model.load(output_path)
            y_pred = model.serve(np.ascontiguousarray(x))
        else:
            y_pred = keras.saving.load_model(output_path)(np.ascontiguousarray(x))
        np.testing.assert_allclose(y_pred[:, 0], expected["ensemble"], rtol=1e-4)


def test_on_auto_mpg_a_degraded_model_is_significantly_worse_and_a_new_seed_is_not(study):
    def cross_validate(edit_params):
        params = read_auto_mpg_params("mlp_early_stop")
        edit_params(params)
        study.run(**params)
        return study.read_json("reports/cv.json")

    baseline = cross_validate(lambda params: None)
    folds = [FoldRecord(**fold) for fold in baseline["folds"]]

    def compute_verdict(edit_params):
        candidate_maes = cross_validate(edit_params)["mae"]["mlp_early_stop"]
        return compare_scores(baseline["mae"]["mlp_early_stop"], candidate_maes, folds).verdict

    def change_seed(params):
        params["train"]["seed"] = 1

    def reduce_epochs(params):
        params["models"]["mlp_early_stop"]["epochs"] = 2

    def ignore_features(params):
        params["data"]["ignore"] += ["weight", "year"]

    assert compute_verdict(change_seed) == "no clear difference"
    assert compute_verdict(reduce_epochs) == "worse"
    assert compute_verdict(ignore_features) == "worse"
    assert study.read_json("reports/cv.json")["folds"] == baseline["folds"]


def test_line_extrapolates_to_its_test_rows(study):
    metrics = study.run(**read_example_params("line"), until="plot")
    assert study.read_rows("train")["x"].tolist() == list(range(-100, 60, 4))
    assert study.read_rows("test")["y"].tolist() == list(range(70, 110, 4))
    assert metrics["unit"]["test"]["mae"] < 2
    assert Path("reports/figures/fit.png").exists()


def test_line_mlps_exports_the_model_with_the_lowest_cross_validation_error(study):
    params = read_example_params("line-mlps")
    metrics = study.run(**params, until="plot")
    best_name = min(params["models"], key=lambda name: metrics[name]["cv"]["mae"])
    study.run_command("export", "best", "best.h5")
    y_pred = keras.saving.load_model("best.h5")(np.load("data/test.npz")["x"])[:, 0]
    expected = pd.read_parquet("reports/predictions.parquet")[best_name]
    np.testing.assert_allclose(y_pred, expected, rtol=1e-5)
    assert metrics[best_name]["test"]["mae"] < metrics["mean_baseline"]["test"]["mae"] / 5


def test_plane_recovers_its_coefficients_and_logs_the_loss_to_tensorboard(study):
    study.run(**read_example_params("plane"))
    weights = pd.read_csv("reports/weights.csv", index_col=["model", "term"])["weight"]
    for name in ("unit", "linear"):
        assert weights[name].to_dict() == pytest.approx({"x": 2, "z": -3, "(bias)": 5}, abs=0.1)
    loss_events = EventAccumulator("logs/tensorboard/unit/train").Reload().Scalars("epoch_loss")
    assert len(loss_events) == 100
    assert loss_events[-1].value == pytest.approx(0.34, abs=0.03)


def test_admissions_matches_least_squares_on_a_synthetic_table(study):
    params = read_example_params("admissions")
    params["data"]["path"] = "table.csv"
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1)) + rng.normal(size=(500, 7)) * 0.6
    y = 0.7 + x @ rng.uniform(0, 0.03, 7) + rng.normal(0, 0.05, 500)
    table = pd.DataFrame(x, columns=[f"{name} " for name in params["data"]["numeric"]])
    table["Serial No."] = range(500)
    table["Chance of Admit "] = y
    metrics = study.run(table, **params)

    train_indices = table.sample(frac=0.8, random_state=0).index
    test_indices = table.index.difference(train_indices)
    design_matrix = np.c_[x, np.ones(500)]
    coefficients = np.linalg.lstsq(design_matrix[train_indices], y[train_indices])[0]
    expected_mae = np.abs(design_matrix[test_indices] @ coefficients - y[test_indices]).mean()
    assert metrics["linear"]["test"]["mae"] == pytest.approx(expected_mae, abs=1e-6)
    assert metrics["gradient_descent"]["test"]["mae"] == pytest.approx(expected_mae, abs=0.002)
