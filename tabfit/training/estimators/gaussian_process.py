"""Gaussian process regression: exact on a small table, by overlapping local experts otherwise."""

import math
import warnings
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from tabfit.models.gaussian_process import (
    GaussianProcess,
    KernelFeatureMap,
    compute_squared_distances,
)
from tabfit.models.gaussian_process_model import GaussianProcessModel
from tabfit.models.model import Model
from tabfit.prepare.sampling import select_sample_indices
from tabfit.training.ensemble_weights import allocate_members
from tabfit.training.estimators.base import EstimatorConfig, FitContext
from tabfit.training.kernel_learning import KernelLearner, select_smallest

# Variant names are stored in model files.
LENGTH_SCALES = "length scales"
FULL_METRIC = "full metric"

FINAL_MEMBER_COUNT = 3  # members differ in their training blocks and their clusters
MAX_ROW_COUNT = 60_000
MAX_KERNEL_FIT_VALUES = 1_500_000
MIN_ROW_LIMIT = 2000  # MAX_KERNEL_FIT_VALUES never lowers the row limit below this
ROWS_FOR_UNIT_PRIOR = 8000  # with fewer rows, the prior of the full metric is narrower
CLUSTER_FRACTION = 0.35  # of an expert's rows; the rest are the nearest rows of other clusters
KMEANS_ITERATIONS = 5


class GaussianProcessEstimator(EstimatorConfig):
    """`kind: gaussian_process`. The default of `steps` depends on the number of rows."""

    steps: int | None = Field(None, ge=1, le=10_000)
    leaf_rows: int = Field(800, ge=50, le=10_000)

    uses_unscaled_inputs: ClassVar = False
    search_space: ClassVar = {"steps": {"low": 30, "high": 400, "log": True}}

    def get_variants(self, row_count: int) -> list[str]:
        return [LENGTH_SCALES, FULL_METRIC]

    def get_member_counts(self, row_count: int, variant_weights: np.ndarray | None) -> list[int]:
        return (
            [1, 1]
            if variant_weights is None
            else allocate_members(variant_weights, FINAL_MEMBER_COUNT)
        )

    def fit_member(self, context: FitContext, variant: str, member_index: int) -> Model:
        """Fit the kernel, partition the rows into local experts, and solve each expert."""
        rng = np.random.default_rng([*context.seed, member_index])
        fit_indices = np.sort(context.fold.fit_indices)
        fit_indices = fit_indices[select_sample_indices(len(fit_indices), MAX_ROW_COUNT)]
        target_transform, y = context.transform_target(log=context.is_target_skewed)
        y = y.astype(float)
        learner = self._fit_kernel(context, y, fit_indices, variant, rng)

        feature_map = learner.feature_map
        points = feature_map.warp_inputs(context.x.z_scores[fit_indices])
        centroids, expert_indices = _partition_rows(feature_map, points, self.leaf_rows, rng)
        noise_variances = learner.noise_variance / context.get_weights_or_ones()[fit_indices]
        dual_coefficients = []
        for indices in expert_indices:
            covariance = feature_map.compute_covariance(points[indices], points[indices])
            if learner.effect_variance:  # a new row has a new key, so predictions omit this term
                keys = context.split_keys[fit_indices[indices]]
                covariance += learner.effect_variance * (keys[:, None] == keys)
            dual_coefficients.append(
                _solve_dual_coefficients(
                    covariance, noise_variances[indices], y[fit_indices[indices]]
                )
            )
            context.on_progress(0.5 / len(expert_indices))
        if target_transform.log:  # predict the mean of the log-normal distribution, not its median
            variance = learner.noise_variance + learner.effect_variance
            correction = variance * target_transform.scale**2 / 2
            target_transform = replace(
                target_transform, offset=target_transform.offset + correction
            )
        member = GaussianProcess(
            feature_map,
            points,
            centroids,
            expert_indices,
            np.array(dual_coefficients),
            target_transform,
        )
        return GaussianProcessModel([member], [1.0])

    def _fit_kernel(
        self,
        context: FitContext,
        y: np.ndarray,
        fit_indices: np.ndarray,
        variant: str,
        rng: np.random.Generator,
    ) -> KernelLearner:
        """Optimize the kernel on a sample of `fit_indices`. This counts as half of the progress."""
        z_scores = context.x.z_scores
        max_rows = max(MAX_KERNEL_FIT_VALUES // z_scores.shape[1], MIN_ROW_LIMIT)
        indices = fit_indices[select_sample_indices(len(fit_indices), max_rows)]
        metric_prior_std = 0.0
        if variant == FULL_METRIC:
            # Drop duplicate rows, which would drive the noise estimate to zero.
            projections = z_scores[indices] @ rng.random(z_scores.shape[1]) + y[indices]
            _, first_positions = np.unique(projections, return_index=True)
            indices = indices[np.sort(first_positions)]
            metric_prior_std = float(np.clip(len(indices) / ROWS_FOR_UNIT_PRIOR, 0.1, 1))
        sample_weight = context.get_weights_or_ones()[indices]
        keys = context.split_keys[indices] if context.has_dependent_rows else None
        learner = KernelLearner(
            z_scores[indices], y[indices], sample_weight, metric_prior_std, keys
        )
        step_count = self.steps or int(np.clip(12 * len(fit_indices) ** 0.3, 40, 260))
        learner.fit(step_count, rng, lambda: context.on_progress(0.5 / step_count))
        return learner


def _partition_rows(
    feature_map: KernelFeatureMap, points: np.ndarray, expert_size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return k-means centroids, and for each the `expert_size` rows in or nearest its cluster."""
    embeddings = feature_map.compute_embeddings(points)
    if len(points) <= 3 * expert_size:  # the exact solution is faster
        return embeddings[:1], np.arange(len(points), dtype=np.int32)[None]
    cluster_count = math.ceil(len(points) / (CLUSTER_FRACTION * expert_size))
    initial_centroids = embeddings[rng.choice(len(points), cluster_count, replace=False)]
    centroids = _run_kmeans(embeddings, initial_centroids)
    centroid_distances = np.sqrt(compute_squared_distances(centroids, embeddings))
    # The excess over the distance to the nearest centroid. The factor breaks ties in a cluster.
    excess_distances = centroid_distances * 1.001 - centroid_distances.min(axis=0)
    expert_indices = [select_smallest(excess, expert_size) for excess in excess_distances]
    return centroids, np.array(expert_indices, np.int32)


def _run_kmeans(embeddings: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Refine `centroids` by KMEANS_ITERATIONS Lloyd iterations, dropping empty clusters."""
    from scipy.cluster.vq import kmeans2

    # Duplicate rows often leave a cluster empty. `catch_warnings` is not thread-safe.
    warnings.filterwarnings("ignore", "One of the clusters is empty")
    for _ in range(KMEANS_ITERATIONS):  # kmeans2 itself would keep the empty clusters
        centroids, assignments = kmeans2(embeddings, centroids, iter=1, minit="matrix")
        centroids = centroids[np.unique(assignments)]
    return centroids


def _solve_dual_coefficients(
    covariance: np.ndarray, noise_variances: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Solve `(covariance + diag(noise_variances)) @ result = y`, overwriting `covariance`."""
    from scipy.linalg import LinAlgError, cho_factor, cho_solve

    while True:
        covariance[np.diag_indices_from(covariance)] += noise_variances
        try:
            return cho_solve(cho_factor(covariance.T, check_finite=False), y, check_finite=False)
        except LinAlgError:  # rounding errors can exceed a tiny noise variance
            noise_variances = 10 * noise_variances
