"""Upcasting of float32 columns."""

import numpy as np
import pyarrow as pa

from tabfit.ingest.values.low_precision import upcast_to_float64


def test_float32_is_upcast_to_the_value_of_its_shortest_decimal_representation():
    rng = np.random.default_rng(0)
    random_bit_patterns = rng.integers(2**32, size=50_000, dtype=np.uint32).view(np.float32)
    edge_cases = [0, np.inf, np.nan, *2.0 ** np.arange(-149, 128)]
    short_decimals = rng.normal(0, 100, 20_000).round(2)
    values = np.concatenate(
        [random_bit_patterns, np.float32(edge_cases), np.float32(short_decimals)]
    )
    expected = [float(str(value)) for value in values]
    np.testing.assert_array_equal(upcast_to_float64(pa.array(values)), expected)


def test_a_null_is_upcast_to_nan():
    values = upcast_to_float64(pa.array([0.1, None], pa.float32()))
    assert np.isnan(values).tolist() == [False, True]
