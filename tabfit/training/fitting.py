"""Writes a study's models to a directory, from the fit cache or by training them."""

from pathlib import Path

import numpy as np

from tabfit.core.digest import compute_digest
from tabfit.core.environment import describe_environment
from tabfit.core.files import write_bytes
from tabfit.core.package import read_package_files
from tabfit.models.stored_model import StoredModel
from tabfit.models.target_transform import TargetTransform
from tabfit.training.cache import FitCache
from tabfit.training.estimators.base import EstimatorConfig
from tabfit.training.estimators.registry import select_base_estimators
from tabfit.training.estimators.stacking import StackingEstimator
from tabfit.training.model_files import read_variant_weights, save_model
from tabfit.training.runner import open_executor, run_training
from tabfit.training.training_data import TrainingData

FITTING_PACKAGES = ("tabfit/core/", "tabfit/prepare/", "tabfit/models/", "tabfit/training/")


def fit_models(
    data: TrainingData,
    estimators: dict[str, EstimatorConfig],
    directory: Path,
    cache: FitCache,
    variant_weights: dict[str, dict[str, float]] | None = None,
) -> dict[str, list[np.ndarray]]:
    """Write each model's files, and return its out-of-fold predictions, one array a fold.

    `variant_weights` fixes the weight of each model's variants, for `data` without folds.
    """
    base_estimators = select_base_estimators(estimators)
    input_count = len(data.preprocessor.means)
    data_digest = compute_training_digest(data)
    keys = {
        name: compute_digest(
            data_digest,
            estimator.model_dump(),
            estimator.compute_code_hash(),
            (variant_weights or {}).get(name),
        )
        for name, estimator in base_estimators.items()
    }
    out_of_fold = cache.restore_models(keys, directory)
    if out_of_fold:
        print(f"Unchanged, and not fitted again: {', '.join(out_of_fold)}")

    if uncached := {name: estimators[name] for name in keys if name not in out_of_fold}:
        with open_executor(data) as submit:
            results = run_training(data, uncached, submit, fixed_variant_weights=variant_weights)
        for name, result in results.items():
            out_of_fold[name] = result.out_of_fold
            files = save_model(result.model, input_count, directory / name, result.variant_weights)
            cache.store_model(keys[name], files, result.out_of_fold)

    base_predictions = {name: out_of_fold[name] for name in base_estimators}
    for name, estimator in estimators.items():
        if isinstance(estimator, StackingEstimator):
            model, out_of_fold[name] = estimator.fit_on_predictions(data, base_predictions)
            save_model(StoredModel(model, TargetTransform()), input_count, directory / name, {})
    return {name: out_of_fold[name] for name in estimators}


def refit_models(
    data: TrainingData,
    estimators: dict[str, EstimatorConfig],
    validated_directory: Path,
    directory: Path,
    cache: FitCache,
) -> None:
    """Fit on `data`, keeping the variant and blend weights of `validated_directory`."""
    base_estimators = select_base_estimators(estimators)
    variant_weights = {
        name: read_variant_weights(validated_directory / name) for name in base_estimators
    }
    fit_models(data, base_estimators, directory, cache, variant_weights)
    for name in estimators.keys() - base_estimators.keys():
        write_bytes(directory / f"{name}.npz", (validated_directory / f"{name}.npz").read_bytes())


def compute_training_digest(data: TrainingData) -> str:
    """Hash the rows, the folds, the library versions and the code that fits models."""
    files = read_package_files()
    code = [content for path, content in files.items() if path.startswith(FITTING_PACKAGES)]
    return compute_digest(*code, describe_environment(), *data.iter_hash_inputs())
