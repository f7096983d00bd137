"""A Keras model from custom/models.py, trained by the compiled trainer."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from tabfit.core import custom
from tabfit.core.errors import TabfitError
from tabfit.models.backend import tf
from tabfit.models.keras_model import KerasModel, KerasModelBuilder, get_variables
from tabfit.models.model import Model
from tabfit.training.estimators.base import FitContext
from tabfit.training.estimators.keras_base import KerasEstimator
from tabfit.training.trainer import get_shared_trainer

NONNEGATIVE_ACTIVATIONS = ("relu", "softplus", "sigmoid", "exponential")
MAX_XLA_MESSAGE_LENGTH = 300


class CustomKerasEstimator(KerasEstimator):
    """`kind: keras`. `build` names a function in custom/models.py that returns the model."""

    build: str

    search_space: ClassVar = {
        "learning_rate": {"low": 1e-4, "high": 0.03, "log": True},
        "loss": ["mse", "huber"],
    }

    def compute_code_hash(self) -> str:
        return custom.compute_directory_digest()

    def fit(self, context: FitContext) -> Model:
        """Build the model with this fit's seed, and train it from its initial weights."""
        builder = KerasModelBuilder.from_name(self.build)
        input_count = context.x.z_scores.shape[1]
        network = builder(input_count, context.random_state)
        options = self.build_compile_options(context)
        activation = getattr(network.layers[-1], "activation", None) if network.layers else None
        is_nonnegative = getattr(activation, "__name__", "") in NONNEGATIVE_ACTIVATIONS
        if self.loss == "poisson" and not is_nonnegative:
            raise TabfitError(
                f"the Poisson loss needs {self.build} to end in softplus or exponential"
            )
        if network.non_trainable_weights:  # such as the statistics of BatchNormalization
            options = replace(
                options, last_batch_size=len(context.fold.train_indices) % options.batch_size
            )

        key = (builder, input_count, len(context.y), context.sample_weight is None)
        trainer = get_shared_trainer(key, lambda: builder(input_count), options)
        initial_variables = [variable.numpy() for variable in get_variables(network)]
        target_transform, y = self.transform_target(context, center=not is_nonnegative)
        rng = np.random.default_rng(context.seed)
        try:
            variables, history = self.run_trainer(
                trainer, initial_variables, context, target_transform, y, rng
            )
        except tf.errors.InvalidArgumentError as error:
            reason = error.message.splitlines()[0][:MAX_XLA_MESSAGE_LENGTH]
            raise TabfitError(f"XLA cannot compile the model of {self.build}: {reason}") from None
        return KerasModel(builder, input_count, variables, target_transform, history)
