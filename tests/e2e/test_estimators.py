"""The built-in estimators in a whole pipeline, against known functions and scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from tabfit.models.store import ModelStore
from tabfit.prediction import predict
from tests.support.studies import FAST_DEFAULT_MODELS, FAST_MLP
from tests.support.tables import make_table


def make_nonlinear_table(row_count):
    """Return rows with y = sin(2a) * b + c**2, without noise."""
    x = np.random.default_rng(0).uniform(-2, 2, (row_count, 3))
    y = np.sin(2 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2
    return pd.DataFrame(x, columns=list("abc")).assign(y=y)


def test_local_experts_approximate_the_exact_gaussian_process(study):
    local_params = {"kind": "gaussian_process", "steps": 40, "leaf_rows": 200}
    models = {"local": local_params, "exact": local_params | {"leaf_rows": 999}}
    metrics = study.run(make_nonlinear_table(1200), models=models)
    assert metrics["exact"]["test"]["r2"] > 0.999
    assert metrics["local"]["test"]["r2"] > 0.998
    local_model = ModelStore.open(Path("models")).load_model("local").base_model
    assert len(local_model.members[0].expert_indices) > 10


def test_trees_learn_from_missing_values_and_categories(study):
    rng = np.random.default_rng(0)
    shop_codes = rng.integers(0, 20, 2000)
    missing_mask = rng.random(2000) < 0.3
    table = pd.DataFrame(
        {"a": np.where(missing_mask, np.nan, rng.normal(size=2000)), "shop": shop_codes}
    )
    table["y"] = shop_codes % 3 + 4 * missing_mask + rng.normal(0, 0.1, 2000)
    metrics = study.run(table, data={"categorical": ["shop"]}, models={"trees": {"kind": "trees"}})
    assert metrics["trees"]["test"]["rmse"] < 0.13


def test_ensemble_learns_the_ratio_of_nearly_collinear_inputs(study):
    rng = np.random.default_rng(0)
    a = rng.uniform(1, 9, 1000)
    y = rng.uniform(size=1000)
    table = pd.DataFrame({"a": a, "b": a * (1 + 0.02 * y), "y": y})
    metrics = study.run(table, data={"trusted": ["a", "b"]}, models={"net": {"kind": "ensemble"}})
    assert metrics["net"]["test"]["r2"] > 0.97


def test_blend_is_a_weighted_mean_that_excludes_an_underfit_model(study):
    table = make_table(300)
    underfit_params = {"kind": "gradient_descent", "epochs": 1, "learning_rate": 1e-4}
    models = FAST_DEFAULT_MODELS | {"underfit": underfit_params}
    metrics = study.run(table, models=models, train={"folds": 3, "repeats": 1})
    weights = metrics["blend"]["shares"]
    assert sum(weights.values()) == pytest.approx(1)
    assert "underfit" not in weights

    Path("models/underfit.npz").unlink()
    expected = sum(weight * predict(table, name).prediction for name, weight in weights.items())
    np.testing.assert_allclose(predict(table, "blend").prediction, expected)
    for path in Path("models").glob("*.npz"):
        assert all(array.dtype != object for array in np.load(path, allow_pickle=False).values())


def test_keras_export_selects_the_best_model_with_a_keras_form(study, capsys):
    models = {name: FAST_DEFAULT_MODELS[name] for name in ("ridge", "process")}
    study.run(make_nonlinear_table(300), models=models)
    study.run_command("export", "best", "best.keras")
    assert "process, has no Keras form. The best that has one is ridge" in capsys.readouterr().out
    assert Path("best.keras").read_bytes() == Path("models/ridge.keras").read_bytes()


def test_sample_weights_apply_to_every_estimator_and_to_the_metrics(study):
    table = make_table(400).assign(w=[1, 0.001] * 200)
    uncorrupted_y = table.y.copy()
    table.loc[1::2, "y"] += 30
    models = FAST_DEFAULT_MODELS | {
        "linear": {"kind": "linear"},
        "net": FAST_MLP,
        "descent": {"kind": "gradient_descent"},
    }
    metrics = study.run(table, data={"weight": "w"}, models=models)
    for name in models:
        assert abs((predict(table, name).prediction - uncorrupted_y).mean()) < 1, name

    train = table.iloc[np.load("data/train.npz")["row"] - 1]
    test = table.iloc[np.load("data/test.npz")["row"] - 1]
    x = pd.get_dummies(table[["a", "b", "colour"]])
    reference = LinearRegression().fit(x.loc[train.index], train.y, train.w)
    expected_mae = np.average(np.abs(reference.predict(x.loc[test.index]) - test.y), weights=test.w)
    assert metrics["linear"]["test"]["mae"] == pytest.approx(expected_mae, rel=1e-4)
