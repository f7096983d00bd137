"""Linear algebra whose results do not depend on the CPU's rounding errors."""

import numpy as np
import pytest

from tabfit.prepare.linalg import compute_whitening_matrix


def test_whitening_matrix_is_invariant_to_rounding_errors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(901, 3)).astype(np.float32)
    points = np.column_stack([x @ rng.normal(size=(3, 3)), np.ones(len(x))])
    matrix = compute_whitening_matrix(points, 1e-9)
    assert np.cov((points @ matrix)[:, :3].T) == pytest.approx(np.eye(3), abs=0.01)
    perturbed_points = points + 1e-15 * rng.normal(size=points.shape) * [1, 1, 1, 0]
    assert compute_whitening_matrix(perturbed_points, 1e-9).tobytes() == matrix.tobytes()
