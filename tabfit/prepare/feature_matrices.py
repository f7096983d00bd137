"""The feature matrices that are passed to a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabfit.core.blocks import iter_row_blocks

ALIGNMENT_BYTES = 64  # TensorFlow shares a buffer without copying only if it has this alignment


@dataclass(frozen=True)
class FeatureLayout:
    """The mapping from the columns of both feature matrices to their source columns."""

    source_names: list[str]  # the names of the source columns
    z_score_source_indices: np.ndarray  # for each column of z_scores, an index into source_names
    value_source_indices: np.ndarray  # for each column of values, an index into source_names
    value_names: list[str]
    categorical_indices: list[int]  # the columns of values that contain category codes


@dataclass(frozen=True)
class FeatureMatrices:
    """The same rows in two representations. Each model uses the one that suits it."""

    z_scores: np.ndarray  # (rows, inputs) float32: standardized, imputed, categories one-hot
    values: np.ndarray  # (rows, values) float64: unscaled, NaN if missing, categories as codes
    layout: FeatureLayout

    def __len__(self) -> int:
        return len(self.z_scores)

    def __getitem__(self, indices: np.ndarray | slice) -> Self:
        return replace(self, z_scores=self.z_scores[indices], values=self.values[indices])

    @property
    def categorical(self) -> list[int]:
        """The indices of the columns of `values` that contain category codes."""
        return self.layout.categorical_indices

    def align_for_training(self) -> Self:
        """Return a copy whose `z_scores` TensorFlow can use without copying them again."""
        return replace(self, z_scores=copy_to_aligned_buffer(self.z_scores))

    def replace_columns(self, mask: np.ndarray, replacements: Self) -> Self:
        """Return a copy with the entries of `replacements` where `mask` is true.

        `mask` has shape (rows, source columns).
        """
        layout = self.layout
        return replace(
            self,
            z_scores=np.where(
                mask[:, layout.z_score_source_indices], replacements.z_scores, self.z_scores
            ),
            values=np.where(mask[:, layout.value_source_indices], replacements.values, self.values),
        )


def copy_to_aligned_buffer(z_scores: np.ndarray) -> np.ndarray:
    """Copy a float32 matrix to a row-major buffer that is aligned to `ALIGNMENT_BYTES`."""
    buffer = np.empty(z_scores.nbytes + ALIGNMENT_BYTES, np.uint8)
    offset = -buffer.ctypes.data % ALIGNMENT_BYTES
    aligned = buffer[offset : offset + z_scores.nbytes].view(np.float32).reshape(z_scores.shape)
    for block in iter_row_blocks(len(aligned), z_scores.shape[1]):
        aligned[block] = z_scores[block]
    return aligned
