"""A multilayer perceptron."""

from itertools import pairwise
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tabfit.models.activations import Activation
from tabfit.models.keras_layers import build_trainable_model
from tabfit.models.model import Model
from tabfit.models.network_model import NetworkModel
from tabfit.models.neural_network import Network
from tabfit.training.estimators.base import FitContext
from tabfit.training.estimators.keras_base import KerasEstimator
from tabfit.training.memory import check_network_memory
from tabfit.training.trainer import CompiledTrainer, get_shared_trainer
from tabfit.training.trainer_types import CompileOptions


class MlpEstimator(KerasEstimator):
    """`kind: mlp`. Except for `scale_target`, the defaults match the classic Auto MPG example."""

    hidden: list[Annotated[int, Field(ge=1, le=8192)]] = Field([64, 64], max_length=32)
    activation: Activation = "relu"
    output_activation: Activation = "linear"
    dropout: float = Field(0.0, ge=0, lt=1)

    # Each architecture needs its own compilation, while a new learning rate does not.
    search_space: ClassVar = {
        "learning_rate": {"low": 1e-4, "high": 0.03, "log": True},
        "hidden": [[32, 32], [64, 64], [128, 128]],
        "loss": ["mse", "huber"],
    }

    def fit(self, context: FitContext) -> Model:
        """Train from Glorot weights. The Poisson loss makes a linear output exponential."""
        output_activation: str = self.output_activation
        if self.loss == "poisson" and output_activation == "linear":
            output_activation = "exponential"
        # A centered target has negative values, which an output such as relu cannot produce.
        center = output_activation in ("linear", "tanh")
        target_transform, y = self.transform_target(context, center)
        rng = np.random.default_rng(context.seed)
        options = self.build_compile_options(context)
        layer_widths = [context.x.z_scores.shape[1], *self.hidden, 1]
        check_network_memory(layer_widths, options.batch_size)
        activations = [*[self.activation] * len(self.hidden), output_activation]
        network = Network(
            initialize_glorot_weights(layer_widths, rng), activations, target_transform
        )

        trainer = get_network_trainer(network, context, options, self.dropout)
        initial_variables = build_initial_variables(network, trainer, rng)
        variables, history = self.run_trainer(
            trainer, initial_variables, context, target_transform, y, rng
        )
        network.weights = variables[: len(network.weights)]
        return NetworkModel([network], [1.0], history)


def get_network_trainer(
    network: Network, context: FitContext, options: CompileOptions, dropout: float = 0.0
) -> CompiledTrainer:
    """Return the shared trainer for the architecture of `network` and the shape of the data."""
    shapes = [array.shape for array in network.weights + network.frozen_weights]
    is_unweighted = context.sample_weight is None
    key = repr((shapes, network.activations, dropout, len(context.y), is_unweighted))
    return get_shared_trainer(key, lambda: build_trainable_model(network, dropout), options)


def build_initial_variables(
    network: Network, trainer: CompiledTrainer, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the network's arrays, followed by a random seed for each Dropout layer."""
    seed_states = trainer.model.non_trainable_variables[len(network.frozen_weights) :]
    seeds = [rng.integers(2**30, size=state.shape).astype(state.dtype) for state in seed_states]
    return network.weights + network.frozen_weights + seeds


def initialize_glorot_weights(
    layer_widths: list[int], rng: np.random.Generator
) -> list[np.ndarray]:
    """Apply Keras's default initialization in NumPy, so that threads share no random state."""
    weights = []
    for fan_in, fan_out in pairwise(layer_widths):
        limit = np.sqrt(6 / (fan_in + fan_out))
        weights += [rng.uniform(-limit, limit, (fan_in, fan_out)), np.zeros(fan_out)]
    return [weight.astype(np.float32) for weight in weights]
