"""Features, training filters and models from custom/, including the examples in docs/custom.md."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.prediction import predict
from tests.support.documentation import read_code_blocks
from tests.support.studies import FAST_MLP, write_custom_module
from tests.support.tables import make_table

FEATURES_EXAMPLE, KERAS_EXAMPLE, ESTIMATOR_EXAMPLE = read_code_blocks("docs/custom.md", "python")


def make_ratio_table():
    """Return rows whose target also depends on a**2 / b and on the first word of `note`."""
    table = make_table(300).assign(note=["Big one", "Small one", "Other"] * 100)
    return table.assign(
        y=table.y + 900 * table.a**2 / table.b + 9 * table.note.str.startswith("Big")
    )


def read_fold_fingerprints(study):
    return [fold["fingerprint"] for fold in study.read_json("reports/cv.json")["folds"]]


def test_features_apply_in_training_and_prediction_and_keep_the_split(study, tmp_path, monkeypatch):
    table = make_ratio_table()
    data_params = {"ignore": ["note"]}
    baseline_metrics = study.run(table, data=data_params)
    source = """
        def add_features(rows):
            return rows.assign(ratio=rows.a**2 / rows.b, size=rows.note.str.split().str[0])
    """
    write_custom_module("features", source)
    metrics = study.run(table, data=data_params)
    assert metrics["data"] == baseline_metrics["data"]
    assert metrics["linear"]["test"]["mae"] < 0.5
    assert baseline_metrics["linear"]["test"]["mae"] > 5

    table[:1].drop(columns="y").to_csv("new.csv", index=False)
    study.run_command("predict", "new.csv", "-o", "out.csv")
    monkeypatch.chdir(tmp_path.parent)
    y_pred = predict(table, study=tmp_path).prediction
    assert (y_pred - table.y).abs().max() < 2
    assert pd.read_csv(tmp_path / "out.csv").prediction[0] == pytest.approx(y_pred[0], rel=1e-6)
    with pytest.raises(TabfitError, match="'note'"):
        predict(table.drop(columns="note"), study=tmp_path)


def test_training_filter_excludes_rows_from_fitting_but_not_from_scoring(study):
    table = make_table(300)
    table.loc[::15, "y"] += 500
    baseline_metrics = study.run(table, train={})
    baseline_fingerprints = read_fold_fingerprints(study)
    write_custom_module(
        "features", "def keep_for_training(rows):\n    return rows.y < rows.y.median() + 99"
    )
    metrics = study.run(table, train={})
    outlier_count = (np.load("data/train.npz")["y"] > 400).sum()
    assert metrics["data"] == baseline_metrics["data"] | {"rows_filtered": outlier_count}
    assert read_fold_fingerprints(study) == baseline_fingerprints
    assert (predict(table).prediction - table.y).abs().median() < 0.5
    assert metrics["linear"]["cv"]["rmse"] > 90


def test_custom_models_train_reproducibly_and_predict(study):
    from tabfit.models.backend import keras

    write_custom_module("models", f"{KERAS_EXAMPLE}\n{ESTIMATOR_EXAMPLE}")
    models = {
        "dropout": {"kind": "keras", "build": "with_dropout", "epochs": 60, "learning_rate": 0.01},
        "nearest": {"kind": "Nearest", "count": 3},
        "net": FAST_MLP | {"dropout": 0.1},
    }

    def run_pipeline():
        metrics = study.run(make_table(), models=models | {"blend": {"kind": "blend"}})
        return metrics, {path.name: path.read_bytes() for path in Path("models").iterdir()}

    metrics, model_files = run_pipeline()
    assert min(metrics[name]["test"]["r2"] for name in models) > 0.75
    assert run_pipeline() == (metrics, model_files)

    expected = pd.read_parquet("reports/predictions.parquet")
    for name in models:
        result = predict(make_table().iloc[expected["#row"] - 1], name)
        np.testing.assert_allclose(result.prediction, expected[name], rtol=1e-5)
        assert (result.lower < result.upper).all()
    keras_model = keras.saving.load_model("models/dropout.keras")
    y_pred = keras_model(np.load("data/test.npz")["x"])[:, 0]
    np.testing.assert_allclose(y_pred, expected["dropout"], rtol=1e-5)

    shutil.rmtree("custom")
    with pytest.raises(TabfitError, match=r"custom/models\.py does not define"):
        predict(make_table(), "nearest")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"y": self.y', '"y": self', "would need pickle"),
        (
            "= task.rows()",
            "= task.rose()",
            r"(?s)model 'nearest'.*models.py\", line \d+, in fit.*rose",
        ),
    ],
)
def test_invalid_custom_estimator_is_rejected(study, old, new, message):
    write_custom_module("models", ESTIMATOR_EXAMPLE.replace(old, new))
    with pytest.raises(TabfitError, match=message):
        study.run(make_table(), models={"nearest": {"kind": "Nearest"}})


def test_documented_features_rerun_from_encode_and_are_compared_and_explained(study_copy):
    source = (
        FEATURES_EXAMPLE.replace("horsepower", "a").replace('"weight"', '"b"').replace("mpg", "y")
    )
    write_custom_module("features", source, study_copy.path)
    assert study_copy.repro()[0] == "encode"
    assert study_copy.compare_revisions("HEAD")["linear"]["change"] != 0
    stdout = study_copy.run("tabfit", "predict", "data/sources/prices.csv", "--explain")
    assert "contribution power_to_weight" in stdout
