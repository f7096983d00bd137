"""On edge-case tables, the pipeline gives correct results or raises an error with the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.prediction import predict
from tests.support.studies import FAST_DEFAULT_MODELS, FAST_MLP
from tests.support.tables import make_table

LINEAR_AND_MLP = {"linear": {"kind": "linear"}, "net": FAST_MLP}
KERAS_MODELS = LINEAR_AND_MLP | {"ensemble": {"kind": "ensemble", "epochs": 30, "members": 2}}


def get_test_r2(metrics, model_name="linear"):
    return metrics[model_name]["test"]["r2"]


def read_non_test_rows(study):
    return pd.concat([study.read_rows("train"), study.read_rows("validation")])


def test_constant_and_empty_columns_do_not_reduce_accuracy(study):
    table = make_table().assign(same=0.1, word="a", empty=np.nan)
    metrics = study.run(table, models=LINEAR_AND_MLP)
    assert min(get_test_r2(metrics, name) for name in LINEAR_AND_MLP) > 0.98


def test_question_mark_in_a_numeric_column_is_imputed_with_the_median(study):
    table = make_table().astype({"a": object})
    table.loc[[3, 4, 5], "a"] = "?"
    study.run(table, until="normalize")
    statistics = pd.read_csv("reports/train_statistics.csv")
    assert statistics["column"].tolist()[:3] == ["a", "a missing", "b"]
    fill_values = study.read_json("data/preprocessor.json")["blocks"][0]["fills"]
    assert fill_values["a"] == read_non_test_rows(study)["a"].median()


def test_mostly_missing_column_causes_no_rows_to_be_dropped(study):
    table = make_table().assign(sparse=[1.0, 2.0, *[np.nan] * 18] * 10)
    table.loc[:2, "y"] = np.nan
    assert study.run(table)["data"]["rows_dropped"] == 3
    message = "would lose 179 of 197 rows to missing values in 'sparse'"
    with pytest.raises(TabfitError, match=message):
        study.run(table, clean={"missing": "drop"})


@pytest.mark.parametrize(("scale", "offset"), [(1e4, 0), (1e-9, 0), (1, 1e12)])
def test_models_fit_a_target_of_any_scale_and_offset(study, scale, offset):
    table = make_table()
    metrics = study.run(table.assign(y=table.y * scale + offset), models=KERAS_MODELS)
    assert min(get_test_r2(metrics, name) for name in KERAS_MODELS) > 0.95


def test_unix_timestamps_keep_minute_precision(study):
    minutes = np.arange(100)
    table = pd.DataFrame({"t": 1.7e9 + 60 * minutes, "y": minutes})
    metrics = study.run(table, data={"trusted": ["t"]})
    assert metrics["linear"]["test"]["mae"] < 1e-3


def test_datetime_features_capture_trend_and_seasonality(study):
    days = pd.Series(pd.date_range("2020-01-01", periods=500))
    y = (
        0.1 * np.arange(500)
        + 20 * (days.dt.day_of_week > 4)
        + 9 * np.sin(2 * np.pi * days.dt.day_of_year / 365.25)
    )
    assert get_test_r2(study.run(pd.DataFrame({"day": days, "y": y}))) > 0.999


def test_high_cardinality_categories_are_encoded_in_few_predictive_features(study):
    rng = np.random.default_rng(0)
    shop_indices = rng.integers(0, 2000, 20_000)
    y = rng.normal(size=2000)[shop_indices] + rng.normal(0, 0.3, 20_000)
    table = pd.DataFrame(
        {
            "shop": [f"s{index}" for index in shop_indices],
            "noise": [f"n{index}" for index in rng.integers(0, 10**6, 20_000)],
            "y": y,
        }
    )
    assert get_test_r2(study.run(table)) > 0.8
    assert np.load("data/train.npz")["x"].shape[1] <= 66


def test_log_target_is_reported_in_original_units(study):
    table = make_table()
    metrics = study.run(table.assign(y=np.exp(table.y / 5)), train={"log_target": True})
    predictions = pd.read_parquet("reports/predictions.parquet")
    y_pred = predictions["linear"]
    y_true = predictions["#true"]
    assert metrics["linear"]["test"]["mae"] == pytest.approx((y_pred - y_true).abs().mean())
    assert np.median(np.abs(y_pred / y_true - 1)) < 0.1
    with pytest.raises(TabfitError, match="needs targets of 0 or more"):
        study.run(table.assign(y=table.y - 50), train={"log_target": True})


def test_target_leakage_fails_the_pipeline_unless_it_is_allowed(study):
    table = make_table()
    table["rest"] = (table.y - table.b).round(2)
    with pytest.raises(TabfitError, match=r"'y' is a function of.*data\.trusted"):
        study.run(table, until="normalize")
    assert get_test_r2(study.run(table, data={"trusted": ["rest", "b"]})) > 0.9999


def test_text_features_generalize_to_unseen_text(study):
    rng = np.random.default_rng(0)
    sizes = rng.choice([128, 256, 512, 1024], 600)
    turbo_flags = rng.integers(0, 2, 600)
    names = [
        f"{'Turbo' if is_turbo else 'Basic'} {size}GB r{index}x"
        for index, (size, is_turbo) in enumerate(zip(sizes, turbo_flags, strict=True))
    ]
    y = np.log2(sizes) + 3 * turbo_flags + rng.normal(0, 0.2, 600)
    table = pd.DataFrame({"name": names, "y": y})
    metrics = study.run(table, data={"text": ["name"]}, models={"ridge": {"kind": "ridge"}})
    assert get_test_r2(metrics, "ridge") > 0.97
    predictions = predict(pd.DataFrame({"name": ["TURBO 512GB r5x new"]}))
    assert predictions.prediction[0] == pytest.approx(12, abs=0.6)
    table["y"] = rng.normal(size=600)
    assert get_test_r2(study.run(table, data={"text": ["name"]})) < 0.05


def test_feature_count_is_bounded_for_a_thousand_categorical_columns(study):
    categories = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (200, 1000))
    table = pd.DataFrame(categories).add_prefix("c").assign(y=make_table().y)
    models = {"linear": {"kind": "linear"}, "ridge": {"kind": "ridge"}}
    study.run(table, until="train", models=models)
    assert np.load("data/train.npz")["x"].shape[1] <= 3048


def test_five_rows_give_predictions_without_intervals(study):
    models = KERAS_MODELS | FAST_DEFAULT_MODELS
    metrics = study.run(make_table(5), models=models, train={}, until="plot")
    assert "coverage" not in metrics["linear"]["test"]
    assert "no 90% interval" in Path("reports/report.html").read_text()
    predictions = predict(make_table(5))
    assert predictions["lower"].isna().all()
    assert predictions["warning"].str.contains("no 90% interval").all()


def test_models_fit_a_table_with_only_categorical_features(study):
    table = make_table()
    table["y"] = table.colour.map({"red": 0, "green": 2, "blue": 5}) + table.a / 10
    metrics = study.run(table[["colour", "y"]], models=KERAS_MODELS, until="plot")
    assert min(get_test_r2(metrics, name) for name in KERAS_MODELS) > 0.95


@pytest.mark.parametrize(
    ("table", "data_params", "message"),
    [
        (make_table().assign(y=3), {}, "is constant at 3"),
        (make_table().assign(y=np.nan), {}, "has no values"),
        (make_table(2), {}, "too few rows"),
        (make_table()[["y"]].assign(same=1), {}, "no feature varies"),
        (make_table(), {"ignore": ["a", "b", "colour"]}, "no column is left"),
        (make_table(), {"target": "colour"}, "does not classify"),
        (make_table(), {"labels": {"colour": {"red": "R", "blue": "B"}}}, "'green' is not listed"),
        (make_table(), {"labels": {"colour": {"red": "a"}}}, "two columns would be called 'a'"),
    ],
)
def test_degenerate_table_or_invalid_params_raise_an_error(study, table, data_params, message):
    with pytest.raises(TabfitError, match=message):
        study.run(table, data=data_params)


def test_column_names_and_categories_are_escaped_in_reports(study):
    markup_name = "=<script>$\\nope{ & $</script>"
    table = make_table().rename(columns={"a": markup_name, "y": f"y{markup_name}"})
    table = table.replace("red", "<img src=x>$_$")
    study.run(table, data={"target": f"y{markup_name}"}, until="plot")
    html = Path("reports/report.html").read_text()
    assert "&lt;script&gt;" in html
    assert not any(text in html for text in ("<script", "<img src=x", "http"))
    for report_name in ("train_statistics", "weights"):
        assert f"'{markup_name}" in Path(f"reports/{report_name}.csv").read_text()


def test_z_score_of_a_rare_category_is_bounded(study):
    table = make_table(4000)
    table.loc[::500, "colour"] = "violet"
    study.run(table, until="normalize")
    rows = read_non_test_rows(study)
    x = np.load("data/train.npz")["x"][:, -rows.colour.nunique() :]
    assert x[:, :-1].std(axis=0, ddof=1) == pytest.approx(1, abs=1e-4)
    assert x[:, -1].max() == pytest.approx((1 - (rows.colour == "violet").mean()) / 0.25)
