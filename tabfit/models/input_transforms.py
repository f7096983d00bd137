"""The transforms with frozen weights that a network applies to its standardized inputs.

Each one's field order is also the order of its arrays in an npz file and in the Keras model.
"""

from typing import NamedTuple

import numpy as np

SOFT_CLIP_LIMIT = 3.0


class SoftClip(NamedTuple):
    """Rescale each input and clip it smoothly to ±SOFT_CLIP_LIMIT."""

    scale: np.ndarray  # (inputs,)
    offset: np.ndarray  # (inputs,)

    def transform(self, x: np.ndarray) -> np.ndarray:
        return SOFT_CLIP_LIMIT * np.tanh(x * self.scale + self.offset)


class Whitening(NamedTuple):
    """Decorrelate and softly clip inputs, to expose differences between nearly collinear ones."""

    matrix: np.ndarray  # (inputs, selected inputs)
    offset: np.ndarray  # (selected inputs,)

    def transform(self, x: np.ndarray) -> np.ndarray:
        return SOFT_CLIP_LIMIT * np.tanh(x @ self.matrix + self.offset)


class PiecewiseLinearEncoding(NamedTuple):
    """Encode selected inputs bin by bin: -1 below the bin, 1 above it, and linear within it."""

    selection: np.ndarray  # (inputs, selected inputs), one-hot
    input_scale: np.ndarray  # (selected inputs, bins), as are the other three
    input_offset: np.ndarray
    output_scale: np.ndarray
    output_offset: np.ndarray

    def encode_inputs(self, x: np.ndarray) -> np.ndarray:
        """Return the encoding before `output_scale` and `output_offset` are applied.

        Its shape is (selected inputs, rows, bins).
        """
        encoded = (x @ self.selection).T[:, :, None] * self.input_scale[:, None]
        encoded += self.input_offset[:, None]
        return np.clip(encoded, -1, 1, out=encoded)

    def compute_embeddings(self, x: np.ndarray, projection: np.ndarray) -> np.ndarray:
        """Project each input's encoding, and return (rows, selected inputs * embedding width).

        `projection` is (selected inputs, bins, embedding width). `output_scale` and
        `output_offset` are folded into it.
        """
        embeddings = self.encode_inputs(x) @ (self.output_scale[..., None] * projection)
        embeddings += self.output_offset[:, None] @ projection
        return embeddings.transpose(1, 0, 2).reshape(len(x), -1)
