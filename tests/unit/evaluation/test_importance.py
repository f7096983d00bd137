"""Permutation importance of a linear model, whose exact values are known."""

import numpy as np
import pytest

from tabfit.evaluation.importance import compute_permutation_importance
from tabfit.models.network_model import NetworkModel
from tabfit.models.neural_network import Network
from tabfit.models.target_transform import TargetTransform
from tabfit.prepare.feature_matrices import FeatureLayout, FeatureMatrices

INDICATOR_INDEX = 44  # the column is 1 in 1% of the rows, and has a coefficient of 100
NORMAL_INDEX = 7  # the column is standard normal, and has a coefficient of 1


def compute_top_two_importances(seed):
    z_scores = np.random.default_rng(seed).normal(size=(1000, 60)).astype(np.float32)
    z_scores[:, INDICATOR_INDEX] = np.arange(1000) % 100 == 99
    kernel = np.full((60, 1), 0.01, np.float32)
    kernel[INDICATOR_INDEX] = 100
    kernel[NORMAL_INDEX] = 1
    network = Network([kernel, np.zeros(1)], ["linear"], TargetTransform(0, 1, False))
    model = NetworkModel([network], [1])
    layout = FeatureLayout(list(map(str, range(60))), np.arange(60), np.arange(60), [], [])
    x = FeatureMatrices(z_scores, z_scores, layout)
    y_pred = model.predict(x)
    return compute_permutation_importance(model, x, y_pred, y_pred, None)[:2]


def test_a_rare_indicator_ranks_first_in_a_wide_table_and_standard_errors_are_calibrated():
    first_ranked, second_ranked = zip(*map(compute_top_two_importances, range(30)), strict=True)
    assert {result.column for result in first_ranked} == {str(INDICATOR_INDEX)}
    assert {result.column for result in second_ranked} == {str(NORMAL_INDEX)}
    indicator_importance = np.mean([result.mean for result in first_ranked])
    assert indicator_importance == pytest.approx(2 * 0.01 * 0.99 * 100, rel=0.03)

    expected = 2 / np.sqrt(np.pi)  # E|a - b| for independent standard normal a and b
    covered_count = sum(
        abs(result.mean - expected) < 1.96 * result.standard_error < 0.2 for result in second_ranked
    )
    assert covered_count >= 26
