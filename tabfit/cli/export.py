"""`tabfit export`: saves a stored model in a format that other programs load."""

import logging
import tempfile
from argparse import Namespace
from pathlib import Path

from tabfit.core.errors import TabfitError
from tabfit.core.files import write_atomically, write_bytes
from tabfit.core.paths import PATHS
from tabfit.models.store import ModelStore
from tabfit.project.user_files import check_output_path, exclude_output_from_git
from tabfit.revisions.staleness import StalenessCheck


def run(arguments: Namespace) -> None:
    path: Path = arguments.out
    if path.suffix not in (".onnx", ".keras", ".h5", ""):
        raise TabfitError(
            f"{path} must end in .onnx, .keras or .h5, or have no suffix for a SavedModel directory"
        )
    if not path.suffix and path.exists() and (path.is_file() or any(path.iterdir())):
        raise TabfitError(f"{path} already has content; name a new directory")
    store = ModelStore.open(PATHS.models).select_refit_models()
    staleness_check = StalenessCheck(PATHS.root, PATHS.models)
    staleness_check.enforce(arguments.allow_stale)
    check_output_path(path, staleness_check.pipeline_paths)
    if path.suffix == ".onnx":
        _export_onnx(store, store.resolve_model_name(arguments.model), path)
    else:
        _export_keras(store, _select_keras_model(store, arguments.model), path)


def _export_onnx(store: ModelStore, name: str, path: Path) -> None:
    try:
        from tabfit.models.onnx.export import build_onnx_model
    except ImportError:
        raise TabfitError("this export needs the onnx package; run `make extras`") from None
    exported = build_onnx_model(store, name)
    exclude_output_from_git(path)  # it contains the categories, and may contain training rows
    write_bytes(path, exported.content)
    print(f"Saved {name} as {path}. Its outputs are prediction, lower and upper. Its inputs:")
    for input_name, description in exported.input_descriptions.items():
        print(f"  {input_name}: {description}")
    if any("derived" in description for description in exported.input_descriptions.values()):
        print("tabfit.prediction.onnx_inputs(rows) returns them all, including the derived ones.")


def _select_keras_model(store: ModelStore, requested_name: str) -> str:
    """Resolve a model name. "best" selects the best model that has a Keras form."""
    name = store.resolve_model_name(requested_name)
    keras_names = [
        other for other in store.manifest.ranking if store.get_model_path(other, ".keras").exists()
    ]
    if name in keras_names:
        return name
    if requested_name != "best" or not keras_names:
        raise TabfitError(f"{name} has no Keras form; export it to a file that ends in .onnx")
    print(f"The best model, {name}, has no Keras form. The best that has one is {keras_names[0]}.")
    return keras_names[0]


def _export_keras(store: ModelStore, name: str, path: Path) -> None:
    if path.suffix == ".keras":
        write_bytes(path, store.get_model_path(name, ".keras").read_bytes())
    else:
        _convert_keras(store, name, path)
    print(f"Saved {name} as {path}. Its input is a row of z-scores, as in {PATHS.test_arrays}.")
    if store.preprocessor.input_names != store.manifest.preprocessor.input_names:
        print(
            "The refit has other inputs than that file: "
            f"{', '.join(store.preprocessor.input_names)}."
        )


def _convert_keras(store: ModelStore, name: str, path: Path) -> None:
    """Write an HDF5 file or, if `path` has no suffix, a SavedModel directory."""
    from tabfit.models.keras_files import build_keras_model

    logging.getLogger("absl").setLevel(logging.ERROR)  # it warns that .h5 is a legacy format
    model = build_keras_model(store.load_model(name), len(store.preprocessor.means))
    if not model:
        raise TabfitError(f"{name} no longer has a Keras form; run `dvc repro`")
    if path.suffix:
        with write_atomically(path) as temp_path:
            model.save(temp_path)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as temp_directory:
        model.export(Path(temp_directory, "model"), verbose=False)
        Path(temp_directory, "model").replace(path)
