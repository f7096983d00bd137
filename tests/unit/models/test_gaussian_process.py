"""The Gaussian process's kernel against scikit-learn."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from tabfit.training.kernel_learning import KernelLearner


def test_covariance_is_the_sum_of_a_laplace_and_a_matern_kernel():
    z_scores = np.random.default_rng(0).normal(size=(30, 2))
    feature_map = KernelLearner(z_scores, z_scores[:, 0], np.ones(30), 0).feature_map
    warped = feature_map.warp_inputs(z_scores)
    length_scales = 1 / feature_map.projections.diagonal(axis1=1, axis2=2)
    kernel = 0.3 * Matern(length_scales[0], nu=0.5) + Matern(length_scales[1] * 3**0.5, nu=1.5)
    _, expected = GaussianProcessRegressor(kernel).predict(warped, return_cov=True)
    np.testing.assert_allclose(feature_map.compute_covariance(warped, warped), expected, atol=1e-6)
