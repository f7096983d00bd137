"""The `predict` function."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.prediction import predict
from tests.support.studies import ROOT, read_auto_mpg_params
from tests.support.tables import make_table


def test_a_category_with_value_labels_accepts_codes_and_labels(study):
    study.run(**read_auto_mpg_params("linear") | {"train": {"folds": 0}})
    rows = pd.read_csv(ROOT / "data/sources/Auto.data", sep=r"\s+").iloc[[0] * 3]
    outputs = predict(rows.assign(origin=[3, "japan", 4]))
    assert outputs["prediction"].iloc[0] == outputs["prediction"].iloc[1]
    assert outputs["warning"].tolist() == ["", "", "origin has a category not seen in training"]


def test_the_default_model_has_the_lowest_validation_error(study):
    table = make_table()
    models = {"underfit": {"kind": "gradient_descent", "epochs": 1}, "linear": {"kind": "linear"}}
    study.run(table, models=models)
    np.testing.assert_array_equal(
        predict(table)["prediction"], predict(table, "linear")["prediction"]
    )


def test_a_newer_format_version_is_rejected(study):
    study.run(make_table())
    Path("models/study.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(TabfitError, match="format version 3"):
        predict(make_table())
