"""Convert a model to Keras, and save it so that equal weights give equal bytes."""

import json
import re
import zipfile
from pathlib import Path

import pandas as pd

from tabfit.core.files import write_atomically
from tabfit.models.backend import keras
from tabfit.models.model import Model

ZIP_SYSTEM_UNIX = 3  # ZipInfo.create_system defaults to the platform that writes the file


def build_keras_model(model: Model, input_count: int) -> keras.Model | None:
    """Build a Keras model from z-scores to the target's units, or None if `model` has none."""
    keras.backend.clear_session(free_memory=False)  # resets the counters in default layer names
    z_scores = keras.Input((input_count,), name="z_scores")
    output = model.keras_output(z_scores)
    return None if output is None else keras.Model(z_scores, output, name="model")


def save_keras_model(model: keras.Model, path: Path) -> None:
    """Write a .keras file without its date, zip timestamps and memory addresses."""
    with write_atomically(path) as temp_path:
        model.save(temp_path)
        with zipfile.ZipFile(temp_path) as archive:
            contents = {name: archive.read(name) for name in archive.namelist()}
        metadata = json.loads(contents["metadata.json"])
        del metadata["date_saved"]
        contents["metadata.json"] = json.dumps(metadata).encode()
        contents["config.json"] = re.sub(
            rb', "shared_object_id": \d+', b"", contents["config.json"]
        )
        with zipfile.ZipFile(temp_path, "w") as archive:
            for name, content in contents.items():
                entry = zipfile.ZipInfo(name)
                entry.create_system = ZIP_SYSTEM_UNIX
                archive.writestr(entry, content)


def format_keras_summary(model: keras.Model) -> str:
    """Format a table of layers. Unlike `model.summary()`, it ignores the terminal's width."""

    def get_output_shape(layer: keras.Layer) -> object:
        return (None, 1) if isinstance(layer, keras.Model) else layer.output.shape

    layer_table = pd.DataFrame(
        [
            (layer.name, type(layer).__name__, get_output_shape(layer), layer.count_params())
            for layer in model.layers
        ],
        columns=["Layer", "Type", "Output shape", "Params"],
    )
    return f"{layer_table.to_string(index=False)}\nTotal params: {model.count_params():,}"
