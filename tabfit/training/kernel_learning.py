"""Fits a Gaussian process's kernel by Adam on the marginal likelihood of blocks of rows.

The kernel is a Laplace kernel plus a Matérn 3/2 kernel. Each input has a smooth, monotonic warp
and one length scale per kernel. A full metric adds a linear map of the whitened inputs, as in
xRFM (Beaglehole et al. 2025).
"""

from collections.abc import Callable

import numpy as np

from tabfit.models.gaussian_process import KernelFeatureMap, compute_distances
from tabfit.prepare.linalg import compute_whitening_matrix
from tabfit.training.input_warping import (
    COSINE_COUNT,
    SEGMENT_COUNT,
    RowBlock,
    apply_warps,
    backpropagate_warps,
    initialize_warps,
    locate_segments,
)

MAX_UNSCREENED_INPUTS = 64
MIN_SCREENED_INPUTS = 16
MAX_SCREENED_INPUTS = 128
SCREENING_Z_SCORE = 3.2
BLOCK_SIZE = 250
STEPS_PER_EMBEDDING_UPDATE = 20
JITTER = 1e-7
MIN_DISTANCE = 1e-3  # bounds the Laplace kernel's gradient, which is singular at distance 0
WHITENING_FLOOR = 1e-3
SCALE_PRIOR_STD = 3.0
KEYS_PER_INPUT = 10  # needed to learn the parameters of a group-level input without damping
MIN_CONSTANT_FRACTION = 0.99
WARP_PRIOR_STD = 0.5
LEARNING_RATE = 0.12
LR_MULTIPLIERS = {"warp": 0.5, "noise": 2.0, "effect": 2.0, "metric": 0.3}

KernelParameters = dict[str, np.ndarray]


class KernelLearner:
    """Optimizes the warps, length scales, metric, amplitudes and noise of a kernel.

    `y` must be standardized. A `metric_prior_std` of 0 disables the full metric. With `keys`,
    the noise includes a random effect that rows with equal keys share, such as a subject's offset.
    """

    def __init__(
        self,
        z_scores: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray,
        metric_prior_std: float,
        keys: np.ndarray | None = None,
    ) -> None:
        probabilities = np.linspace(0, 1, SEGMENT_COUNT + 1)
        knots = np.quantile(z_scores, probabilities, axis=0, method="nearest").T.astype(float)
        self.input_indices, relevance = _screen_inputs(z_scores, y, knots)
        self.knots = knots[self.input_indices]
        self.metric_prior_std = metric_prior_std
        segment_indices, fractions = locate_segments(z_scores[:, self.input_indices], self.knots)
        self.training_rows = RowBlock(
            segment_indices,
            fractions,
            y,
            sample_weight,
            np.arange(len(y)) if keys is None else keys,
        )

        self.initial_increments, self.cosine_basis = initialize_warps(
            self.training_rows, self.knots
        )
        warped = apply_warps(self.training_rows, self.initial_increments)
        self.whitening = compute_whitening_matrix(warped, WHITENING_FLOOR)
        # Each input's factor on its initial scale and on the steps of its parameters.
        self.damping = np.ones(len(self.input_indices))
        if keys is not None:
            self.damping = _compute_damping(z_scores[:, self.input_indices], keys)
            self.whitening = self.whitening * np.outer(self.damping, self.damping)

        # "scales" (inverse length scales), "amplitudes", "noise" and "effect" are logarithms.
        # The Laplace kernel has index 0, and the Matérn kernel index 1.
        input_count = len(self.input_indices)
        damped_relevance = (relevance + 0.02 * relevance.max() + 1e-9) ** 0.25
        log_relevance = np.log(damped_relevance / np.linalg.norm(damped_relevance))
        self.initial_scales = log_relevance + np.log(self.damping) / 2 + np.array([[-1], [0.5]])
        self.parameters: KernelParameters = {
            "scales": self.initial_scales,
            "warp": np.zeros((input_count, COSINE_COUNT)),
            "metric": np.zeros((2, input_count, input_count)),
            "amplitudes": np.log([0.3, 1]),
            "noise": np.array(np.log(0.1)),
        }
        if keys is not None:
            self.parameters["effect"] = np.array(np.log(0.1))

    @property
    def feature_map(self) -> KernelFeatureMap:
        """The kernel's feature map under the current parameters."""
        knot_values = np.pad(self._compute_increments().cumsum(axis=1), ((0, 0), (1, 0)))
        amplitudes = np.exp(self.parameters["amplitudes"])
        return KernelFeatureMap(
            self.input_indices, self.knots, knot_values, self._compute_maps(), amplitudes
        )

    @property
    def noise_variance(self) -> float:
        """The variance of the observation noise, including jitter."""
        jitter = JITTER * np.exp(self.parameters["amplitudes"]).sum()
        return float(np.exp(self.parameters["noise"]) + jitter)

    @property
    def effect_variance(self) -> float:
        """The variance of the random effect, or 0 without one."""
        return float(np.exp(self.parameters.get("effect", -np.inf)))

    def fit(self, step_count: int, rng: np.random.Generator, on_step: Callable[[], object]) -> None:
        """Run `step_count` Adam steps, each on one block of rows.

        On a large table a block is a random row's nearest neighbors, which reveal the short
        length scales.
        """
        row_count = len(self.training_rows.y)
        optimizer = _Adam()
        for step in range(step_count):
            if row_count <= 2 * BLOCK_SIZE:
                indices = rng.permutation(row_count)[:BLOCK_SIZE]
            else:
                if step % STEPS_PER_EMBEDDING_UPDATE == 0:
                    embeddings = self.feature_map.compute_embeddings(
                        apply_warps(self.training_rows, self._compute_increments())
                    )
                    squared_norms = np.square(embeddings).sum(axis=1)
                # Squared distances, up to a constant.
                scores = squared_norms - 2 * embeddings @ embeddings[rng.integers(row_count)]
                indices = select_smallest(scores, BLOCK_SIZE)
            base_rate = LEARNING_RATE * min(1, 2 * (1 - step / step_count))
            for name, gradient in self.compute_gradients(self.training_rows[indices]).items():
                rate: float | np.ndarray = base_rate * LR_MULTIPLIERS.get(name, 1)
                if name == "metric":
                    rate = rate * self._compute_rms_scale() / len(self.input_indices) ** 0.5
                elif name in ("scales", "warp"):
                    rate = rate * (self.damping if name == "scales" else self.damping[:, None])
                update = optimizer.compute_update(name, gradient, rate, step)
                self.parameters[name] = self.parameters[name] - update
            on_step()

    def compute_gradients(self, block: RowBlock) -> KernelParameters:
        """Differentiate the block's negative log likelihood plus its fraction of the priors."""
        parameters = self.parameters
        increments = self._compute_increments()
        maps = self._compute_maps()
        amplitudes = np.exp(parameters["amplitudes"])
        warped = apply_warps(block, increments)
        warped -= warped.mean(axis=0)
        embeddings = warped @ maps
        laplace_distances = compute_distances(embeddings[0], embeddings[0])
        matern_distances = compute_distances(embeddings[1], embeddings[1])
        laplace = np.exp(-laplace_distances)
        matern_decay = np.exp(-matern_distances)
        matern = (1 + matern_distances) * matern_decay
        covariance = amplitudes[0] * laplace + amplitudes[1] * matern
        covariance[np.diag_indices_from(covariance)] += self.noise_variance / block.sample_weight
        if self.effect_variance:
            has_same_key = block.keys[:, None] == block.keys
            covariance += self.effect_variance * has_same_key

        grad_covariance = _invert_covariance(covariance)
        dual_coefficients = grad_covariance @ block.y
        grad_covariance -= np.outer(dual_coefficients, dual_coefficients)  # twice the gradient

        # Each kernel's negative derivative with respect to the distance, over the distance.
        slopes = (laplace / np.maximum(laplace_distances, MIN_DISTANCE), matern_decay)
        grad_embeddings = np.empty(embeddings.shape)
        for index, (slope, points) in enumerate(zip(slopes, embeddings, strict=True)):
            slope *= grad_covariance
            grad_points = slope @ points - slope.sum(axis=1)[:, None] * points
            grad_embeddings[index] = amplitudes[index] * grad_points
        grad_maps = warped.T @ grad_embeddings
        grad_warped = (grad_embeddings @ maps.transpose(0, 2, 1)).sum(axis=0)
        grad_increments = backpropagate_warps(block, grad_warped)

        prior_weight = len(block.y) / len(self.training_rows.y)
        scale_changes = parameters["scales"] - self.initial_scales
        centered_changes = scale_changes - scale_changes.mean(axis=1, keepdims=True)
        grad_scales = grad_maps.diagonal(axis1=1, axis2=2) * np.exp(parameters["scales"])
        grad_warp = np.einsum("ik,ikw->iw", grad_increments * increments, self.cosine_basis)
        kernel_traces = [np.vdot(grad_covariance, kernel) for kernel in (laplace, matern)]
        noise_trace = (grad_covariance.diagonal() / block.sample_weight).sum()
        gradients = {
            "scales": grad_scales + prior_weight * centered_changes / SCALE_PRIOR_STD**2,
            "warp": grad_warp + prior_weight * parameters["warp"] / WARP_PRIOR_STD**2,
            "amplitudes": amplitudes * kernel_traces / 2,
            "noise": np.exp(parameters["noise"]) * noise_trace / 2,
        }
        if self.effect_variance:
            gradients["effect"] = self.effect_variance * grad_covariance[has_same_key].sum() / 2
        if self.metric_prior_std:
            prior_variance = (self.metric_prior_std * self._compute_rms_scale()) ** 2
            grad_prior = prior_weight * parameters["metric"] / prior_variance
            gradients["metric"] = self.whitening @ grad_maps + grad_prior
        return gradients

    def _compute_increments(self) -> np.ndarray:
        """Return each warp's increase over each segment; shape (inputs, SEGMENT_COUNT)."""
        log_factors = np.einsum("ikw,iw->ik", self.cosine_basis, self.parameters["warp"])
        return self.initial_increments * np.exp(log_factors)

    def _compute_maps(self) -> np.ndarray:
        """Return each kernel's linear map of the warped inputs; shape (2, inputs, inputs)."""
        diagonal = np.exp(self.parameters["scales"])[..., None] * np.eye(len(self.input_indices))
        return diagonal + self.whitening @ self.parameters["metric"]

    def _compute_rms_scale(self) -> np.ndarray:
        """Return each kernel's root mean square inverse length scale; shape (2, 1, 1)."""
        return np.sqrt(np.exp(2 * self.parameters["scales"]).mean(axis=1))[:, None, None]


class _Adam:
    """The moment estimates of Adam, with beta_1 = 0.8 and beta_2 = 0.95."""

    def __init__(self) -> None:
        self.first_moments: KernelParameters = {}
        self.second_moments: KernelParameters = {}

    def compute_update(
        self, name: str, gradient: np.ndarray, rate: float | np.ndarray, step: int
    ) -> np.ndarray:
        """Update the moments of the parameter `name`, and return the amount to subtract."""
        self.first_moments[name] = 0.8 * self.first_moments.get(name, 0) + 0.2 * gradient
        self.second_moments[name] = 0.95 * self.second_moments.get(name, 0) + 0.05 * gradient**2
        denominator = np.sqrt(self.second_moments[name] / (1 - 0.95 ** (step + 1))) + 1e-8
        return rate * self.first_moments[name] / (1 - 0.8 ** (step + 1)) / denominator


def select_smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return `count` ascending indices from among the `count + 1` smallest values and their ties.

    Unlike that of `np.argpartition`, the result does not depend on the CPU.
    """
    return np.flatnonzero(values <= np.partition(values, count)[count])[:count]


def _compute_damping(z_scores: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return a factor below 1 for inputs that are constant within keys, if the keys are few.

    Such inputs have one observation per key, however many rows there are.
    """
    _, first_indices, groups = np.unique(keys, return_index=True, return_inverse=True)
    is_constant = (z_scores == z_scores[first_indices[groups]]).mean(
        axis=0
    ) >= MIN_CONSTANT_FRACTION
    required_count = KEYS_PER_INPUT * max(is_constant.sum(), 1)
    return np.where(is_constant, min(len(first_indices) / required_count, 1), 1)


def _invert_covariance(covariance: np.ndarray) -> np.ndarray:
    """Invert by Cholesky factorization, overwriting `covariance`."""
    from scipy.linalg import lapack

    cholesky = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
    lower = lapack.dpotri(cholesky, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse


def _screen_inputs(
    z_scores: np.ndarray, y: np.ndarray, knots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Select inputs by a one-way ANOVA on their quantile bins.

    Return their indices, and the fraction of the variance that each explains beyond chance.
    """
    explained = np.zeros(len(knots))
    thresholds = np.zeros(len(knots))
    for index, input_knots in enumerate(knots):
        bin_indices = np.searchsorted(np.unique(input_knots)[:-1], z_scores[:, index])
        bin_sizes = np.bincount(bin_indices)
        degrees_of_freedom = np.count_nonzero(bin_sizes) - 1
        sum_of_squares = np.sum(np.bincount(bin_indices, y) ** 2 / bin_sizes.clip(1))
        explained[index] = sum_of_squares - degrees_of_freedom
        null_std = np.sqrt(2 * degrees_of_freedom) if degrees_of_freedom else np.inf
        thresholds[index] = SCREENING_Z_SCORE * null_std
    nonconstant_mask = np.isfinite(thresholds)
    count = max(nonconstant_mask.sum(), 1)
    if count > MAX_UNSCREENED_INPUTS:
        count = np.clip((explained > thresholds).sum(), MIN_SCREENED_INPUTS, MAX_SCREENED_INPUTS)
    ranking = np.argsort(np.where(nonconstant_mask, -explained, np.inf), kind="stable")
    input_indices = np.sort(ranking[:count])
    return input_indices, explained[input_indices].clip(0) / len(y)
