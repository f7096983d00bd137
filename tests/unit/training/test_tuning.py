"""Default search spaces, and the validation of `tune.spaces`."""

import pytest

from tabfit.core.errors import TabfitError
from tabfit.training.estimators.registry import ESTIMATOR_CLASSES
from tabfit.training.tuning import TuneParams, build_search_space


def build_space_for_kind(kind, **tune_params):
    return build_search_space("m", ESTIMATOR_CLASSES[kind](kind=kind), TuneParams(**tune_params))


@pytest.mark.parametrize("kind", ["mlp", "gradient_descent", "ensemble"])
def test_default_search_space_includes_the_learning_rate(kind):
    assert "learning_rate" in build_space_for_kind(kind)


def test_estimator_without_hyperparameters_is_rejected():
    with pytest.raises(TabfitError, match="nothing to tune"):
        build_space_for_kind("linear")


def test_invalid_choice_is_rejected_before_any_trial():
    with pytest.raises(TabfitError, match=r"tune.spaces.m.loss = 'l2'"):
        build_space_for_kind("mlp", spaces={"m": {"loss": ["l2"]}})
