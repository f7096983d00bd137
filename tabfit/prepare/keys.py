"""Split keys derived from row identities, so that editing the table changes no row's split."""

import numpy as np
import pandas as pd

from tabfit.core.hashing import splitmix64


def compute_identity_keys(
    identities: np.ndarray, row_hashes: np.ndarray, ids: pd.Series
) -> np.ndarray:
    """Give all rows with equal `row_hashes` the identity of the oldest one as their split key.

    Rows that differ only in their id therefore stay together. The oldest row has the lowest id if
    `ids` are numeric, and otherwise comes first in the table.
    """
    order = np.argsort(ids, kind="stable") if ids.dtype.kind == "f" else np.arange(len(ids))
    group_indices = pd.factorize(row_hashes[order])[0]
    first_indices = np.flatnonzero(np.diff(np.maximum.accumulate(group_indices), prepend=-1))
    keys = np.empty_like(identities)
    keys[order] = identities[order][first_indices][group_indices]
    return keys


def make_keys_unique(keys: np.ndarray) -> np.ndarray:
    """Keep the first occurrence of each key, and derive a distinct key for each later one."""
    occurrence_indices = pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy(np.uint64)
    return np.where(occurrence_indices > 0, splitmix64(keys + occurrence_indices, 0), keys)
