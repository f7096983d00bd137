"""Keras's activation functions in NumPy."""

from collections.abc import Callable
from typing import Literal

import numpy as np

Activation = Literal[
    "linear", "relu", "leaky_relu", "elu", "selu", "gelu", "silu", "tanh", "sigmoid", "softplus"
]
MAX_EXPONENT = 88  # exp(89) overflows float32
LEAKY_RELU_SLOPE = 0.2
SELU_SCALE = 1.05070098
SELU_ALPHA = 1.67326324


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


def _elu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))


def _gelu(x: np.ndarray) -> np.ndarray:
    from scipy.special import erfc  # slow to import, and no other activation needs it

    return 0.5 * x * erfc(-(0.5**0.5) * x)


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, LEAKY_RELU_SLOPE * x),
    "elu": _elu,
    "selu": lambda x: SELU_SCALE * _elu(x, SELU_ALPHA),
    "gelu": _gelu,
    "silu": lambda x: x * _sigmoid(x),
    "tanh": np.tanh,
    "sigmoid": _sigmoid,
    "softplus": lambda x: np.logaddexp(x, 0),
    "exponential": lambda x: np.exp(np.minimum(x, MAX_EXPONENT)),
}
