"""The train stage."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from tabfit.core import custom
from tabfit.core.digest import compute_digest
from tabfit.core.environment import describe_environment
from tabfit.core.files import write_json
from tabfit.core.params import BUILT_IN_SECTIONS, get_stage_sections, load, read_section
from tabfit.core.parquet import read_parquet, read_rows, write_parquet
from tabfit.core.paths import PATHS
from tabfit.core.schema import ROW_ID, Schema
from tabfit.core.stage import read_stage_definition
from tabfit.models.ranking import rank_models
from tabfit.models.store import (
    BACKGROUND_FILE,
    MANIFEST_FILE,
    REFIT_DIRECTORY,
    REFIT_PREPROCESSOR_FILE,
    ModelManifest,
)
from tabfit.models.training_record import HistoryRecord, TrainingRecord
from tabfit.pipeline.training_data import TRAINING_TABLES, check_log_target, load_training_data
from tabfit.prepare.features import FeatureSet, load_training_filter
from tabfit.prepare.profile import DataProfile
from tabfit.prepare.sampling import get_bin_midpoint_indices
from tabfit.training.cache import FitCache
from tabfit.training.calibration import calibrate_interval
from tabfit.training.estimators.base import EstimatorConfig
from tabfit.training.estimators.registry import validate_models
from tabfit.training.fitting import fit_models, refit_models
from tabfit.training.model_files import read_history_record
from tabfit.training.params import TrainParams
from tabfit.training.tensorboard import write_tensorboard_logs
from tabfit.training.training_data import TrainingData


def train_models(background_row_count: int) -> list[str]:
    """Fit, cross-validate, calibrate and save every model. Return their names, best first.

    Test rows are fitted only under `train.refit`, after every score and choice is final.
    `background_row_count` training rows are stored with the models, to explain predictions.
    """
    params = load("train", TrainParams)
    estimators = validate_models(read_section("models"))
    schema = Schema.read(PATHS.schema)
    data = load_training_data(params, estimators)
    if params.folds and data.plan.method != "cross-validation":
        print("Too few rows or groups for cross-validation")

    cache = _open_fit_cache()
    out_of_fold = fit_models(data, estimators, PATHS.models, cache)
    histories = {name: read_history_record(PATHS.models / name) for name in estimators}
    _log_histories(histories, params.tensorboard)

    write_parquet(PATHS.out_of_fold_predictions, data.build_out_of_fold_table(out_of_fold))
    TrainingRecord(
        method=data.plan.method,
        folds=data.build_fold_records(),
        models=histories,
        filtered_row_count=len(data.y) - len(data.plan.final_fold.fit_indices),
    ).write(PATHS.training_record)
    # Not a DVC output: it tells `tabfit verify` where this ran, and must not change dvc.lock.
    write_json(PATHS.environment, describe_environment())

    sample = read_parquet(PATHS.training_sample)
    background_indices = get_bin_midpoint_indices(len(sample), background_row_count)
    background = sample.sort_values(schema.target, kind="stable").iloc[background_indices]
    write_parquet(PATHS.models / BACKGROUND_FILE, background)
    manifest = ModelManifest(
        table_schema=schema,
        features=FeatureSet.read(PATHS.features),
        preprocessor=data.preprocessor,
        intervals={
            name: calibrate_interval(data, predictions, params.level)
            for name, predictions in out_of_fold.items()
        },
        ranking=rank_models(
            {name: data.compute_fold_maes(out_of_fold[name]) for name in estimators}
        ),
        coverage_level=params.level,
        profile=DataProfile.from_encoded_rows(sample, data.features, schema.target),
    )

    if params.refit:
        refit_estimators = {
            name: estimator.configure_refit(histories[name])
            for name, estimator in estimators.items()
        }
        _refit_on_all_rows(data, refit_estimators, schema, params.log_target, cache)
    # Written last, because a directory without it counts as untrained.
    manifest.write(PATHS.models / MANIFEST_FILE)
    cache.close()
    return manifest.ranking


def _open_fit_cache() -> FitCache:
    """Open the cache for the stage's script, its libraries and the inputs that the user added."""
    definition = read_stage_definition(os.environ.get("DVC_STAGE", "train"))
    # The cache key of each model covers these.
    covered_paths = {*vars(PATHS).values()} - {PATHS.params, PATHS.requirements_lock}
    dependencies = [Path(path) for path in definition.get("deps", [])]
    extra_sections = sorted(get_stage_sections(definition) - set(BUILT_IN_SECTIONS))
    return FitCache(
        namespace=compute_digest(
            *(path for path in dependencies if path not in covered_paths),
            *map(read_section, extra_sections),
        ),
        run_inputs=[
            *map(read_section, ("train", "models")),
            custom.compute_directory_digest(),
            PATHS.preprocessor,
            PATHS.test_arrays,
        ],
    )


def _log_histories(histories: dict[str, HistoryRecord | None], use_tensorboard: bool) -> None:
    shutil.rmtree(PATHS.tensorboard_logs, ignore_errors=True)
    for name, history in histories.items():
        if history:
            print(f"{name}: {history.stop_summary}")
            if use_tensorboard:
                write_tensorboard_logs(name, pd.read_csv(PATHS.models / f"{name}.history.csv"))


def _refit_on_all_rows(
    data: TrainingData,
    estimators: dict[str, EstimatorConfig],
    schema: Schema,
    log_target: bool,
    cache: FitCache,
) -> None:
    rows = read_parquet(*TRAINING_TABLES, PATHS.test_table)
    filter_rows = load_training_filter(schema, lambda: read_rows(PATHS.clean_table, rows[ROW_ID]))
    fit_indices = filter_rows(np.arange(len(rows)))
    if log_target:
        y = rows[schema.target].to_numpy()[fit_indices]
        check_log_target(y, rows[ROW_ID].to_numpy()[fit_indices], schema.target)
    all_data = data.build_refit_data(rows, fit_indices)
    refit_models(all_data, estimators, PATHS.models, PATHS.models / REFIT_DIRECTORY, cache)
    all_data.preprocessor.write(PATHS.models / REFIT_PREPROCESSOR_FILE)
