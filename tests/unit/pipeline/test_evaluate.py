"""The scores that the evaluate stage reports."""

import numpy as np
import pandas as pd
import pytest

from tests.support.studies import load_study_data
from tests.support.tables import make_table


def test_cross_validation_scores_match_an_independent_least_squares_fit(study):
    table = make_table()
    scores = study.run(table, train={})["linear"]["cv"]
    training_data = load_study_data()
    folds = training_data.plan.folds
    rows = table.iloc[training_data.encoded_rows["#row"] - 1]
    x = pd.get_dummies(rows.drop(columns="y")).to_numpy(float)
    y = rows.y.to_numpy()

    def compute_fold_mae(fold):
        coefficients = np.linalg.lstsq(x[fold.fit_indices], y[fold.fit_indices])[0]
        return np.abs(x[fold.eval_indices] @ coefficients - y[fold.eval_indices]).mean()

    eval_counts = np.bincount(np.concatenate([fold.eval_indices for fold in folds]))
    assert eval_counts.tolist() == [2] * len(y)
    fold_maes = [compute_fold_mae(fold) for fold in folds]
    assert scores["mae"] == pytest.approx(np.mean(fold_maes), rel=1e-5)
    standard_error = np.sqrt((1 / 10 + 1 / 4) * np.var(fold_maes, ddof=1))
    assert scores["mae_se"] == pytest.approx(standard_error, rel=1e-3)
