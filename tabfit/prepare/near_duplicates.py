"""Finds rows that are copies of one record, apart from rounding, noise or a few columns.

This is probabilistic record linkage (Fellegi and Sunter 1969): two rows match if they agree on the
target, and agree on the other columns more closely than any two independent rows would by chance.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.core.parquet import TableLike
from tabfit.prepare.sampling import select_sample_indices

# Numbers agree if they differ by at most one of these fractions of the interquartile range.
TOLERANCES = (0.04, 0.008, 0.0)
MAX_DIFFERING_FRACTION = 0.2  # of the columns; one column may always differ
MAX_FALSE_MATCH_COUNT = 0.05  # expected in a table of independent rows
CHANCE_SAMPLE_SIZE = 5000
# Each search uses a disjoint set of columns, so a differing column affects only one of them.
SEARCH_COUNT = 3
NEIGHBOR_COUNT = 4
TIE_BREAKING_NOISE = 1e-9  # a k-d tree takes quadratic time on equal points
MAX_SCALED_VALUE = 1e100  # keeps squared distances finite
MAX_CLUSTER_SIZE = 100  # a larger cluster is a dense region, and not copies of one record


def find_near_duplicates(rows: TableLike, columns: list[str], target: str) -> np.ndarray:
    """Return, for each row, the index of its first near-duplicate, or its own index."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    indices = np.arange(len(rows))
    if len(rows) <= NEIGHBOR_COUNT:
        return indices
    values = [_scale_values(rows[name]) for name in dict.fromkeys([target, *columns])]
    left, right = np.concatenate(list(_iter_candidate_pairs(values)), axis=1)
    match_mask = _match_pairs(values, left, right)
    graph = coo_array(
        (np.ones(match_mask.sum()), (left[match_mask], right[match_mask])), (len(rows), len(rows))
    )
    clusters = connected_components(graph, directed=False)[1]
    _, first_indices, sizes = np.unique(clusters, return_index=True, return_counts=True)
    return np.where(sizes[clusters] <= MAX_CLUSTER_SIZE, first_indices[clusters], indices)


def _scale_values(values: pd.Series) -> np.ndarray:
    """Convert a column to floats, with distinct categories further apart than TOLERANCES."""
    if values.dtype.kind != "f" or values.isna().all():
        return pd.factorize(values)[0].astype(float)
    low, median, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    scaled = (values.to_numpy() - median) / (high - low or np.ptp(values.dropna()) or 1)
    scaled = scaled.clip(-MAX_SCALED_VALUE, MAX_SCALED_VALUE)
    return np.nan_to_num(scaled, nan=np.nanmin(scaled) - 1)


def _iter_candidate_pairs(values: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield index pairs of shape (2, pairs): neighbors in the target and in random projections."""
    from scipy.spatial import KDTree

    rng = np.random.default_rng(0)
    target, *features = values
    for search_index in range(min(SEARCH_COUNT, len(features))):
        points = rng.random((len(target), 3)) * TIE_BREAKING_NOISE
        points[:, 0] += target
        for feature in features[search_index::SEARCH_COUNT]:
            points[:, 1:] += feature[:, None] * (rng.random(2) - 0.5)
        neighbors = KDTree(points).query(points, range(2, NEIGHBOR_COUNT + 2))[1].ravel()
        pairs = np.array([np.repeat(np.arange(len(target)), NEIGHBOR_COUNT), neighbors])
        yield pairs[:, np.abs(target[pairs[0]] - target[pairs[1]]) <= TOLERANCES[0]]
    yield np.empty((2, 0), int)


def _match_pairs(values: list[np.ndarray], left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs whose agreement is too unlikely for independent rows."""
    row_count = len(values[0])
    sample = np.array(
        [column[select_sample_indices(row_count, CHANCE_SAMPLE_SIZE)] for column in values]
    )
    surprisal = np.zeros(len(left))
    differing_counts = np.zeros(len(left), int)
    for column, column_sample in zip(values, np.sort(sample), strict=True):
        distances = np.abs(column[left] - column[right])
        differing_counts += distances > TOLERANCES[0]
        # The chance of agreement is local: many rows may share a value such as 0.
        chances = np.ones(len(left))
        for tolerance in TOLERANCES:
            mask = distances <= tolerance
            centers = column[left[mask]]
            counts = np.searchsorted(column_sample, centers + tolerance, "right")
            counts -= np.searchsorted(column_sample, centers - tolerance, "left")
            chances[mask] = np.maximum(counts, 1) / len(column_sample)
        surprisal -= np.log(chances)
    threshold = math.log(row_count**2 / 2 / MAX_FALSE_MATCH_COUNT)
    is_unlikely = (surprisal * _estimate_independent_fraction(sample)).round(6) > threshold
    return is_unlikely & (differing_counts <= max(1, MAX_DIFFERING_FRACTION * len(values)))


def _estimate_independent_fraction(sample: np.ndarray) -> float:
    """Return the effective number of independent columns, as a fraction of the varying ones.

    This is the participation ratio of the correlation matrix. `sample` has shape (columns, rows).
    """
    varying = sample[np.ptp(sample, axis=1) > 0]
    if len(varying) < 2:
        return 0.0
    correlations = np.corrcoef(pd.DataFrame(varying.T).rank().to_numpy().T)
    return round(len(varying) / float(np.square(correlations).sum()), 3)
