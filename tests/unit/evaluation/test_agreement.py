import pytest

from tabfit.evaluation.agreement import classify_agreement
from tabfit.evaluation.metrics import ModelScores


def make_scores(mae):
    return ModelScores(test={"mae": mae, "mse": 4, "rmse": 2})


@pytest.mark.parametrize(
    ("committed_mae", "expected"),
    [
        (1.0, "identical"),
        (1 + 1e-7, "equal to rounding"),
        (1.03, "within what another seed would give"),
        (1.2, "different"),
    ],
)
def test_agreement_is_classified_by_the_variation_between_seeds(committed_mae, expected):
    rebuilds = list(map(make_scores, (1.0, 1.01, 0.99, 1.02, 0.98)))
    assert classify_agreement(make_scores(committed_mae), rebuilds) == expected
