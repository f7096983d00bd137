"""Serializes the jobs and results that the client and the workers exchange."""

import io
import pickle
from typing import Any

from tabfit.core.custom import is_custom
from tabfit.models.model import Arrays, Model, TrainingHistory
from tabfit.models.stored_model import StoredModel
from tabfit.models.target_transform import TargetTransform
from tabfit.training.estimators.base import EstimatorConfig


class _CustomCodePickler(pickle.Pickler):
    """Pickles objects from custom/ in their stored form: their classes are not importable."""

    def reducer_override(self, value: Any) -> Any:
        if not is_custom(value):
            return NotImplemented
        if isinstance(value, EstimatorConfig):
            return _restore_estimator, (value.model_dump(),)
        return _restore_model, (StoredModel(value, TargetTransform()).save(), value.history)


def serialize_message(message: Any) -> bytes:
    """Pickle `message`, which may contain custom estimators and models, for `pickle.loads`."""
    buffer = io.BytesIO()
    _CustomCodePickler(buffer).dump(message)
    return buffer.getvalue()


def _restore_estimator(params: dict[str, Any]) -> EstimatorConfig:
    from tabfit.training.estimators.registry import validate_estimator

    return validate_estimator(params["kind"], params)


def _restore_model(arrays: Arrays, history: TrainingHistory | None) -> Model:
    model = StoredModel.load(arrays).base_model
    model.history = history
    return model
