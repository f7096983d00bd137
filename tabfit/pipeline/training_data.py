"""Loads the outputs of split and normalize, for the train stage and for `tabfit tune`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tabfit.core.errors import TabfitError
from tabfit.core.files import map_first_array
from tabfit.core.params import load
from tabfit.core.parquet import ParquetTable, read_parquet, read_rows
from tabfit.core.paths import PATHS
from tabfit.core.schema import Schema
from tabfit.models.target_transform import TargetTransform
from tabfit.pipeline.normalize import CROSS_FITTED_PREFIX
from tabfit.prepare.feature_matrices import FeatureMatrices, copy_to_aligned_buffer
from tabfit.prepare.features import FeatureSet, load_training_filter
from tabfit.prepare.preprocessing import Preprocessor
from tabfit.prepare.splitting import SplitParams, Splitter
from tabfit.training.cross_validation import CrossValidationPlan
from tabfit.training.estimators.base import EstimatorConfig
from tabfit.training.params import TrainParams
from tabfit.training.training_data import TrainingData

TRAINING_TABLES = (PATHS.train_table, PATHS.validation_table)


def load_training_data(params: TrainParams, estimators: dict[str, EstimatorConfig]) -> TrainingData:
    """Return the training rows with their cross-validation plan."""
    schema = Schema.read(PATHS.schema)
    split_params = load("split", SplitParams)
    preprocessor = Preprocessor.read(PATHS.preprocessor)
    features = preprocessor.select_fitted_columns(FeatureSet.read(PATHS.features).columns)
    with np.load(PATHS.train_arrays) as arrays, ThreadPoolExecutor(1) as executor:
        z_scores = executor.submit(
            lambda: copy_to_aligned_buffer(map_first_array(PATHS.train_arrays))
        )
        y, keys, row_ids, sample_weight = map(arrays.get, ("y", "key", "row", "weight"))
        cross_fitted = {
            name: arrays[key]
            for index, name in enumerate(preprocessor.layout.value_names)
            if (key := f"{CROSS_FITTED_PREFIX}{index}") in arrays
        }
        splitter = Splitter.from_schema(split_params, schema)
        validation_count = int(arrays["validation_count"])
        plan = CrossValidationPlan.from_splitter(
            splitter, keys, validation_count, params.folds, params.repeats
        )
    plan = plan.filter_fit_rows(
        load_training_filter(schema, lambda: read_rows(PATHS.clean_table, row_ids))
    )

    is_fitted = np.zeros(len(y), bool)
    for fold in (plan.final_fold, *plan.folds):
        is_fitted[fold.fit_indices] = True
    if params.log_target:
        check_log_target(y[is_fitted], row_ids[is_fitted], schema.target)

    rows = read_parquet(*TRAINING_TABLES) if plan.method == "cross-validation" else None
    values = np.empty((len(y), 0))
    if any(estimator.uses_unscaled_inputs for estimator in estimators.values()):
        table = ParquetTable(*TRAINING_TABLES) if rows is None else rows
        values = preprocessor.transform_training_values(
            table, plan.final_fold.fit_indices, cross_fitted
        )
    return TrainingData(
        x=FeatureMatrices(z_scores.result(), values, preprocessor.layout),
        y=y,
        sample_weight=sample_weight,
        split_keys=keys,
        row_ids=row_ids,
        split_params=split_params,
        plan=plan,
        seed=params.seed,
        target_transform=TargetTransform.fit(y[is_fitted], params.log_target, params.nonnegative),
        preprocessor=preprocessor,
        features=features,
        target_name=schema.target,
        encoded_rows=rows,
    )


def check_log_target(y: np.ndarray, row_ids: np.ndarray, target: str) -> None:
    """Raise TabfitError if `y` has a negative value, whose logarithm is undefined."""
    if y.min() < 0:
        raise TabfitError(
            f"train.log_target needs targets of 0 or more, but {target!r} is "
            f"{y.min():g} in data row {row_ids[y.argmin()]}"
        )
