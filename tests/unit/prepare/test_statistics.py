"""Column statistics, compared with NumPy's."""

import numpy as np
import pytest

from tabfit.prepare.statistics import compute_mean_and_std, compute_quantiles

PROBABILITIES = [0, 0.1, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 101, 5000])
def test_quantiles_match_numpy_and_leave_the_input_unchanged(size):
    rng = np.random.default_rng(size)
    for values in (rng.normal(size=size), rng.integers(3, size=size).astype(float)):
        original_values = values.copy()
        expected = np.quantile(values, PROBABILITIES).tolist()
        assert compute_quantiles(values, PROBABILITIES) == expected
        assert (values == original_values).all()


def test_mean_and_std_match_numpy_over_several_blocks():
    values = np.random.default_rng(0).normal(1e9, 3, 200_001)
    expected = (values.mean(), values.std(ddof=1))
    assert compute_mean_and_std(values) == pytest.approx(expected, rel=1e-12)
