"""Memory-mapped arrays."""

import numpy as np
import pytest

from tabfit.core.files import map_first_array, write_arrays


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_memory_mapped_array_equals_the_array_that_numpy_loads(tmp_path, order):
    path = tmp_path / "arrays.npz"
    x = np.asarray(np.random.default_rng(0).random((50, 3), np.float32), order=order)
    write_arrays(path, {"x": x, "y": np.arange(50)})
    np.testing.assert_array_equal(map_first_array(path), np.load(path)["x"])
