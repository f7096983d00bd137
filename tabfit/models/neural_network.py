"""A trained network as arrays. It predicts in NumPy, which avoids TensorFlow's import time.

keras_layers.py and onnx/neural_network.py build the same computation.
"""

from dataclasses import dataclass

import numpy as np

from tabfit.core.blocks import iter_row_blocks
from tabfit.models.activations import ACTIVATIONS
from tabfit.models.input_transforms import PiecewiseLinearEncoding, SoftClip, Whitening
from tabfit.models.target_transform import TargetTransform

MAX_BLOCK_ELEMENTS = 2**18  # keeps the activations of a block of rows in the CPU cache


@dataclass
class Network:
    """Dense layers after optional input transforms.

    `weights` is [kernel, bias, kernel, bias, ...]. With a `piecewise_encoding`, it starts with the
    projection from that encoding to embeddings.
    """

    weights: list[np.ndarray]
    activations: list[str]
    target_transform: TargetTransform
    soft_clip: SoftClip | None = None
    piecewise_encoding: PiecewiseLinearEncoding | None = None
    whitening: Whitening | None = None

    @property
    def dense_layers(self) -> list[tuple[np.ndarray, np.ndarray, str]]:
        """The kernel, bias and activation of each dense layer."""
        dense_weights = self.weights[1:] if self.piecewise_encoding else self.weights
        return list(zip(dense_weights[::2], dense_weights[1::2], self.activations, strict=True))

    @property
    def frozen_weights(self) -> list[np.ndarray]:
        """The arrays of the input transforms, in the order of the Keras model's variables."""
        return [*(self.soft_clip or ()), *(self.piecewise_encoding or ()), *(self.whitening or ())]

    @property
    def input_count(self) -> int:
        return len((self.frozen_weights or self.weights)[0])

    def predict(self, z_scores: np.ndarray) -> np.ndarray:
        """Predict in the target's units from `z_scores` of shape (rows, inputs)."""
        encoding_width = self.piecewise_encoding.input_scale.size if self.piecewise_encoding else 1
        max_width = max(encoding_width, *map(len, self.weights))
        blocks = iter_row_blocks(len(z_scores), max_width, MAX_BLOCK_ELEMENTS)
        outputs = [self._run_forward_pass(z_scores[rows]) for rows in blocks]
        return self.target_transform.inverse_transform(np.concatenate([np.empty(0), *outputs]))

    def _run_forward_pass(self, x: np.ndarray) -> np.ndarray:
        if self.soft_clip:
            x = self.soft_clip.transform(x)
        branches = [x]
        if self.piecewise_encoding:
            branches.append(self.piecewise_encoding.compute_embeddings(x, self.weights[0]))
        if self.whitening:
            branches.append(self.whitening.transform(x))
        x = np.hstack(branches)
        for kernel, bias, activation in self.dense_layers:
            x = ACTIVATIONS[activation](x @ kernel + bias)
        return x[:, 0]
