"""Shapley values and partial dependence, against closed forms and the shap library."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabfit.models.store import ModelStore
from tabfit.prediction import predict
from tabfit.prepare.sampling import get_bin_midpoint_indices
from tests.support.studies import FAST_MLP
from tests.support.tables import make_table


def test_linear_contributions_match_the_closed_form(study):
    table = make_table()
    study.run(table)
    result = predict(table, explain=True)
    train_rows = table.iloc[np.load("data/train.npz")["row"] - 1]
    weights = pd.read_csv("reports/weights.csv", index_col="term")["weight"]
    for name in ("a", "b"):
        expected = weights[name] * (table[name] - train_rows[name].mean())
        np.testing.assert_allclose(result[f"contribution {name}"], expected, atol=1e-4)
    contribution_sums = result.filter(like="contribution").sum(axis=1)
    np.testing.assert_allclose(contribution_sums + result.base_value, result.prediction, atol=1e-4)
    assert result.base_value[0] == pytest.approx(train_rows.y.mean(), abs=1e-4)


def test_nonlinear_contributions_match_the_shap_library(study):
    import shap

    columns = list("abcd")
    x = np.random.default_rng(0).normal(size=(500, 4))
    table = pd.DataFrame(x, columns=columns).assign(y=x[:, 0] * x[:, 1] + np.abs(x[:, 2]) * 2)
    study.run(table, models={"net": FAST_MLP})
    result = predict(table[:20], explain=True)
    store = ModelStore.open(Path("models"))
    model = store.load_model("net")
    background = pd.read_parquet(store.get_background_path())[columns].to_numpy()

    def predict_array(rows):
        return model.predict(store.preprocessor.transform(pd.DataFrame(rows, columns=columns)))

    explainer = shap.ExactExplainer(predict_array, background[get_bin_midpoint_indices(200, 100)])
    contributions = result.filter(like="contribution")
    np.testing.assert_allclose(contributions, explainer(x[:20]).values, atol=0.04)
    np.testing.assert_allclose(
        contributions.sum(axis=1) + result.base_value, result.prediction, atol=1e-5
    )


def test_partial_dependence_matches_the_true_coefficients(study):
    study.run(make_table())
    curves = {curve["column"]: curve for curve in study.read_json("data/analysis.json")["effects"]}
    slopes = np.diff(curves["b"]["predictions"]) / np.diff(curves["b"]["numbers"])
    np.testing.assert_allclose(slopes, -2, atol=0.05)
    assert curves["colour"]["labels"] == ["blue", "green", "red"]
    np.testing.assert_allclose(np.diff(curves["colour"]["predictions"]), [-3, -2], atol=0.3)
