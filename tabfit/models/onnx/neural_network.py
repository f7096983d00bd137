"""Build a network's forward pass from ONNX nodes."""

from collections.abc import Callable

import numpy as np

from tabfit.models.activations import LEAKY_RELU_SLOPE, MAX_EXPONENT
from tabfit.models.input_transforms import SOFT_CLIP_LIMIT, PiecewiseLinearEncoding
from tabfit.models.neural_network import Network
from tabfit.models.onnx.graph import Tensor, concat_columns

ONNX_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "relu": lambda x: x.apply_op("Relu"),
    "leaky_relu": lambda x: x.apply_op("LeakyRelu", alpha=LEAKY_RELU_SLOPE),
    "elu": lambda x: x.apply_op("Elu"),
    "selu": lambda x: x.apply_op("Selu"),
    "gelu": lambda x: x * ((x * 0.5**0.5).apply_op("Erf") + 1) * 0.5,
    "silu": lambda x: x * x.apply_op("Sigmoid"),
    "tanh": lambda x: x.apply_op("Tanh"),
    "sigmoid": lambda x: x.apply_op("Sigmoid"),
    "softplus": lambda x: x.apply_op("Softplus"),
    "exponential": lambda x: x.apply_op("Min", MAX_EXPONENT).apply_op("Exp"),
}


def build_network_output(network: Network, x: Tensor) -> Tensor:
    """Map the z-scores `x` to a float64 vector, without the inverse target transform."""
    if soft_clip := network.soft_clip:
        x = (x * soft_clip.scale + soft_clip.offset).apply_op("Tanh") * SOFT_CLIP_LIMIT
    branches = [x]
    if network.piecewise_encoding:
        branches.append(_build_embeddings(x, network.piecewise_encoding, network.weights[0]))
    if whitening := network.whitening:
        branches.append(
            (x @ whitening.matrix + whitening.offset).apply_op("Tanh") * SOFT_CLIP_LIMIT
        )
    x = concat_columns(branches)
    for kernel, bias, activation in network.dense_layers:
        x = ONNX_ACTIVATIONS[activation](x @ kernel + bias)
    return x.reshape(-1).cast(np.float64)


def _build_embeddings(
    x: Tensor, encoding: PiecewiseLinearEncoding, projection: np.ndarray
) -> Tensor:
    """Build `encoding.compute_embeddings(x, projection)`."""
    selected = x.take(encoding.selection.argmax(axis=0), axis=1)
    selected = selected.reshape(0, len(encoding.input_scale), 1)  # in ONNX, 0 keeps a dimension
    encoded = (selected * encoding.input_scale + encoding.input_offset).clip(-1, 1)
    encoded = encoded * encoding.output_scale + encoding.output_offset
    embeddings_by_input = encoded.apply_op("Transpose", perm=[1, 0, 2]) @ projection
    return embeddings_by_input.apply_op("Transpose", perm=[1, 0, 2]).apply_op("Flatten")
