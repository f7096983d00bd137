"""Quantiles and standard deviations, several times faster than NumPy's on long arrays."""

from collections.abc import Sequence

import numpy as np

from tabfit.core.blocks import iter_row_blocks


def compute_mean_and_std(values: np.ndarray) -> tuple[float, float]:
    """Compute the mean and the sample standard deviation."""
    mean = values.mean()
    sum_of_squares = sum(
        np.square(values[block] - mean).sum() for block in iter_row_blocks(len(values))
    )
    return float(mean), float(np.sqrt(sum_of_squares / max(len(values) - 1, 1)))


def compute_quantiles(values: np.ndarray, probabilities: Sequence[float]) -> list[float]:
    """Compute the same result as `np.quantile`. `values` must not contain NaN."""
    ranks = np.multiply(probabilities, len(values) - 1)
    lower_ranks = np.floor(ranks).astype(int)
    upper_ranks = np.ceil(ranks).astype(int)
    order_statistics = compute_order_statistics(values, [*lower_ranks, *upper_ranks])
    neighbor_pairs = np.reshape(order_statistics, (2, -1)).T
    return [
        float(np.quantile(pair, fraction))
        for pair, fraction in zip(neighbor_pairs, ranks - lower_ranks, strict=True)
    ]


def compute_order_statistics(values: np.ndarray, ranks: Sequence[int]) -> list[float]:
    """Return the values at the 0-based `ranks` of the sorted array.

    Partitions at one rank at a time, because NumPy has no SIMD code for several ranks.
    """
    values = values + 0.0  # a copy without -0.0, whose order relative to 0.0 is undefined
    start = 0
    for rank in sorted(set(ranks)):
        remaining = values[start:]
        if rank == start:
            min_index = remaining.argmin()
            remaining[[0, min_index]] = remaining[[min_index, 0]]
        else:
            remaining.partition(rank - start)
        start = rank + 1
    return [float(values[rank]) for rank in ranks]
