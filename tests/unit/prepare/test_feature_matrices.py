"""The memory layout of the feature matrices."""

import numpy as np

from tabfit.models.backend import as_tensor
from tabfit.prepare.feature_matrices import FeatureMatrices


def test_a_tensor_shares_memory_with_the_aligned_z_scores():
    column_major = np.random.default_rng(0).random((3, 5000), np.float32).T
    x = FeatureMatrices(column_major, np.empty((5000, 0)), None).align_for_training()
    tensor = as_tensor(x.z_scores)
    assert (tensor.numpy() == column_major).all()
    x.z_scores[7, 1] = -1
    assert float(tensor[7, 1] + 0) == -1
