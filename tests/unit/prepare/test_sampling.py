"""Deterministic samples of rows."""

import numpy as np
import pytest

from tabfit.prepare.sampling import select_sample_indices


@pytest.mark.parametrize("series_count", [2, 3, 24])
def test_interleaved_series_are_sampled_equally(series_count):
    indices = select_sample_indices(12_000 * series_count, 12_000)
    assert len(indices) == 12_000
    assert (np.diff(indices) > 0).all()
    np.testing.assert_allclose(np.bincount(indices % series_count), 12_000 / series_count, rtol=0.2)
