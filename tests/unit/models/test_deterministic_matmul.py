"""Chunked matmuls, which round equally on all CPUs. benchmarks/portability.py compares two CPUs."""

import re

import numpy as np

from tabfit.models.backend import keras, tf
from tabfit.models.deterministic_matmul import MAX_CHUNK_SIZE
from tabfit.models.keras_layers import apply_network_layers, build_trainable_model
from tabfit.models.neural_network import Network
from tabfit.models.target_transform import TargetTransform
from tabfit.training.estimators.ensemble import _initialize_weights
from tabfit.training.input_transforms import fit_input_transforms


def compile_gradient_function(model):
    @tf.function(jit_compile=True, autograph=False)
    def compute_gradients(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(x) ** 2)
        return tape.gradient(loss, model.trainable_variables)

    return compute_gradients


def find_max_contraction_size(function, x):
    """Return the largest contracting dimension of a matrix-matrix product in the optimized HLO."""
    hlo = function.experimental_get_compiler_ir(tf.constant(x))("optimized_hlo")
    shapes = dict(re.findall(r"(%\S+) = f32\[([\d,]+)\]", hlo))
    operands = re.findall(
        r"\[[\d,]+,(?!1\])\d+\]\S* dot\((%[^,]+),.*lhs_contracting_dims={(\d)}", hlo
    )
    return max(int(shapes[name].split(",")[int(axis)]) for name, axis in operands)


def test_large_matmuls_are_chunked_and_match_the_gradients_of_stock_layers():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(901, 3)).astype(np.float32)
    transforms = fit_input_transforms(
        x, x[:, 0], np.arange(len(x)), bin_count=8, encoding_gain=1, whitening_gain=1
    )
    network = Network([], [*["tanh"] * 3, "linear"], TargetTransform(), *transforms)
    network.weights = _initialize_weights(network, 450, rng)
    network.weights[-2] += 0.01
    z_scores = keras.Input((3,))
    stock_model = keras.Model(z_scores, apply_network_layers(network, z_scores, ""))
    stock_function = compile_gradient_function(stock_model)
    chunked_function = compile_gradient_function(build_trainable_model(network))

    for actual, expected in zip(chunked_function(x), stock_function(x), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())
    assert find_max_contraction_size(chunked_function, x) <= MAX_CHUNK_SIZE
    assert find_max_contraction_size(stock_function, x) > MAX_CHUNK_SIZE
