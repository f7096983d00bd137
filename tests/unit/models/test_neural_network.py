"""The NumPy forward pass against Keras."""

import numpy as np
import pytest

from tabfit.models.activations import ACTIVATIONS
from tabfit.models.keras_files import build_keras_model
from tabfit.models.network_model import NetworkModel
from tests.support.networks import X, build_network


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_predictions_match_keras(activation):
    network = build_network(activation)
    x = X / 9 if activation == "exponential" else 3 * X
    expected = build_keras_model(NetworkModel([network], [1.0]), 4)(x)[:, 0]
    np.testing.assert_allclose(network.predict(x), expected, atol=1e-5, rtol=1e-4)
