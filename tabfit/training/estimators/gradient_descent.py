"""Linear regression in low-level TensorFlow, with an analytic gradient."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from tabfit.models.backend import tf
from tabfit.models.model import Model, TrainingHistory
from tabfit.models.network_model import NetworkModel
from tabfit.models.neural_network import Network
from tabfit.training.estimators.base import EstimatorConfig, FitContext, check_convergence
from tabfit.training.estimators.linear import compute_epoch_metrics


class GradientDescentEstimator(EstimatorConfig):
    """`kind: gradient_descent`. Mini-batch SGD on the mean squared error, from zero weights."""

    learning_rate: float = Field(0.01, gt=0)
    epochs: int = Field(100, ge=1)
    batch_size: int = Field(32, ge=1)
    scale_target: bool = True

    uses_unscaled_inputs: ClassVar = False
    search_space: ClassVar = {
        "learning_rate": {"low": 1e-3, "high": 0.1, "log": True},
        "batch_size": [16, 32, 64, 128],
    }

    @property
    def uses_validation_rows(self) -> bool:
        return False

    def fit(self, context: FitContext) -> Model:
        """Train for all epochs and keep the last weights. The best epoch is only reported."""
        target_transform, y = context.transform_target(self.scale_target)
        x = context.x.z_scores
        rng = np.random.default_rng(context.seed)
        arrays = (x, y[:, None], context.get_weights_or_ones()[:, None])
        tensors = [tf.constant(array, tf.float32) for array in arrays]
        batch_size = tf.constant(self.batch_size, tf.int64)
        learning_rate = tf.constant(self.learning_rate)
        weights = [np.zeros((x.shape[1], 1), np.float32), np.zeros(1, np.float32)]
        metrics = []
        for _ in range(self.epochs):
            row_order = tf.constant(rng.permutation(context.fold.train_indices))
            updated_weights = _run_epoch(
                tuple(map(tf.constant, weights)), row_order, tensors, batch_size, learning_rate
            )
            weights = [weight.numpy() for weight in updated_weights]
            kernel, bias = weights
            with np.errstate(all="ignore"):
                metrics.append(compute_epoch_metrics(x @ kernel[:, 0] + bias, y, context))
            history = TrainingHistory(
                np.array(metrics), 1, "ran all epochs", target_transform.scale
            )
            check_convergence(history, y)
            context.on_progress(1 / self.epochs)
        losses = history.get_metric("val_loss" if len(context.fold.validation_indices) else "loss")
        history.best_epoch = int(losses.argmin()) + 1
        return NetworkModel([Network(weights, ["linear"], target_transform)], [1.0], history)


def compute_mse_gradient(
    kernel: Any, bias: Any, x: Any, y: Any, sample_weight: Any = 1.0
) -> tuple[Any, Any]:
    """Return the gradient of the weighted MSE with respect to `kernel` (w) and `bias` (b).

    With e = x w + b - y and L = mean(s e²): dL/dw = 2 xᵀ(s e) / n and dL/db = 2 mean(s e).
    """
    errors = (tf.matmul(x, kernel) + bias - y) * sample_weight
    row_count = tf.cast(tf.shape(x)[0], x.dtype)
    return 2 * tf.matmul(x, errors, transpose_a=True) / row_count, 2 * tf.reduce_mean(errors, 0)


@tf.function(reduce_retracing=True, autograph=False)
def _run_epoch(
    initial_weights: tuple[Any, Any],
    row_order: Any,
    tensors: list[Any],
    batch_size: Any,
    learning_rate: Any,
) -> Any:
    """Return (kernel, bias) after one epoch. `tensors` contains x, y and the sample weights."""

    def train_step(weights: tuple[Any, Any], indices: Any) -> tuple[Any, Any]:
        kernel, bias = weights
        batch = [tf.gather(tensor, indices) for tensor in tensors]
        grad_kernel, grad_bias = compute_mse_gradient(kernel, bias, *batch)
        return kernel - learning_rate * grad_kernel, bias - learning_rate * grad_bias

    batches = tf.data.Dataset.from_tensor_slices(row_order).batch(batch_size)
    return batches.reduce(initial_weights, train_step)
