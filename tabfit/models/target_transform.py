"""The transform of the target for fitting, and its inverse in NumPy, Keras and ONNX."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tabfit.models.activations import MAX_EXPONENT

MIN_LOG_ARGUMENT = 1e-300
MIN_ROWS_TO_INFER_NONNEGATIVE = 20

# Field -> stored key. Each mapping is part of the npz format, including its order.
MEMBER_KEYS = {"offset": "shift", "scale": "spread", "log": "log"}
HEADER_KEYS = {"log": "log", "log_offset": "offset", "nonnegative": "nonnegative"}


@dataclass(frozen=True)
class TargetTransform:
    """Map the target y to `(y - offset) / scale`; with `log`, y is first `log(y + log_offset)`.

    With `nonnegative`, the inverse clips predictions at 0.

    A stored model nests two transforms. The study's has the fields of HEADER_KEYS and applies to
    every estimator. Each fitted member adds its own, with the fields of MEMBER_KEYS.
    """

    offset: float = 0.0
    scale: float = 1.0
    log: bool = False
    log_offset: float = 0.0
    nonnegative: bool = False

    @classmethod
    def fit(cls, y: np.ndarray, log: bool, nonnegative: bool | None) -> Self:
        """Fit the study's transform. If `nonnegative` is None, infer it from `y`.

        With `log` and zeros in `y`, `log_offset` is the smallest positive value: 1 for counts.
        """
        log_offset = 0.0
        if log and y.min() == 0 and y.max() != 0:
            log_offset = float(y[y > 0].min())
        if nonnegative is None:
            nonnegative = bool(y.min() >= 0 and len(y) >= MIN_ROWS_TO_INFER_NONNEGATIVE)
        return cls(log=log, log_offset=log_offset, nonnegative=nonnegative)

    @classmethod
    def from_dict(cls, stored: dict[str, Any], keys: dict[str, str]) -> Self:
        """Invert `to_dict`. A field whose key is absent from `stored` keeps its default."""
        return cls(**{field: stored[key] for field, key in keys.items() if key in stored})

    def to_dict(self, keys: dict[str, str]) -> dict[str, Any]:
        """Return the fields in `keys`, MEMBER_KEYS or HEADER_KEYS, under their stored keys."""
        return {key: getattr(self, field) for field, key in keys.items()}

    def transform(self, y: np.ndarray) -> np.ndarray:
        """Map targets to the scale of the model's output. The identity returns `y` itself."""
        if self.log:
            y = np.log(np.maximum(y + self.log_offset, MIN_LOG_ARGUMENT))
        if (self.offset, self.scale) != (0, 1):
            y = (y - self.offset) / self.scale
        return y

    def inverse_transform(self, output: np.ndarray) -> np.ndarray:
        """Map a model's output to the target's units, as float64."""
        y = output.astype(float) * self.scale + self.offset
        if self.log:
            y = np.exp(np.minimum(y, MAX_EXPONENT)) - self.log_offset
        return np.maximum(y, 0) if self.nonnegative else y

    def build_keras_inverse(self, output: Any, prefix: str = "", weight: float = 1.0) -> Any:
        """Build `weight * inverse_transform(output)` from stock Keras layers.

        `prefix` starts the layer names. The positive `weight` is folded into the layers' constants.
        """
        from tabfit.models.backend import keras

        layers = keras.layers
        if self.log:
            scale = self.scale
            offset = self.offset + math.log(weight)
        else:
            scale = self.scale * weight
            offset = self.offset * weight
        if (offset, scale) != (0, 1):
            output = layers.Rescaling(scale, offset, name=f"{prefix}unscale")(output)
        if self.log:
            output = layers.Activation("exponential", name=f"{prefix}exp")(output)
            if self.log_offset:
                log_offset = self.log_offset * weight
                output = layers.Rescaling(1.0, -log_offset, name=f"{prefix}offset")(output)
        return layers.ReLU(name="nonnegative")(output) if self.nonnegative else output

    def build_onnx_inverse(self, output: Any) -> Any:
        """Build `inverse_transform(output)` from ONNX nodes on the symbolic tensor `output`."""
        y = output * self.scale + self.offset
        if self.log:
            y = y.apply_op("Min", MAX_EXPONENT).apply_op("Exp")
            if self.log_offset:
                y = y - self.log_offset
        return y.apply_op("Max", 0.0) if self.nonnegative else y
