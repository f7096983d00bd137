"""Maps each `kind` in params.yaml to its estimator class, and validates the `models:` section."""

import re
from typing import Any

from tabfit.core import custom
from tabfit.core.errors import TabfitError
from tabfit.core.params import validate_section
from tabfit.training.estimators.base import EstimatorConfig
from tabfit.training.estimators.blend import BlendEstimator
from tabfit.training.estimators.custom_keras import CustomKerasEstimator
from tabfit.training.estimators.ensemble import EnsembleEstimator
from tabfit.training.estimators.gaussian_process import GaussianProcessEstimator
from tabfit.training.estimators.gradient_descent import GradientDescentEstimator
from tabfit.training.estimators.linear import LinearEstimator
from tabfit.training.estimators.mlp import MlpEstimator
from tabfit.training.estimators.ridge import RidgeEstimator
from tabfit.training.estimators.stacking import StackingEstimator
from tabfit.training.estimators.trees import BoostedTreesEstimator

ESTIMATOR_CLASSES: dict[str, type[EstimatorConfig]] = {
    "linear": LinearEstimator,
    "mlp": MlpEstimator,
    "gradient_descent": GradientDescentEstimator,
    "ensemble": EnsembleEstimator,
    "ridge": RidgeEstimator,
    "trees": BoostedTreesEstimator,
    "gaussian_process": GaussianProcessEstimator,
    "blend": BlendEstimator,
    "keras": CustomKerasEstimator,
}
RESERVED_NAMES = ("data", "best", "mean_baseline", "last_value_baseline", "same_season_baseline")
# A model name is used as a file name and as a component of dotted keys.
MODEL_NAME_PATTERN = r"[^\W_][\w -]{0,59}"


def validate_models(section: Any) -> dict[str, EstimatorConfig]:
    """Validate the `models:` section of params.yaml, and return the estimators by model name."""
    if not section or not isinstance(section, dict):
        raise TabfitError(
            "params.yaml: models needs at least one entry, such as linear: {kind: linear}"
        )
    estimators: dict[str, EstimatorConfig] = {}
    for key, params in section.items():
        name = str(key)
        if not re.fullmatch(MODEL_NAME_PATTERN, name) or name.lower() in RESERVED_NAMES:
            raise TabfitError(
                f"params.yaml: the model name {name!r} is not allowed; start with a letter or "
                "digit, continue with letters, digits, spaces, - and _, and avoid "
                f"{', '.join(RESERVED_NAMES)}"
            )
        if name.lower() in map(str.lower, estimators):
            raise TabfitError(f"params.yaml: two models are called {name!r}, ignoring case")
        estimators[name] = validate_estimator(name, params)
    base_names = list(select_base_estimators(estimators))
    for name, estimator in estimators.items():
        if isinstance(estimator, StackingEstimator):
            try:
                estimator.check_base_models(base_names)
            except TabfitError as error:
                raise TabfitError(f"params.yaml: models.{name}: {error}") from None
    return estimators


def select_base_estimators(estimators: dict[str, EstimatorConfig]) -> dict[str, EstimatorConfig]:
    """Return the estimators that fit on features, and not on other models' predictions."""
    return {
        name: estimator
        for name, estimator in estimators.items()
        if not isinstance(estimator, StackingEstimator)
    }


def validate_estimator(model_name: str, params: Any) -> EstimatorConfig:
    """Validate `params` against the built-in or custom class that their `kind` names."""
    kind = str(params.get("kind")) if isinstance(params, dict) else None
    estimator_class = ESTIMATOR_CLASSES.get(str(kind)) or custom.find_definition(
        "models", str(kind)
    )
    if not (isinstance(estimator_class, type) and issubclass(estimator_class, EstimatorConfig)):
        allowed_kinds = ", ".join(ESTIMATOR_CLASSES)
        raise TabfitError(
            f"params.yaml: models.{model_name}.kind = {kind!r}: allowed: {allowed_kinds}, "
            "or the name of a tabfit.Kind in custom/models.py"
        )
    return validate_section(f"models.{model_name}", estimator_class, params)
