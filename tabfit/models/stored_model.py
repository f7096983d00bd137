"""A fitted model and the study's target transform, stored together in one npz file."""

import importlib
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from tabfit.core import custom
from tabfit.core.custom import is_custom
from tabfit.core.errors import TabfitError
from tabfit.core.files import write_arrays
from tabfit.core.numerics import get_core_count
from tabfit.core.records import Record
from tabfit.migrations.model_manifest import get_format_1_header
from tabfit.models.model import Arrays, LinearForm, Model, decode_json, encode_json
from tabfit.models.target_transform import HEADER_KEYS, TargetTransform
from tabfit.prepare.feature_matrices import FeatureMatrices

# Stored class name -> (module, class). The keys are part of the npz format and never change.
# A file can load only these classes and those in custom/models.py. Modules are imported on demand.
MODEL_CLASSES = {
    "Networks": ("tabfit.models.network_model", "NetworkModel"),
    "KerasModel": ("tabfit.models.keras_model", "KerasModel"),
    "Forests": ("tabfit.models.boosted_trees", "BoostedTreesModel"),
    "Processes": ("tabfit.models.gaussian_process_model", "GaussianProcessModel"),
    "BlendModel": ("tabfit.models.blend", "BlendModel"),
}
MAX_BLOCK_ROWS = 8192
NPZ_HEADER_KEY = "#header"


class ModelHeader(Record):
    """The header of a model's npz file."""

    class_name: Annotated[str, Field(alias="model")]
    is_custom: Annotated[bool, Field(alias="custom")]
    target_transform: Annotated[dict[str, bool | float], Field(alias="target")]


@dataclass
class StoredModel(Model):
    """A model that was fitted on the transformed target, wrapped to predict in target units."""

    base_model: Model
    target_transform: TargetTransform

    def __post_init__(self) -> None:
        if history := self.base_model.history:
            self.history = replace(
                history, log_scale=history.log_scale or self.target_transform.log
            )

    def predict(self, x: FeatureMatrices) -> np.ndarray:
        """Predict blocks of rows in parallel, except with a custom model."""
        if len(x) <= MAX_BLOCK_ROWS or is_custom(self.base_model):
            return self.target_transform.inverse_transform(
                compute_checked_predictions(self.base_model, x)
            )
        # The block size depends only on the row count, so the core count cannot affect rounding.
        block_pair_count = math.ceil(len(x) / MAX_BLOCK_ROWS / 2)
        block_size = math.ceil(len(x) / block_pair_count / 2)
        with ThreadPoolExecutor(get_core_count()) as executor:
            blocks = (x[start : start + block_size] for start in range(0, len(x), block_size))
            return np.concatenate(list(executor.map(self.predict, blocks)))

    def save(self) -> Arrays:
        class_name = get_stored_class_name(self.base_model)
        with custom.report_errors():
            arrays = {key: np.asarray(value) for key, value in self.base_model.save().items()}
        if object_keys := [key for key, array in arrays.items() if array.dtype.hasobject]:
            raise TabfitError(
                f"{class_name}.save returned Python objects under {object_keys[0]!r}, which would "
                "need pickle; return arrays of numbers or text"
            )
        header = ModelHeader(
            class_name=class_name,
            is_custom=is_custom(self.base_model),
            target_transform=self.target_transform.to_dict(HEADER_KEYS),
        )
        return {NPZ_HEADER_KEY: encode_json(header.model_dump()), **arrays}

    @classmethod
    def load(cls, arrays: Arrays, study_directory: Path | None = None) -> Self:
        """Restore a model. A custom class is looked up in `study_directory`/custom/models.py."""
        arrays = dict(arrays)
        encoded_header = arrays.pop(NPZ_HEADER_KEY, None)
        header = ModelHeader.model_validate(
            get_format_1_header() if encoded_header is None else decode_json(encoded_header)
        )
        target_transform = TargetTransform.from_dict(header.target_transform, HEADER_KEYS)
        with custom.report_errors(), custom.use_study_directory(study_directory):
            return cls(_import_model_class(header).load(arrays), target_transform)

    def write(self, path: Path) -> None:
        write_arrays(path, self.save())

    @classmethod
    def read(cls, path: Path, study_directory: Path | None = None) -> Self:
        with np.load(path, allow_pickle=False) as arrays:
            return cls.load(arrays, study_directory)

    def link_members(self, load_model: Callable[[str], Model]) -> None:
        self.base_model.link_members(load_model)

    def keras_output(self, z_scores: Any) -> Any:
        with custom.report_errors():
            output = self.base_model.keras_output(z_scores)
        if output is None:
            return None
        return self.target_transform.build_keras_inverse(output, prefix="target_")

    def onnx_output(self, x: Any) -> Any:
        output = self.base_model.onnx_output(x)
        return None if output is None else self.target_transform.build_onnx_inverse(output)

    def get_linear_form(self) -> LinearForm | None:
        form = self.base_model.get_linear_form()
        return form and form._replace(log=form.log or self.target_transform.log)

    def get_blend_weights(self) -> dict[str, float]:
        return self.base_model.get_blend_weights()


def compute_checked_predictions(model: Model, x: FeatureMatrices) -> np.ndarray:
    """Return `model.predict(x)` as a float64 vector, and check that it has one value per row."""
    row_count = len(x)
    if not row_count:
        return np.empty(0)
    with custom.report_errors():
        y_pred = np.asarray(model.predict(x), float)
    if y_pred.shape not in ((row_count,), (row_count, 1)):
        raise TabfitError(
            f"{type(model).__name__}.predict returned the shape {y_pred.shape} for {row_count} "
            "rows; return one number for each row"
        )
    return y_pred.ravel()


def get_stored_class_name(model: Model) -> str:
    """Return the model's key in MODEL_CLASSES, or the name of its class if it has none."""
    model_class = type(model)
    for stored_name, location in MODEL_CLASSES.items():
        if location == (model_class.__module__, model_class.__name__):
            return stored_name
    return model_class.__name__


def _import_model_class(header: ModelHeader) -> type[Model]:
    """Return the built-in or custom class that `header` names."""
    model_class = None
    if header.is_custom:
        model_class = custom.find_definition("models", header.class_name)
    elif header.class_name in MODEL_CLASSES:
        module_name, class_name = MODEL_CLASSES[header.class_name]
        model_class = getattr(importlib.import_module(module_name), class_name)
    if not (isinstance(model_class, type) and issubclass(model_class, Model)):
        source = "custom/models.py" if header.is_custom else "this tabfit"
        raise TabfitError(
            f"a stored model is a {header.class_name!r}, which {source} does not define"
        )
    return model_class
