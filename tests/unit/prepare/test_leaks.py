"""Target leakage is detected despite rounding, and a noisy relation is not reported."""

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.prepare.leaks import check_leaks, find_leaking_features

# The formula, the decimal places of the target, and the features in the formula.
FORMULAS = {
    "sum": (lambda x: x.a + x.b, 1, ["a", "b"]),
    "product": (lambda x: x.a * x.b, 0, ["a", "b"]),
    "ratio": (lambda x: x.a / x.b, 2, ["a", "b"]),
    "logarithm": (lambda x: np.log(x.a), 3, ["a"]),
    "exponential": (lambda x: np.exp(x.a / 20), 1, ["a"]),
    "affine": (lambda x: x.a * 1.8 + 32, 0, ["a"]),
    "reciprocal": (lambda x: 235.2 / x.b, 1, ["b"]),
    "product and sum": (lambda x: x.a * x.b + 20 * x.c, 2, ["a", "b", "c"]),
}


def make_features(row_count):
    values = np.random.default_rng(0).uniform(5, 90, (row_count, 5))
    return pd.DataFrame(values, columns=list("abcde"))


@pytest.mark.parametrize("row_count", [100, 5000])
@pytest.mark.parametrize("formula_name", FORMULAS)
def test_formula_is_detected_unless_the_target_is_noisy(formula_name, row_count):
    formula, decimals, expected_names = FORMULAS[formula_name]
    exact_features = make_features(row_count)
    features = exact_features.round(1)
    y = formula(exact_features).rename("y")
    assert sorted(find_leaking_features(features, y.round(decimals), [])) == expected_names
    noisy_y = y + np.random.default_rng(1).normal(0, 0.02 * y.std(), row_count)
    assert find_leaking_features(features, noisy_y.round(decimals), []) == []


@pytest.mark.parametrize("noise_std", [0.05, 0.2, 0.3, 1])
def test_noise_around_an_integer_feature_is_not_treated_as_rounding_error(noise_std):
    features = make_features(500).round()
    y = (features.a + np.random.default_rng(1).normal(0, noise_std, 500)).round(2)
    assert find_leaking_features(features, y, []) == []


def test_leak_is_detected_despite_missing_values_and_an_outlier():
    features = make_features(300).round(1)
    y = (features.a * 2.2).round(1)
    y[0] += 50
    incomplete_features = features.assign(a=features.a.where(features.b > 40))
    assert find_leaking_features(incomplete_features, y, []) == ["a"]


def test_wide_table_causes_no_false_negative_or_false_positive():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(200, 1000)).round(2))
    assert sorted(find_leaking_features(features, features[3] + features[700], [])) == ["3", "700"]
    assert find_leaking_features(features, pd.Series(rng.normal(size=200).round(1)), []) == []


def test_leakage_is_allowed_only_if_every_feature_of_each_formula_is_listed():
    features = make_features(100).round(1)
    y = (features.a + features.b).rename("y")
    check_leaks(features, y, ["A", "b"])
    message = r"'y' is a function of .*data\.ignore.*data\.trusted"
    for extra_features, allowed_names in (({}, ["a"]), ({"twice": 2 * y}, ["a", "b"])):
        with pytest.raises(TabfitError, match=message):
            check_leaks(features.assign(**extra_features), y, allowed_names)
