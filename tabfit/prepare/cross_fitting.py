"""Cross-fitting of the model inputs that are computed from the target."""

from collections.abc import Callable

import numpy as np

from tabfit.core.hashing import splitmix64

FOLD_COUNT = 5


def cross_fit(
    keys: np.ndarray, predict_fold: Callable[[np.ndarray], np.ndarray], *output_shape: int
) -> np.ndarray:
    """Compute out-of-fold outputs with shape (rows, *output_shape), with folds hashed from `keys`.

    `predict_fold(fold_mask)` fits on the rows outside the mask and returns the outputs for the rows
    in it. Otherwise a row's target would leak into its own input, and the model would overfit.
    """
    fold_indices = splitmix64(keys, 0) % np.uint64(FOLD_COUNT)
    outputs = np.zeros((len(keys), *output_shape))
    for fold_index in range(FOLD_COUNT):
        fold_mask = fold_indices == fold_index
        if fold_mask.any():
            outputs[fold_mask] = predict_fold(fold_mask)
    return outputs
