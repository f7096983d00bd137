"""Ridge regression against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from tabfit.training.estimators.ridge import PENALTIES


@pytest.mark.parametrize("column_count", [10, 150])
def test_predictions_match_ridge_cv(study, column_count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, column_count))
    table = pd.DataFrame(x).add_prefix("x").assign(y=x[:, :8].sum(axis=1) + rng.normal(0, 2, 120))
    study.run(table, models={"ridge": {"kind": "ridge"}})
    train = np.load("data/train.npz")
    test = np.load("data/test.npz")
    reference = RidgeCV(PENALTIES * len(train["y"])).fit(train["x"].astype(float), train["y"])
    y_pred = pd.read_parquet("reports/predictions.parquet")["ridge"]
    np.testing.assert_allclose(y_pred, reference.predict(test["x"]), atol=1e-4)
