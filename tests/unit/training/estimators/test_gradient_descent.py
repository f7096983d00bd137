"""The analytic gradient against automatic differentiation."""

from tabfit.models.backend import tf
from tabfit.training.estimators.gradient_descent import compute_mse_gradient
from tests.support.networks import X, Y, assert_arrays_close


def test_mse_gradient_matches_gradient_tape():
    kernel = tf.constant(X[:4, :1])
    bias = tf.constant([0.3])
    y = Y[:, None]
    with tf.GradientTape() as tape:
        tape.watch([kernel, bias])
        loss = tf.reduce_mean(tf.square(tf.matmul(X, kernel) + bias - y))
    expected = tape.gradient(loss, [kernel, bias])
    assert_arrays_close(compute_mse_gradient(kernel, bias, X, y), expected)
