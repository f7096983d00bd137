"""The trainer for Keras models: batches, epochs and early stopping in one XLA program.

The program is a pure function. Weights, optimizer state, learning rates and row indices are all
tensor arguments, so one compilation serves every fold, member and trial, from many threads.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from tabfit.models.backend import KERAS_BUILD_LOCK, as_tensor, keras, tf, use_thread_device
from tabfit.models.model import HISTORY_COLUMNS
from tabfit.training.batches import Batch, TrainingTensors, gather_batch, reduce_batches
from tabfit.training.optimizers import OPTIMIZERS, apply_gradients, build_optimizer
from tabfit.training.trainer_types import CompileOptions, TrainerInputs, TrainerResult, TrainerState

LOSSES = {
    "mse": keras.losses.mean_squared_error,
    "mae": keras.losses.mean_absolute_error,
    "huber": keras.losses.huber,
    "poisson": keras.losses.poisson,
}
METRIC_COUNT = 3  # loss, MAE and MSE
ROWS_PER_CALL = 2**16  # Python regains control about this often, at the end of an epoch
MAX_EPOCHS_PER_CALL = 200
WARMUP_FRACTION = 0.05
MAX_CACHED_TRAINERS = 32

_trainer_cache: dict[Hashable, CompiledTrainer] = {}


class CompiledTrainer:
    """Trains any weights of one architecture. `model` supplies the layers and is not modified."""

    def __init__(self, model: keras.Model, options: CompileOptions) -> None:
        self.model = model
        self.options = options
        self.trainable_count = len(model.trainable_variables)
        self.optimizer = build_optimizer(OPTIMIZERS[options.optimizer], model, options.beta_2)
        self.initial_optimizer_state = [variable.numpy() for variable in self.optimizer.variables]
        self.function = tf.function(self._run_epochs, jit_compile=True, autograph=False)
        self.concrete_function: Any = None

    def fit(
        self,
        variables: list[np.ndarray],
        x: np.ndarray,
        y: np.ndarray,
        row_orders: Iterator[np.ndarray],
        validation_indices: np.ndarray,
        *,
        epochs: int,
        learning_rate: float,
        patience: int | None = None,
        weight_decay: float = 0.0,
        sample_weight: np.ndarray | None = None,
        on_progress: Callable[[float], object] = lambda fraction: None,
    ) -> TrainerResult:
        """Train from `variables` until `epochs`, early stopping or divergence.

        `row_orders` yields the training row indices of each epoch. Other rows of `x` than these
        and `validation_indices` have no effect. `x` must have the same shape in every call.
        """
        epochs_per_call = int(np.clip(ROWS_PER_CALL // len(x), 1, MAX_EPOCHS_PER_CALL))
        first_order = next(row_orders)
        train_count = len(first_order)
        validation_count = len(validation_indices)
        inputs = TrainerInputs(
            tensors=TrainingTensors(
                x, y, np.asarray([] if sample_weight is None else sample_weight, np.float32)
            ),
            validation_indices=np.pad(
                validation_indices.astype(np.int32), (0, len(x) - validation_count)
            ),
            train_count=np.int32(train_count),
            validation_count=np.int32(validation_count),
            epochs=np.int32(epochs),
            patience=np.int32(patience or epochs + 1),
            learning_rate=np.float32(learning_rate),
            weight_decay=np.float32(weight_decay),
        )
        with use_thread_device():
            state = tf.nest.map_structure(tf.constant, self._create_initial_state(variables))
            inputs = tf.nest.map_structure(as_tensor, inputs)

        history: list[np.ndarray] = []
        while len(history) < epochs and not state.is_stopped:
            orders = np.zeros((epochs_per_call, len(x)), np.int32)
            for index in range(min(epochs_per_call, epochs - len(history))):
                orders[index, :train_count] = next(row_orders) if index or history else first_order
            if self.concrete_function is None:
                with KERAS_BUILD_LOCK:
                    self.concrete_function = self.function.get_concrete_function(
                        state, inputs, orders
                    )
            with use_thread_device():
                state, metrics = self.concrete_function(state, inputs, tf.constant(orders))
            completed_epochs = int(state.epoch) - len(history)
            history.extend(metrics.numpy()[:completed_epochs])
            on_progress(completed_epochs / epochs)
        on_progress(1 - len(history) / epochs)
        return TrainerResult(
            list(map(_convert_to_numpy, state.variables)),
            list(map(_convert_to_numpy, state.best_variables)),
            int(state.best_epoch),
            np.array(history),
        )

    def _create_initial_state(self, variables: list[np.ndarray]) -> TrainerState:
        return TrainerState(
            variables=variables,
            optimizer_state=self.initial_optimizer_state,
            best_variables=variables,
            best_loss=np.float32("inf"),
            best_epoch=np.int32(0),
            epoch=np.int32(0),
            is_stopped=False,
        )

    def _run_epochs(
        self, initial_state: TrainerState, inputs: TrainerInputs, row_orders: Any
    ) -> tuple[TrainerState, Any]:
        """Run up to one epoch per row of `row_orders`; return the state and the metrics."""
        end_epoch = tf.minimum(initial_state.epoch + row_orders.shape[0], inputs.epochs)

        def run_epoch(state: TrainerState, history: Any) -> tuple[TrainerState, Any]:
            index = state.epoch - initial_state.epoch
            variables, optimizer_state, train_metrics = self._train_epoch(
                state, inputs, tf.gather(row_orders, index)
            )
            validation_metrics = self._evaluate_validation_rows(variables, inputs)
            epoch = state.epoch + 1
            improved = (validation_metrics[0] < state.best_loss) | (inputs.validation_count == 0)
            best_epoch = tf.where(improved, epoch, state.best_epoch)
            best_variables = [
                tf.where(improved, current, best)
                for current, best in zip(variables, state.best_variables, strict=True)
            ]
            best_loss = tf.where(improved, validation_metrics[0], state.best_loss)
            has_plateaued = epoch - best_epoch >= inputs.patience
            is_stopped = has_plateaued | ~tf.math.is_finite(train_metrics[0])
            state = TrainerState(
                variables, optimizer_state, best_variables, best_loss, best_epoch, epoch, is_stopped
            )
            metrics = tf.concat([train_metrics, validation_metrics], 0)
            return state, tf.tensor_scatter_nd_update(history, [[index]], [metrics])

        history = tf.zeros((row_orders.shape[0], len(HISTORY_COLUMNS)))
        return tf.while_loop(
            lambda state, _: (state.epoch < end_epoch) & ~state.is_stopped,
            run_epoch,
            (initial_state, history),
        )

    def _train_epoch(
        self, state: TrainerState, inputs: TrainerInputs, row_order: Any
    ) -> tuple[list[Any], list[Any], Any]:
        """Return the variables, the optimizer state and the mean metrics after one epoch."""
        row_count = inputs.train_count
        batch_size = self.options.batch_size
        last_batch_size = self.options.last_batch_size

        def train_step(carry: tuple[list[Any], list[Any], Any], batch: Batch) -> tuple[Any, ...]:
            variables, optimizer_state, metric_sums = carry
            size = batch.valid_mask.shape[0]
            weights = variables[: self.trainable_count]
            with tf.GradientTape() as tape:
                tape.watch(weights)
                metrics, non_trainable = self._compute_metrics(variables, batch, training=True)
                valid_count = tf.cast(tf.minimum(row_count - batch.offset, size), tf.float32)
                loss = tf.reduce_sum(metrics[0]) / valid_count
            learning_rate = inputs.learning_rate
            if self.options.cosine_schedule:
                learning_rate *= _compute_lr_multiplier(state, inputs, batch, valid_count)
            weights, optimizer_state = apply_gradients(
                self.optimizer,
                self.model.trainable_variables,
                weights,
                optimizer_state,
                tape.gradient(loss, weights),
                learning_rate,
                inputs.weight_decay,
            )
            metric_sums += tf.pad(tf.stack(metrics), [[0, 0], [0, batch_size - size]])
            return weights + non_trainable, optimizer_state, metric_sums

        carry = (state.variables, state.optimizer_state, tf.zeros((METRIC_COUNT, batch_size)))
        batched_count = row_count - last_batch_size
        carry = reduce_batches(
            train_step, carry, inputs.tensors, row_order, batched_count, batch_size
        )
        if last_batch_size:
            last_batch = gather_batch(inputs.tensors, row_order, batched_count, last_batch_size)
            carry = train_step(carry, last_batch)
        variables, optimizer_state, metric_sums = carry
        mean_metrics = tf.reduce_sum(metric_sums, 1) / tf.cast(row_count, tf.float32)
        return variables, optimizer_state, mean_metrics

    def _evaluate_validation_rows(self, variables: list[Any], inputs: TrainerInputs) -> Any:
        """Return the mean metrics of the validation rows, or NaN if there are none."""
        row_count = inputs.validation_count
        batch_size = self.options.batch_size

        def add_metrics(metric_sums: Any, batch: Batch) -> Any:
            metrics, _ = self._compute_metrics(variables, batch, training=False)
            return metric_sums + tf.stack(metrics)

        zeros = tf.zeros((METRIC_COUNT, batch_size))
        metric_sums = reduce_batches(
            add_metrics, zeros, inputs.tensors, inputs.validation_indices, row_count, batch_size
        )
        return tf.reduce_sum(metric_sums, 1) / tf.cast(row_count, tf.float32)

    def _compute_metrics(
        self, variables: list[Any], batch: Batch, training: bool
    ) -> tuple[list[Any], list[Any]]:
        """Return each row's loss, absolute and squared error, and the non-trainable variables."""
        x = tf.where(batch.valid_mask[:, None], batch.tensors.x, 0.0)
        y = tf.where(batch.valid_mask, batch.tensors.y, 0.0)[:, None]
        y_pred, non_trainable, regularization_losses = self.model.stateless_call(
            variables[: self.trainable_count],
            variables[self.trainable_count :],
            x,
            training=training,
            return_losses=True,
        )
        errors = (y_pred - y)[:, 0]
        metrics = [LOSSES[self.options.loss](y, y_pred), tf.abs(errors), tf.square(errors)]
        if batch.tensors.sample_weight.shape[0]:
            metrics = [metric * batch.tensors.sample_weight for metric in metrics]
        for regularization_loss in regularization_losses:
            metrics[0] += tf.reduce_sum(regularization_loss)
        non_trainable = [tf.convert_to_tensor(variable) for variable in non_trainable]
        return [tf.where(batch.valid_mask, metric, 0.0) for metric in metrics], non_trainable


def get_shared_trainer(
    key: Hashable, build_model: Callable[[], keras.Model], options: CompileOptions
) -> CompiledTrainer:
    """Return a trainer from an LRU cache. `key` identifies the architecture and the data shape."""
    with KERAS_BUILD_LOCK:
        trainer = _trainer_cache.pop((key, options), None) or CompiledTrainer(
            build_model(), options
        )
        _trainer_cache[key, options] = trainer
        if len(_trainer_cache) > MAX_CACHED_TRAINERS:
            del _trainer_cache[next(iter(_trainer_cache))]
        return trainer


def generate_permutations(indices: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield a new permutation of `indices` for every epoch."""
    while True:
        yield rng.permutation(indices)


def _compute_lr_multiplier(
    state: TrainerState, inputs: TrainerInputs, batch: Batch, valid_count: Any
) -> Any:
    """Evaluate the warmup and cosine decay schedule at the middle of `batch`."""
    offset, row_count, epoch, epochs = tf.unstack(
        tf.cast([batch.offset, inputs.train_count, state.epoch, inputs.epochs], tf.float32)
    )
    progress = (epoch + (offset + valid_count / 2) / row_count) / epochs
    return tf.minimum(progress / WARMUP_FRACTION, (1 + tf.cos(np.pi * progress)) / 2)


def _convert_to_numpy(variable: Any) -> np.ndarray:
    """Convert to an array without -0.0: the sign of a dead unit's zeros depends on the CPU."""
    array = variable.numpy()
    return np.asarray(array + array.dtype.type(0))
