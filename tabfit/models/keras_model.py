"""A user-defined Keras model, stored as its weights and the name of its build function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tabfit.core import custom
from tabfit.core.errors import TabfitError
from tabfit.models.backend import KERAS_BUILD_LOCK, keras
from tabfit.models.model import Arrays, Model, TrainingHistory, decode_json, encode_json
from tabfit.models.target_transform import MEMBER_KEYS, TargetTransform
from tabfit.prepare.feature_matrices import FeatureMatrices

PREDICTION_BATCH_SIZE = 8192
MAX_REASON_LENGTH = 300  # characters of a Keras error to quote


@dataclass(frozen=True)
class KerasModelBuilder:
    """A function in custom/models.py that takes the number of inputs and returns a Keras model."""

    name: str
    function: Callable[[int], Any]

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Look up the function `name` in custom/models.py."""
        function = custom.find_definition("models", name)
        if not callable(function):
            raise TabfitError(f"custom/models.py defines no function {name!r}")
        return cls(name, function)

    def __call__(self, input_count: int, seed: int = 0) -> keras.Model:
        """Build the model, and check that it maps `input_count` inputs to a single output."""
        with KERAS_BUILD_LOCK, custom.report_errors():
            keras.utils.set_random_seed(seed)
            network = self.function(input_count)
        if not isinstance(network, keras.Model):
            raise TabfitError(f"custom/models.py: {self.name} must return a keras.Model")
        try:
            with KERAS_BUILD_LOCK, custom.report_errors():
                keras.utils.set_random_seed(seed + 1)  # some layers are built at their first call
                output_shape = getattr(network(keras.Input((input_count,))), "shape", None)
        except ValueError as error:
            reason = " ".join(str(error).split())[:MAX_REASON_LENGTH]
            raise TabfitError(
                f"custom/models.py: {self.name} does not take {input_count} inputs: {reason}"
            ) from None
        if output_shape is None or tuple(output_shape[1:]) != (1,):
            raise TabfitError(
                f"custom/models.py: the model of {self.name} must end in one unit, as Dense(1) "
                f"does; its output has the shape {output_shape}"
            )
        return network

    def __reduce__(self) -> tuple[Any, ...]:
        return KerasModelBuilder.from_name, (self.name,)


@dataclass
class KerasModel(Model):
    """The trained variables of a user-defined Keras model, which is rebuilt on first use."""

    builder: KerasModelBuilder
    input_count: int
    variables: list[np.ndarray]  # in the order of `get_variables`
    target_transform: TargetTransform
    history: TrainingHistory | None = None

    def predict(self, x: FeatureMatrices) -> np.ndarray:
        batches = (
            np.ascontiguousarray(x.z_scores[start : start + PREDICTION_BATCH_SIZE])
            for start in range(0, len(x), PREDICTION_BATCH_SIZE)
        )
        with KERAS_BUILD_LOCK:
            outputs = [self._network(batch, training=False) for batch in batches]
        return self.target_transform.inverse_transform(np.concatenate(outputs)[:, 0])

    def save(self) -> Arrays:
        layout = {
            "build": self.builder.name,
            "inputs": self.input_count,
            "scale": self.target_transform.to_dict(MEMBER_KEYS),
        }
        variables = {str(index): variable for index, variable in enumerate(self.variables)}
        return {"layout": encode_json(layout), **variables}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        layout = decode_json(arrays["layout"])
        variables = [arrays[str(index)] for index in range(len(arrays) - 1)]
        builder = KerasModelBuilder.from_name(layout["build"])
        target_transform = TargetTransform.from_dict(layout["scale"], MEMBER_KEYS)
        return cls(builder, layout["inputs"], variables, target_transform)

    def keras_output(self, z_scores: Any) -> Any:
        network = self._build_network()
        try:
            config = network.to_json()
        except NotImplementedError, TypeError:  # a layer without get_config
            return None
        if "__lambda__" in config:  # Keras would store bytecode that contains the study's path
            return None
        return self.target_transform.build_keras_inverse(network(z_scores))

    @cached_property
    def _network(self) -> keras.Model:
        return self._build_network()

    def _build_network(self) -> keras.Model:
        """Build a new Keras model, and assign the trained variables to it."""
        network = self.builder(self.input_count)
        variables = get_variables(network)
        expected_shapes = [value.shape for value in self.variables]
        if [tuple(variable.shape) for variable in variables] != expected_shapes:
            raise TabfitError(
                f"custom/models.py: {self.builder.name} no longer builds the model that was "
                "trained; run `dvc repro`"
            )
        for variable, value in zip(variables, self.variables, strict=True):
            variable.assign(value)
        return network

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}


def get_variables(network: keras.Model) -> list[Any]:
    """Return the trainable variables, followed by the non-trainable ones."""
    return [*network.trainable_variables, *network.non_trainable_variables]
