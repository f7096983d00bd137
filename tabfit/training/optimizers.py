"""Keras optimizers as pure functions of weights, optimizer state and gradients."""

from typing import Any

from tabfit.models.backend import keras, tf

OPTIMIZERS = {
    "sgd": keras.optimizers.SGD,
    "rmsprop": keras.optimizers.RMSprop,
    "adam": keras.optimizers.Adam,
    "adamw": keras.optimizers.AdamW,
    "muon": keras.optimizers.Muon,
}


class StatelessUpdateMixin:
    """Routes an optimizer's assignments through Keras, so that a StatelessScope captures them."""

    def assign(self, variable: Any, value: Any) -> None:
        variable.assign(value)

    def assign_add(self, variable: Any, value: Any) -> None:
        variable.assign(variable + value)

    def assign_sub(self, variable: Any, value: Any) -> None:
        variable.assign(variable - value)

    def _var_key(self, variable: Any) -> int:
        return id(variable)  # the default key is the tf.Variable, which the scope hides


def build_optimizer(optimizer_class: type, model: keras.Model, beta_2: float | None) -> Any:
    """Build an `optimizer_class` for `model` that `apply_gradients` can use."""
    options: dict[str, Any] = {"beta_2": beta_2} if beta_2 else {}
    if optimizer_class is keras.optimizers.Muon:
        # Muon updates the hidden kernels, and Adam all other weights.
        options = {
            "adam_beta_2": beta_2,
            "adam_lr_ratio": 0.5,
            "momentum": 0.9,
            "rms_rate": None,
            "exclude_layers": [f"{model.layers[-1].name}/"],
        }
    stateless_class = type(optimizer_class.__name__, (StatelessUpdateMixin, optimizer_class), {})
    optimizer = stateless_class(**options)
    optimizer.build(model.trainable_variables)
    return optimizer


def apply_gradients(
    optimizer: Any,
    variables: list[Any],
    weights: list[Any],
    optimizer_state: list[Any],
    gradients: list[Any],
    learning_rate: Any,
    weight_decay: Any,
) -> tuple[list[Any], list[Any]]:
    """Return `weights` and `optimizer_state` after one step, without modifying any variable.

    `weights` contains the values of the model's trainable `variables`. `weight_decay` applies
    only to AdamW and Muon.
    """
    if isinstance(optimizer, keras.optimizers.AdamW | keras.optimizers.Muon):
        weights = [weight - weight * weight_decay * learning_rate for weight in weights]
    bindings = list(zip(variables + optimizer.variables, weights + optimizer_state, strict=True))
    with keras.StatelessScope(bindings) as scope:
        for gradient, variable in zip(gradients, variables, strict=True):
            if gradient is not None:
                optimizer.update_step(tf.convert_to_tensor(gradient), variable, learning_rate)
            if variable.constraint:
                variable.assign(variable.constraint(variable))
        optimizer.assign_add(optimizer.iterations, 1)
    return (
        [scope.get_current_value(variable) for variable in variables],
        [scope.get_current_value(variable) for variable in optimizer.variables],
    )
