"""Linear algebra whose results are rounded so that they are identical across CPUs.

LAPACK's eigensolvers compute norms in x87 registers, which not every CPU or emulator implements at
full precision, so the last digits of their results vary.
"""

import numpy as np

WHITENING_DECIMALS = 4


def round_array(values: np.ndarray, decimals: int) -> np.ndarray:
    """Round `values` to `decimals`, and convert -0.0 to 0.0."""
    return values.round(decimals) + 0.0


def compute_whitening_matrix(points: np.ndarray, epsilon: float) -> np.ndarray:
    """Compute the ZCA matrix that decorrelates the columns of `points`.

    `epsilon` is added to each eigenvalue of the covariance matrix.
    """
    covariance = np.atleast_2d(np.cov(points.T, bias=True))
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    matrix = eigenvectors / np.sqrt(eigenvalues.clip(0) + epsilon) @ eigenvectors.T
    return round_array(matrix, WHITENING_DECIMALS)
