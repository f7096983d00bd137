"""Exported ONNX files in ONNX Runtime, against `predict`."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tabfit.prediction import onnx_inputs, predict
from tests.support.studies import (
    FAST_DEFAULT_MODELS,
    FAST_MLP,
    read_auto_mpg_params,
    write_custom_module,
)
from tests.support.tables import make_table

OUTPUT_NAMES = ["prediction", "lower", "upper"]


def make_mixed_table(row_count, seed):
    """Return rows with a date, a 40-category column, missing values and heteroscedastic noise."""
    rng = np.random.default_rng(seed)
    hours = rng.integers(0, 1500 * 24, row_count)
    dates = pd.Timestamp("2019-06-01") + pd.to_timedelta(hours, "h")
    shops = [f"Shop {number}" for number in rng.integers(0, 40, row_count)]
    table = make_table(row_count, seed).assign(day=dates, shop=shops)
    table["y"] += (
        5 * np.sin(dates.day_of_year / 58) + dates.day / 9 + table.shop.str.len() + dates.hour / 9
    )
    table["y"] += rng.normal(size=row_count) * table.a.abs()
    for name in ("a", "colour", "day"):
        table.loc[rng.choice(row_count, row_count // 15), name] = None
    return table


def export_and_run_model(study, model_name, feeds):
    """Return the outputs of the model's ONNX file, as (rows, OUTPUT_NAMES)."""
    study.run_command("export", model_name, "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    required_feeds = {node.name: feeds[node.name] for node in session.get_inputs()}
    return np.transpose(session.run(OUTPUT_NAMES, required_feeds))


@pytest.mark.parametrize("train_params", [{}, {"log_target": True, "refit": True}])
def test_outputs_match_predict_for_every_estimator(study, train_params):
    models = FAST_DEFAULT_MODELS | {"net": FAST_MLP | {"activation": "gelu"}}
    study.run(
        make_mixed_table(400, 0),
        models=models,
        clean={"wild": "gap"},
        train={"folds": 2, "repeats": 1} | train_params,
    )
    rows = make_mixed_table(300, 1)
    rows.loc[:5, ["colour", "shop", "b"]] = "violet", "SHOP 7", np.nan
    rows.loc[6:9, ["shop", "b"]] = "Elsewhere", 1e6
    rows.loc[10:13, "day"] = pd.to_datetime(
        ["2000-02-29", "1969-12-31", "2100-03-01", "2024-12-31"]
    )
    feeds = {name: rows[name].to_numpy() for name in ("a", "b")}
    feeds |= {name: rows[name].fillna("").to_numpy(object) for name in ("colour", "shop")}
    feeds["day"] = (rows.day - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    for name in models:
        outputs = export_and_run_model(study, name, feeds)
        expected = predict(rows, name)[OUTPUT_NAMES]
        np.testing.assert_allclose(outputs, expected, rtol=1e-4, err_msg=name)


def test_declared_categories_are_accepted_by_code_or_name(study):
    study.run(**read_auto_mpg_params("linear"))
    rows = study.read_rows("clean")[:4].drop(columns="#row")
    rows["origin"] = ["1", "Japan", "europe", "9"]
    feeds = {name: values.to_numpy() for name, values in rows.items()}
    outputs = export_and_run_model(study, "linear", feeds)
    np.testing.assert_allclose(outputs[:, 0], predict(rows).prediction, rtol=1e-5)


def test_derived_inputs_are_listed_and_computed_by_onnx_inputs(study, capsys):
    write_custom_module(
        "features", "def add_features(rows):\n    return rows.assign(ratio=rows.a / rows.b)"
    )
    table = make_mixed_table(300, 0)
    study.run(table, data={"text": ["shop"]})
    outputs = export_and_run_model(study, "linear", onnx_inputs(table))
    stdout = capsys.readouterr().out
    assert "ratio: float64, NaN for a missing value; derived, by add_features" in stdout
    assert "shop topic 1: float64, NaN for a missing value; derived, by the text encoder" in stdout
    np.testing.assert_allclose(outputs[:, 0], predict(table).prediction, rtol=1e-4)
