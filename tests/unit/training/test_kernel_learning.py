"""The gradient of the Gaussian process's negative log marginal likelihood."""

import numpy as np
import pytest

from tabfit.training.kernel_learning import KernelLearner


@pytest.mark.parametrize("keys", [None, np.arange(40) // 5])
def test_gradients_match_finite_differences(keys):
    rng = np.random.default_rng(0)
    z_scores = rng.normal(size=(40, 3))
    y = rng.normal(size=40)
    sample_weight = rng.uniform(0.5, 2, 40)
    learner = KernelLearner(z_scores, y, sample_weight, metric_prior_std=1, keys=keys)

    def compute_loss():
        warped = learner.feature_map.warp_inputs(z_scores)
        noise = np.diag(learner.noise_variance / sample_weight)
        if keys is not None:
            noise += learner.effect_variance * np.kron(np.eye(8), np.ones((5, 5)))
        covariance = learner.feature_map.compute_covariance(warped, warped) + noise
        return (y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(covariance)[1]) / 2

    for name, gradient in learner.compute_gradients(learner.training_rows).items():
        initial_value = learner.parameters[name]
        step = rng.normal(size=gradient.shape) * 1e-3
        losses = []
        for value in (initial_value + step, initial_value - step):
            learner.parameters[name] = value
            losses.append(compute_loss())
        learner.parameters[name] = initial_value
        central_difference = (losses[0] - losses[1]) / 2
        assert central_difference == pytest.approx(np.sum(gradient * step), rel=2e-3), name
