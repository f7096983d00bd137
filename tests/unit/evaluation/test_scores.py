"""Weighted scores and their standard errors."""

import numpy as np
import pandas as pd
import pytest

from tabfit.evaluation.scores import compute_scores


def test_an_integer_sample_weight_is_equivalent_to_repeating_the_row():
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.normal(size=(2, 50))
    counts = rng.integers(1, 5, 50)
    expected = compute_scores(y_true.repeat(counts), y_pred.repeat(counts)).model_dump()
    assert compute_scores(y_true, y_pred, counts).model_dump() == pytest.approx(expected)


def test_single_row_clusters_give_the_standard_error_of_the_mean():
    y_true, y_pred = np.random.default_rng(0).normal(size=(2, 50))
    standard_error = compute_scores(y_true, y_pred, cluster_indices=np.arange(50)).mae_se
    assert standard_error == pytest.approx(pd.Series(np.abs(y_true - y_pred)).sem())
