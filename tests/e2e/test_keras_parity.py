"""The compiled trainer against Keras's `fit`, with the same initial weights and batch order.

Each test compiles two XLA programs, which is too slow for tests/unit.
"""

import itertools

import numpy as np
import pytest

from tabfit.models.backend import keras
from tabfit.models.keras_layers import build_trainable_model
from tabfit.models.keras_model import get_variables
from tabfit.models.model import HISTORY_COLUMNS
from tabfit.training.optimizers import OPTIMIZERS
from tabfit.training.trainer import CompiledTrainer
from tabfit.training.trainer_types import CompileOptions
from tests.support.networks import (
    TRAIN_INDICES,
    VALIDATION_INDICES,
    X,
    Y,
    assert_arrays_close,
    build_network,
)

BATCH_SIZE = 16


def fit_with_keras(loss, optimizer, epochs, callbacks=(), model=None, y=Y, sample_weight=None):
    """Return the final weights, and the history as an (epochs, metrics) array."""
    model = model or build_trainable_model(build_network())
    # The trainer uses XLA, whose dropout masks differ from those of uncompiled TensorFlow.
    model.compile(optimizer, loss, metrics=["mae", "mse"], jit_compile=True)
    history = model.fit(
        X[TRAIN_INDICES],
        y[TRAIN_INDICES],
        batch_size=BATCH_SIZE,
        epochs=epochs,
        verbose=0,
        callbacks=list(callbacks),
        validation_data=(X[VALIDATION_INDICES], y[VALIDATION_INDICES]),
        shuffle=False,
        sample_weight=None if sample_weight is None else sample_weight[TRAIN_INDICES],
    ).history
    return model.get_weights(), np.transpose([history[name] for name in HISTORY_COLUMNS])


def fit_with_trainer(loss, optimizer, cosine_schedule=False, **fit_options):
    network = build_network()
    options = CompileOptions(loss, optimizer, BATCH_SIZE, cosine_schedule)
    trainer = CompiledTrainer(build_trainable_model(network), options)
    row_orders = itertools.repeat(TRAIN_INDICES)
    return trainer.fit(network.weights, X, Y, row_orders, VALIDATION_INDICES, **fit_options)


def build_regularized_model(*layer_factories, output_activation="linear"):
    """Return a model with an L2 penalty, a norm constraint and one layer from each factory."""
    keras.utils.set_random_seed(0)
    dense = keras.layers.Dense(8, "tanh", kernel_regularizer="l2", kernel_constraint="max_norm")
    middle_layers = [create_layer() for create_layer in layer_factories]
    output_layer = keras.layers.Dense(1, output_activation)
    return keras.Sequential([keras.Input((4,)), dense, *middle_layers, output_layer])


def compare_fits(model, loss="mse", y=Y, sample_weight=None, last_batch_size=0):
    """Assert that the trainer and Keras reach the same variables, and return their histories."""
    initial_variables = [variable.numpy() for variable in get_variables(model)]
    options = CompileOptions(loss, "sgd", BATCH_SIZE, last_batch_size=last_batch_size)
    result = CompiledTrainer(model, options).fit(
        initial_variables,
        X,
        y,
        itertools.repeat(TRAIN_INDICES),
        VALIDATION_INDICES,
        epochs=4,
        learning_rate=0.05,
        sample_weight=sample_weight,
    )
    _, keras_history = fit_with_keras(
        loss, keras.optimizers.SGD(0.05), 4, model=model, y=y, sample_weight=sample_weight
    )
    assert_arrays_close(result.variables, [variable.numpy() for variable in get_variables(model)])
    return result.history, keras_history


@pytest.mark.parametrize(
    ("loss", "optimizer"),
    [("mse", "sgd"), ("mae", "rmsprop"), ("huber", "adam"), ("mse", "adamw")],
)
def test_weights_and_history_match_keras(loss, optimizer):
    optimizer_options = {"weight_decay": 0.3} if optimizer == "adamw" else {}
    expected_weights, expected_history = fit_with_keras(
        loss, OPTIMIZERS[optimizer](0.01, **optimizer_options), 4
    )
    result = fit_with_trainer(loss, optimizer, epochs=4, learning_rate=0.01, weight_decay=0.3)
    assert_arrays_close(result.variables, expected_weights)
    np.testing.assert_allclose(result.history, expected_history, rtol=1e-4)


def test_batch_normalization_dropout_and_regularizers_match_keras():
    model = build_regularized_model(
        keras.layers.BatchNormalization, lambda: keras.layers.Dropout(0.3)
    )
    history, keras_history = compare_fits(model, last_batch_size=len(TRAIN_INDICES) % BATCH_SIZE)
    np.testing.assert_allclose(history, keras_history, rtol=1e-4)


def test_sample_weights_and_poisson_loss_match_keras():
    sample_weight = np.random.default_rng(2).uniform(0, 2, 100).astype(np.float32)
    model = build_regularized_model(output_activation="exponential")
    history, keras_history = compare_fits(model, "poisson", np.abs(Y).round(), sample_weight)
    np.testing.assert_allclose(history[:, 0], keras_history[:, 0], rtol=1e-4)


def test_early_stopping_matches_keras_across_compiled_calls(monkeypatch):
    monkeypatch.setattr("tabfit.training.trainer.MAX_EPOCHS_PER_CALL", 3)
    early_stopping = keras.callbacks.EarlyStopping(patience=5, restore_best_weights=True)
    expected_weights, expected_history = fit_with_keras(
        "mse", keras.optimizers.Adam(0.03), 200, [early_stopping]
    )
    increments = []
    result = fit_with_trainer(
        "mse", "adam", epochs=200, learning_rate=0.03, patience=5, on_progress=increments.append
    )
    assert 6 < len(result.history) == len(expected_history) < 200
    assert result.best_epoch == early_stopping.best_epoch + 1
    assert_arrays_close(result.best_variables, expected_weights)
    assert len(increments) > 2
    assert sum(increments) == pytest.approx(1)


def test_cosine_schedule_matches_its_formula():
    def compute_learning_rate(step):
        epoch, batch_index = divmod(step, 5)
        offset = BATCH_SIZE * batch_index
        progress = (epoch + (offset + min(BATCH_SIZE, 75 - offset) / 2) / 75) / 6
        return 0.05 * min(progress / 0.05, (1 + np.cos(np.pi * progress)) / 2)

    optimizer = keras.optimizers.SGD()
    steps = itertools.count()

    def set_learning_rate(*_, **__):
        optimizer.learning_rate.assign(compute_learning_rate(next(steps)))

    scheduler = keras.callbacks.LambdaCallback(on_train_batch_begin=set_learning_rate)
    expected_weights, _ = fit_with_keras("mse", optimizer, 6, [scheduler])
    result = fit_with_trainer("mse", "sgd", cosine_schedule=True, epochs=6, learning_rate=0.05)
    assert_arrays_close(result.variables, expected_weights)
