"""Naive forecasts."""

import numpy as np
import pytest

from tabfit.evaluation.baselines import compute_naive_forecasts


@pytest.mark.parametrize(("period", "is_datetime"), [(7, True), (12, False)])
def test_naive_forecasts_repeat_the_last_training_value_and_period(period, is_datetime):
    y = np.tile(np.random.default_rng(0).normal(size=period), 20)
    times = np.arange(len(y), dtype=float)
    forecasts = compute_naive_forecasts(times[:100], y[:100], None, times[100:], is_datetime)
    assert set(forecasts["last_value_baseline"]) == {y[99]}
    np.testing.assert_allclose(forecasts["same_season_baseline"], y[100:])
