"""The shared trainer. tests/e2e/test_keras_parity.py compares its results with Keras."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tabfit.models.keras_layers import build_trainable_model
from tabfit.training.trainer import generate_permutations, get_shared_trainer
from tabfit.training.trainer_types import CompileOptions
from tests.support.networks import (
    VALIDATION_INDICES,
    X,
    Y,
    build_network,
)

BATCH_SIZE = 16


def test_shared_trainer_is_thread_safe_and_reads_only_the_given_rows():
    def fit_weights(seed, x=X):
        trainer = get_shared_trainer(
            "threads",
            lambda: build_trainable_model(build_network()),
            CompileOptions("mse", "adam", BATCH_SIZE),
        )
        row_orders = generate_permutations(np.arange(1, 60), np.random.default_rng(seed))
        initial_weights = build_network().weights
        result = trainer.fit(
            initial_weights, x, Y, row_orders, VALIDATION_INDICES, epochs=30, learning_rate=0.01
        )
        return b"".join(weight.tobytes() for weight in result.variables)

    with ThreadPoolExecutor(4) as executor:
        concurrent_results = list(executor.map(fit_weights, range(8)))
    assert concurrent_results == [fit_weights(seed) for seed in range(8)]
    assert len(set(concurrent_results)) == 8

    x_with_nan = X.copy()
    x_with_nan[[0, *range(60, 75)]] = np.nan  # neither training nor validation rows
    assert fit_weights(0, x_with_nan) == concurrent_results[0]
