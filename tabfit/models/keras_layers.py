"""Build networks from stock Keras layers, so that a saved model loads without tabfit.

Layer names are stored in .keras files and model summaries, so they must stay stable.
"""

from typing import Any

import numpy as np

from tabfit.models import deterministic_matmul
from tabfit.models.backend import keras
from tabfit.models.input_transforms import (
    SOFT_CLIP_LIMIT,
    PiecewiseLinearEncoding,
    SoftClip,
    Whitening,
)
from tabfit.models.neural_network import Network

layers = keras.layers


def build_weighted_mean(networks: list[Network], weights: list[float], z_scores: Any) -> Any:
    """Build the weighted mean of the networks' predictions, in the target's units."""
    outputs = []
    for number, (network, weight) in enumerate(zip(networks, weights, strict=True), 1):
        prefix = f"member_{number}_" if len(networks) > 1 else ""
        output = apply_network_layers(network, z_scores, prefix)
        outputs.append(network.target_transform.build_keras_inverse(output, prefix, weight))
    return layers.Add(name="mean")(outputs) if len(outputs) > 1 else outputs[0]


def build_trainable_model(network: Network, dropout: float = 0.0) -> keras.Model:
    """Build the model for training: it has deterministic matmuls and no inverse transform."""
    z_scores = keras.Input((network.input_count,))
    return keras.Model(
        z_scores, apply_network_layers(network, z_scores, "", deterministic_matmul, dropout)
    )


def apply_network_layers(
    network: Network, x: Any, prefix: str, layer_module: Any = layers, dropout: float = 0.0
) -> Any:
    """Apply the network's layers to the symbolic `x`, without the inverse target transform.

    `prefix` starts the layer names. `layer_module` provides the classes Dense and EinsumDense.
    """
    builder = _LayerBuilder(prefix, layer_module)
    if network.soft_clip:
        x = builder.add_soft_clip(x, network.soft_clip)
    branches = [x]
    if network.piecewise_encoding:
        branches.append(builder.add_embeddings(x, network.piecewise_encoding, network.weights[0]))
    if network.whitening:
        branches.append(builder.add_whitening(x, network.whitening))
    if len(branches) > 1:
        x = layers.Concatenate(name=f"{prefix}join")(branches)
    for number, (kernel, bias, activation) in enumerate(network.dense_layers, 1):
        if dropout and number > 1:
            x = layers.Dropout(dropout)(x)
        x = builder.add_dense(x, f"dense_{number}", [kernel, bias], activation=activation)
    return x


class _LayerBuilder:
    """Apply layers with given weights. Each method maps a symbolic tensor to another."""

    def __init__(self, prefix: str, layer_module: Any) -> None:
        self._prefix = prefix
        self._layer_module = layer_module

    def add_dense(self, x: Any, name: str, weights: list[np.ndarray], **options: Any) -> Any:
        unit_count = weights[0].shape[1]
        dense_class = self._layer_module.Dense
        return self._add_layer(dense_class, x, name, weights, units=unit_count, **options)

    def add_soft_clip(self, x: Any, soft_clip: SoftClip) -> Any:
        x = self._add_affine(x, "squash", "bf,f->bf", soft_clip.scale, soft_clip.offset, "tanh")
        return layers.Rescaling(SOFT_CLIP_LIMIT, name=f"{self._prefix}widen")(x)

    def add_embeddings(
        self, x: Any, encoding: PiecewiseLinearEncoding, projection: np.ndarray
    ) -> Any:
        """The einsum axes are b: batch, f: feature, k: bin and e: embedding."""
        x = self.add_dense(x, "pick", [encoding.selection], use_bias=False, trainable=False)
        x = self._add_affine(
            x, "ramps", "bf,fk->bfk", encoding.input_scale, encoding.input_offset, "hard_tanh"
        )
        x = self._add_affine(
            x, "centre", "bfk,fk->bfk", encoding.output_scale, encoding.output_offset, None
        )
        feature_count, _, embedding_width = projection.shape
        x = self._add_layer(
            self._layer_module.EinsumDense,
            x,
            "embed",
            [projection],
            equation="bfk,fke->bfe",
            output_shape=(feature_count, embedding_width),
        )
        return layers.Flatten(name=f"{self._prefix}flatten")(x)

    def add_whitening(self, x: Any, whitening: Whitening) -> Any:
        x = self.add_dense(x, "whiten", list(whitening), activation="tanh", trainable=False)
        return layers.Rescaling(SOFT_CLIP_LIMIT, name=f"{self._prefix}widen_whitened")(x)

    def _add_affine(
        self,
        x: Any,
        name: str,
        equation: str,
        scale: np.ndarray,
        offset: np.ndarray,
        activation: str | None,
    ) -> Any:
        """Apply a frozen, elementwise `activation(x * scale + offset)`."""
        return self._add_layer(
            self._layer_module.EinsumDense,
            x,
            name,
            [scale, offset],
            equation=equation,
            output_shape=scale.shape,
            bias_axes=equation.split("->b")[1],
            activation=activation,
            trainable=False,
        )

    def _add_layer(
        self, layer_class: type, x: Any, name: str, weights: list[np.ndarray], **options: Any
    ) -> Any:
        layer = layer_class(name=self._prefix + name, kernel_initializer="zeros", **options)
        output = layer(x)
        layer.set_weights(weights)
        return output
