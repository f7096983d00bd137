"""A small network and its training data, for comparisons with Keras."""

import numpy as np

from tabfit.models.neural_network import Network
from tabfit.models.target_transform import TargetTransform
from tabfit.training.estimators.mlp import initialize_glorot_weights

_rng = np.random.default_rng(0)
X = _rng.normal(size=(100, 4)).astype(np.float32)
Y = (2 * X[:, 0] - X[:, 1] * X[:, 2] + _rng.normal(size=100)).astype(np.float32)
# With a batch size of 16, the last batches have 11 and 9 rows.
TRAIN_INDICES = _rng.permutation(75)
VALIDATION_INDICES = np.arange(75, 100)


def build_network(activation="relu"):
    weights = initialize_glorot_weights([4, 8, 8, 1], np.random.default_rng(1))
    return Network(weights, [activation, activation, "linear"], TargetTransform())


def assert_arrays_close(actual_arrays, expected_arrays):
    for actual, expected in zip(actual_arrays, expected_arrays, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-5)
