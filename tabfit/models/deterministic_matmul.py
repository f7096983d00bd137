"""Keras layers for training, whose matrix products are fast and round identically on every CPU.

XLA's libraries split a long sum at points that depend on the CPU's cache size and vector width.
These layers split it beforehand, into chunks that the libraries sum in a single pass.
"""

import math
from typing import Any

from tabfit.models.backend import keras, tf, xla

MAX_CHUNK_SIZE = 400  # the terms that Eigen sums in a single pass with a 32 kB L1 cache
MIN_BATCH_SIZE = 128  # with smaller batches, the stock layers are as fast
CHUNK_AXIS = "P"  # an einsum subscript that no layer's equation uses


class Dense(keras.layers.Dense):
    """Keras's Dense, with chunked sums in large matrix products."""

    def call(self, x: Any) -> Any:
        if _is_large_matmul(self, x):
            return _call_chunked(self, "bi,io->bo", x)
        return super().call(x)


class EinsumDense(keras.layers.EinsumDense):
    """Keras's EinsumDense, with chunked sums in large matrix products."""

    def call(self, x: Any) -> Any:
        if self.trainable and _is_large_matmul(self, x):  # the frozen layers are elementwise
            return _call_chunked(self, self.equation, x)
        return super().call(x)


def _is_large_matmul(layer: Any, x: Any) -> bool:
    """Return whether to chunk. Never for a single unit: XLA generates its own loop for that."""
    batch_size = x.shape[0]  # None while the model is being built
    kernel_shape = layer.kernel.shape
    if not batch_size or kernel_shape[-1] <= 1:
        return False
    return batch_size >= MIN_BATCH_SIZE or max(kernel_shape) > MAX_CHUNK_SIZE


def _call_chunked(layer: Any, equation: str, x: Any) -> Any:
    """Compute the layer's output, with chunked sums in both the forward and the backward pass."""
    input_axes, kernel_axes, output_axes = equation.replace("->", ",").split(",")

    @tf.custom_gradient
    def apply_kernel(x: Any, kernel: Any) -> Any:
        def compute_gradients(upstream: Any) -> Any:
            return (
                _contract_tensors({output_axes: upstream, kernel_axes: kernel}, input_axes),
                _contract_tensors({input_axes: x, output_axes: upstream}, kernel_axes),
            )

        product = _contract_tensors({input_axes: x, kernel_axes: kernel}, output_axes)
        return product, compute_gradients

    output = apply_kernel(x, tf.convert_to_tensor(layer.kernel))
    return layer.activation(output if layer.bias is None else output + layer.bias)


def _contract_tensors(operands: dict[str, Any], result_axes: str) -> Any:
    """Compute the einsum of two `operands`, keyed by their subscripts, that sums over one axis."""
    (summed_axis,) = set("".join(operands)) - set(result_axes)
    (left_axes, left), (right_axes, right) = (
        _split_axis(axes, tensor, summed_axis) for axes, tensor in operands.items()
    )
    if not left_axes.endswith(summed_axis):
        # XLA's fastest kernels sum along the last axis. The barrier stops XLA from
        # optimizing the transpose away.
        transposed_axes = left_axes.replace(summed_axis, "") + summed_axis
        (left,) = xla.optimization_barrier(tf.einsum(f"{left_axes}->{transposed_axes}", left))
        left_axes = transposed_axes
    if CHUNK_AXIS not in left_axes:
        return tf.einsum(f"{left_axes},{right_axes}->{result_axes}", left, right)
    chunk_sums = tf.einsum(f"{left_axes},{right_axes}->{CHUNK_AXIS}{result_axes}", left, right)
    return tf.reduce_sum(chunk_sums, 0)


def _split_axis(axes: str, tensor: Any, summed_axis: str) -> tuple[str, Any]:
    """Reshape a `summed_axis` longer than MAX_CHUNK_SIZE to (chunks, chunk size), zero-padded.

    Return the new subscripts and the new tensor.
    """
    axis_index = axes.index(summed_axis)
    shape = list(tensor.shape)
    axis_length = shape[axis_index]
    chunk_count = math.ceil(axis_length / MAX_CHUNK_SIZE)
    if chunk_count == 1:
        return axes, tensor
    chunk_size = math.ceil(axis_length / chunk_count)
    padding = [[0, 0] for _ in shape]
    padding[axis_index][1] = chunk_count * chunk_size - axis_length
    shape[axis_index : axis_index + 1] = [chunk_count, chunk_size]
    chunked_axes = axes.replace(summed_axis, CHUNK_AXIS + summed_axis)
    return chunked_axes, tf.reshape(tf.pad(tensor, padding), shape)
