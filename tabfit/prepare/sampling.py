"""Deterministic samples of bounded size, which make the cost of a summary independent of size."""

import numpy as np

from tabfit.core.hashing import splitmix64


def select_sample_indices(count: int, max_count: int) -> np.ndarray:
    """Return up to `max_count` ascending indices below `count`: one by hash from each equal bin.

    A fixed stride could coincide with a period of the rows, and skip whole series or seasons.
    """
    if count <= max_count:
        return np.arange(count)
    edges = np.arange(max_count + 1) * count // max_count
    hashes = splitmix64(np.arange(max_count, dtype=np.uint64), 0)
    indices = edges[:-1] + (hashes % np.diff(edges).astype(np.uint64)).astype(int)
    indices[-1:] = count - 1  # the last epoch of a curve, or the latest row
    return indices


def get_bin_midpoint_indices(count: int, max_count: int) -> np.ndarray:
    """Divide `range(count)` into up to `max_count` equal bins, and return their middle indices.

    Applied to sorted values, these indices give an unbiased sample.
    """
    bin_count = min(count, max_count)
    return (2 * np.arange(bin_count) + 1) * count // (2 * bin_count)
