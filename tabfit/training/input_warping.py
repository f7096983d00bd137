"""Monotonic piecewise-linear warps of a Gaussian process's inputs, and their gradients."""

from dataclasses import dataclass

import numpy as np

SEGMENT_COUNT = 32  # linear segments per warp
COSINE_COUNT = 8  # basis functions of a warp's log increments


@dataclass
class RowBlock:
    """Rows whose inputs are encoded as a warp segment and a position within that segment."""

    segment_indices: np.ndarray  # (rows, inputs), into the flattened (inputs, SEGMENT_COUNT)
    fractions: np.ndarray  # (rows, inputs), from 0 to 1
    y: np.ndarray
    sample_weight: np.ndarray
    keys: np.ndarray  # rows with equal keys share a random effect

    def __getitem__(self, indices: np.ndarray) -> RowBlock:
        return RowBlock(*(array[indices] for array in vars(self).values()))


def locate_segments(z_scores: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `segment_indices` and `fractions` of a RowBlock."""
    segment_indices = np.array(
        [
            np.searchsorted(input_knots[1:-1], values)
            for input_knots, values in zip(knots, z_scores.T, strict=True)
        ]
    ).T
    segment_indices += SEGMENT_COUNT * np.arange(len(knots))
    starts = knots[:, :-1].ravel()
    widths = np.diff(knots)
    divisors = np.where(widths > 0, widths, 1).ravel()
    return segment_indices, (z_scores - starts[segment_indices]) / divisors[segment_indices]


def initialize_warps(block: RowBlock, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the initial increments, and a basis of shape (inputs, SEGMENT_COUNT, COSINE_COUNT).

    A warp starts halfway between the rank transform and the z-score with long segments shortened.
    """
    widths = np.diff(knots)
    nonempty_mask = widths > 0
    nonempty_counts = np.maximum(nonempty_mask.sum(axis=1, keepdims=True), 1)
    # A uniform distribution with unit variance has the range sqrt(12).
    increments = nonempty_mask * (np.minimum(widths, 2) + 12**0.5 / nonempty_counts)
    scales = np.maximum(apply_warps(block, increments).std(axis=0), 0.15 * increments.sum(axis=1))
    frequencies = np.arange(1, COSINE_COUNT + 1)
    midpoints = (nonempty_mask.cumsum(axis=1) - 0.5) / nonempty_counts
    cosine_basis = np.cos(np.pi * midpoints[..., None] * frequencies) / frequencies
    return increments / np.where(scales > 0, scales, 1)[:, None], cosine_basis


def apply_warps(block: RowBlock, increments: np.ndarray) -> np.ndarray:
    starts = increments.cumsum(axis=1) - increments
    indices = block.segment_indices
    return starts.ravel()[indices] + block.fractions * increments.ravel()[indices]


def backpropagate_warps(block: RowBlock, grad_warped: np.ndarray) -> np.ndarray:
    """Convert the gradient of `apply_warps`'s result into the gradient of its increments."""
    input_count = grad_warped.shape[1]

    def sum_by_segment(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(block.segment_indices.ravel(), values, input_count * SEGMENT_COUNT)
        return sums.reshape(input_count, SEGMENT_COUNT)

    gradients = grad_warped.ravel()
    totals = sum_by_segment(gradients)
    # An increment moves the rows in its segment by their fraction, and all later rows fully.
    partial_totals = sum_by_segment(gradients * block.fractions.ravel())
    return partial_totals + totals.sum(axis=1, keepdims=True) - totals.cumsum(axis=1)
