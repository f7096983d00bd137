"""Iteration over mini-batches inside an XLA program."""

import numpy as np
import pytest

from tabfit.models.backend import tf
from tabfit.training.batches import TrainingTensors, reduce_batches


@pytest.mark.parametrize("max_chunk_values", [1, 100, 10_000])
def test_batches_follow_the_row_order_for_any_chunk_size(max_chunk_values, monkeypatch):
    monkeypatch.setattr("tabfit.training.batches.MAX_CHUNK_VALUES", max_chunk_values)
    rng = np.random.default_rng(0)
    x = rng.integers(9, size=(103, 4)).astype(np.float32)
    row_order = rng.permutation(np.int32(103))
    tensors = TrainingTensors(tf.constant(x), tf.constant(x[:, 0]), tf.zeros(0))

    def add_batch(total, batch):
        indices = tf.cast(batch.offset + tf.range(8), tf.float32)
        products = indices * batch.tensors.x[:, 1]
        return total + tf.reduce_sum(tf.where(batch.valid_mask, products, 0.0))

    @tf.function(jit_compile=True)
    def compute_index_weighted_sum(row_count):
        order_tensor = tf.constant(row_order, tf.int32)
        return reduce_batches(add_batch, 0.0, tensors, order_tensor, row_count, 8)

    for row_count in (0, 5, 24, 99, 103):
        expected = np.arange(row_count) @ x[row_order[:row_count], 1]
        assert compute_index_weighted_sum(tf.constant(row_count)) == expected
