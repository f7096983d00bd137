"""A fitted Gaussian process as arrays: a learned feature map, and local experts."""

from typing import NamedTuple

import numpy as np

from tabfit.models.target_transform import TargetTransform

MAX_COVARIANCE_BLOCK_ELEMENTS = 2**16  # keeps a block of kernel values in the CPU cache
MAX_PREDICTION_BLOCK_ROWS = 1024
MAX_ASSIGNMENT_BLOCK_ROWS = 4096


class KernelFeatureMap(NamedTuple):
    """A piecewise-linear warp of selected z-scores, followed by a linear map for each kernel."""

    input_indices: np.ndarray  # (inputs,), columns of the z-scores
    knots: np.ndarray  # (inputs, knots)
    knot_values: np.ndarray  # (inputs, knots)
    projections: np.ndarray  # (2, inputs, inputs): for the Laplace kernel and for the Matérn kernel
    amplitudes: np.ndarray  # (2,)

    def warp_inputs(self, z_scores: np.ndarray) -> np.ndarray:
        """Select and warp the z-scores, and return (rows, inputs)."""
        warps = zip(self.input_indices, self.knots, self.knot_values, strict=True)
        return np.column_stack(
            [np.interp(z_scores[:, index], knots, values) for index, knots, values in warps]
        )

    def compute_embeddings(self, warped: np.ndarray) -> np.ndarray:
        """Return (rows, 2 * inputs) coordinates in which rows are close if both kernels agree."""
        return warped @ np.hstack(self.projections * np.sqrt(self.amplitudes)[:, None, None])

    def compute_covariance(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Evaluate a Laplace plus a Matérn 3/2 kernel between two sets of warped rows."""
        laplace_left, matern_left = left @ self.projections
        laplace_right, matern_right = right @ self.projections
        laplace_amplitude, matern_amplitude = self.amplitudes
        covariance = np.empty((len(left), len(right)))
        block_size = max(MAX_COVARIANCE_BLOCK_ELEMENTS // len(right), 1)
        for start in range(0, len(left), block_size):
            rows = slice(start, start + block_size)
            laplace_distances = compute_distances(laplace_left[rows], laplace_right)
            matern_distances = compute_distances(matern_left[rows], matern_right)
            covariance[rows] = laplace_amplitude * np.exp(-laplace_distances)
            covariance[rows] += (
                matern_amplitude * (1 + matern_distances) * np.exp(-matern_distances)
            )
        return covariance


class GaussianProcess(NamedTuple):
    """Predict each row with the expert whose centroid is nearest. A small table has one expert."""

    feature_map: KernelFeatureMap
    training_points: np.ndarray  # (training rows, inputs), warped
    centroids: np.ndarray  # (experts, 2 * inputs)
    expert_indices: np.ndarray  # (experts, rows per expert), indices into training_points
    dual_coefficients: np.ndarray  # (experts, rows per expert)
    target_transform: TargetTransform

    def predict(self, z_scores: np.ndarray) -> np.ndarray:
        """Return the posterior mean in the target's units."""
        warped = self.feature_map.warp_inputs(z_scores)
        cluster_assignments = find_nearest_centroids(
            self.feature_map.compute_embeddings(warped), self.centroids
        )
        output = np.empty(len(warped))
        for expert_index in np.unique(cluster_assignments):
            expert_points = self.training_points[self.expert_indices[expert_index]]
            coefficients = self.dual_coefficients[expert_index]
            row_indices = np.flatnonzero(cluster_assignments == expert_index)
            for rows in _split_rows(row_indices, MAX_PREDICTION_BLOCK_ROWS):
                output[rows] = (
                    self.feature_map.compute_covariance(warped[rows], expert_points) @ coefficients
                )
        return self.target_transform.inverse_transform(output)


def compute_squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distances between rows, as (left rows, right rows)."""
    squares = (-2 * left) @ right.T
    squares += np.square(left).sum(axis=1)[:, None]
    squares += np.square(right).sum(axis=1)
    return np.maximum(squares, 0, out=squares)


def compute_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances between rows, as (left rows, right rows)."""
    return np.sqrt(compute_squared_distances(left, right))


def find_nearest_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the index of each point's nearest centroid."""
    blocks = _split_rows(points, MAX_ASSIGNMENT_BLOCK_ROWS)
    return np.concatenate(
        [compute_squared_distances(block, centroids).argmin(axis=1) for block in blocks]
    )


def _split_rows(array: np.ndarray, block_size: int) -> list[np.ndarray]:
    return np.split(array, range(block_size, len(array), block_size))
