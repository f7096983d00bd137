"""The interface of every fitted model, and the types that it uses."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tabfit.prepare.feature_matrices import FeatureMatrices

Arrays = dict[str, np.ndarray]
HISTORY_COLUMNS = ("loss", "mae", "mse", "val_loss", "val_mae", "val_mse")


@dataclass
class TrainingHistory:
    """The metrics of each training epoch. `loss` is the optimizer's objective."""

    epoch_metrics: np.ndarray  # (epochs, HISTORY_COLUMNS); errors are in units of `error_scale`
    best_epoch: int
    stop_reason: str
    error_scale: float = 1.0
    log_scale: bool = False  # whether the errors are those of the target's logarithm

    def get_metric(self, name: str) -> np.ndarray:
        """Return one of HISTORY_COLUMNS for every epoch, in units of `error_scale`."""
        return self.epoch_metrics[:, HISTORY_COLUMNS.index(name)]

    def to_frame(self) -> pd.DataFrame:
        """Return one row per epoch, with MAE and MSE multiplied back by `error_scale`."""
        column_scales = [1, self.error_scale, self.error_scale**2] * 2
        frame = pd.DataFrame(
            self.epoch_metrics.astype(float) * column_scales, columns=HISTORY_COLUMNS
        )
        frame.insert(0, "epoch", range(1, len(frame) + 1))
        return frame


class LinearForm(NamedTuple):
    """The coefficients of `z_scores @ weights + bias`, which is exponentiated if `log` is true."""

    weights: np.ndarray
    bias: float
    log: bool


class Model(ABC):
    """A fitted model. Subclasses must define `predict`, `save` and `load`; the rest is optional."""

    history: TrainingHistory | None = None

    @abstractmethod
    def predict(self, x: FeatureMatrices) -> np.ndarray:
        """Return one prediction for each row of `x`."""

    @abstractmethod
    def save(self) -> Arrays:
        """Return the state that `load` needs, as numeric or string arrays."""

    @classmethod
    @abstractmethod
    def load(cls, arrays: Arrays) -> Self:
        """Restore a model from the arrays that `save` returned."""

    def link_members(self, load_model: Callable[[str], Model]) -> None:  # noqa: B027
        """Resolve references to the study's other models by name. It is called after `load`."""

    def keras_output(self, z_scores: Any) -> Any:
        """Build the prediction from Keras layers on the symbolic `z_scores`, or return None."""
        return None

    def onnx_output(self, x: Any) -> Any:
        """Build the prediction from ONNX nodes on `x`, a `SymbolicInputs`, or return None."""
        return None

    def get_linear_form(self) -> LinearForm | None:
        """Return the coefficients of a linear model, or None for any other model."""
        return None

    def get_blend_weights(self) -> dict[str, float]:
        """Return the weight of each of the study's other models that this one blends."""
        return {}


def encode_json(value: Any) -> np.ndarray:
    """Encode `value` as a uint8 array of JSON, which an npz file can store without pickle."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def decode_json(array: np.ndarray) -> Any:
    """Invert `encode_json`."""
    return json.loads(array.tobytes())
