"""The evaluate stage."""

import numpy as np
import pandas as pd

from tabfit.core.hashing import compute_fingerprint, hash_rows
from tabfit.core.params import load
from tabfit.core.parquet import ParquetTable, read_parquet, read_rows, write_parquet
from tabfit.core.paths import PATHS
from tabfit.core.schema import ROW_ID, SAMPLE_WEIGHT, Schema, find_column
from tabfit.core.spreadsheet import write_csv
from tabfit.evaluation.analysis import TimeSeriesPlotData
from tabfit.evaluation.baselines import compute_naive_forecasts
from tabfit.evaluation.metrics import CrossValidationScores, DatasetSummary, Metrics, ModelScores
from tabfit.evaluation.model_scoring import (
    DatasetSplit,
    compute_fold_scores,
    compute_fold_weights,
    predict_with_all_models,
)
from tabfit.evaluation.plot_data import MAX_PLOTTED_ROWS
from tabfit.evaluation.tables import format_text_table
from tabfit.models.intervals import format_no_interval_warning
from tabfit.models.store import ModelStore
from tabfit.models.training_record import Y_TRUE_COLUMN, TrainingRecord
from tabfit.pipeline.analysis import analyze_models
from tabfit.prepare.cleaning import CleaningSummary
from tabfit.prepare.feature_matrices import FeatureMatrices
from tabfit.prepare.sampling import select_sample_indices
from tabfit.prepare.splitting import SplitParams
from tabfit.prepare.times import compose_times, convert_to_days

MAX_PRINTED_WEIGHTS = 12


def evaluate_models(max_importance_rows: int) -> Metrics:
    """Score every model and baseline, and compute the data for the figures and the report.

    Permutation importance uses at most `max_importance_rows` test rows.
    """
    store = ModelStore.open(PATHS.models)
    schema = store.manifest.table_schema
    training = TrainingRecord.read(PATHS.training_record)
    split_params = load("split", SplitParams)
    cleaning = CleaningSummary.read(PATHS.cleaning_summary)
    test_rows = ParquetTable(PATHS.test_table)
    with np.load(PATHS.train_arrays) as arrays:
        train = DatasetSplit.from_arrays(arrays)
        validation_count = int(arrays["validation_count"])
    with np.load(PATHS.test_arrays) as arrays:
        test = DatasetSplit.from_arrays(arrays)
        x = FeatureMatrices(
            arrays["x"],
            store.preprocessor.transform_to_values(test_rows),
            store.preprocessor.layout,
        )

    results = predict_with_all_models(store, x)
    out_of_fold = read_parquet(PATHS.out_of_fold_predictions)
    scores_by_fold = compute_fold_scores(out_of_fold, list(results))
    fold_weights = compute_fold_weights(out_of_fold)
    scores = {
        name: test.score_model(results[name], scores_by_fold[name], fold_weights, training)
        for name in results
    }
    baselines = {"mean_baseline": np.full(len(x), np.average(train.y, weights=train.sample_weight))}
    time_plot = None
    if split_params.is_sequential:
        time_plot, train_times, test_times = _read_times(split_params, schema, train, test)
        baselines |= compute_naive_forecasts(
            train_times,
            train.y,
            train.sample_weight,
            test_times,
            time_plot.is_datetime,
            _read_series(schema, train, test),
        )
    scores |= {
        name: ModelScores(test=test.score_predictions(y_pred)) for name, y_pred in baselines.items()
    }

    counts = DatasetSummary(
        read_row_count=cleaning.rows_read,
        dropped_row_count=cleaning.rows_dropped,
        train_row_count=len(train.y) - validation_count,
        validation_row_count=validation_count,
        test_row_count=len(x),
        test_fingerprint=compute_fingerprint(test.row_keys, test.y),
        filtered_row_count=training.filtered_row_count or None,
        coverage_level=store.manifest.coverage_level,
    )
    metrics = Metrics(data=counts, scores=scores)
    metrics.write(PATHS.metrics)
    is_cross_validated = training.method == "cross-validation"
    CrossValidationScores(
        target=schema.target,
        row_fingerprints=[compute_fingerprint(train.row_keys, train.y), counts.test_fingerprint],
        folds=training.folds if is_cross_validated else [],
        mae={
            name: [fold.mae for fold in folds] if is_cross_validated else []
            for name, folds in scores_by_fold.items()
        },
    ).write(PATHS.cv_scores)
    _write_test_predictions(test, {name: result.y_pred for name, result in results.items()})

    analysis = analyze_models(store, results, test, x, test_rows, max_importance_rows)
    analysis.time_series = time_plot
    analysis.write(PATHS.analysis)
    weight_table = pd.DataFrame(analysis.linear_weights, columns=["model", "term", "weight"])
    write_csv(PATHS.linear_weights, weight_table)

    print(*metrics.collect_warnings(), format_text_table(metrics.to_table()), sep="\n")
    if 0 < len(weight_table) <= MAX_PRINTED_WEIGHTS:
        print(format_text_table([list(weight_table), *analysis.linear_weights]))
    if not store.manifest.intervals[store.best_model_name]:
        print(f"Note: {format_no_interval_warning(store.manifest.coverage_level)}")
    return metrics


def _write_test_predictions(test: DatasetSplit, predictions: dict[str, np.ndarray]) -> None:
    columns = {ROW_ID: test.row_ids, Y_TRUE_COLUMN: test.y, **predictions}
    if test.sample_weight is not None:
        columns[SAMPLE_WEIGHT] = test.sample_weight
    write_parquet(PATHS.test_predictions, pd.DataFrame(columns))


def _read_series(schema: Schema, train: DatasetSplit, test: DatasetSplit) -> np.ndarray | None:
    """Return a key of the series of each training row and then each test row, in a panel."""
    if not schema.series:
        return None
    row_ids = np.concatenate([train.row_ids, test.row_ids])
    return hash_rows(read_rows(PATHS.clean_table, row_ids, schema.series)[schema.series])


def _read_times(
    params: SplitParams, schema: Schema, train: DatasetSplit, test: DatasetSplit
) -> tuple[TimeSeriesPlotData, np.ndarray, np.ndarray]:
    """Return the data for the time plot, the times of the training rows and of the test rows.

    Dates become days since 1970. Without `split.column`, the row number is the time.
    """
    row_ids = np.concatenate([train.row_ids, test.row_ids])
    name = "data row"
    times = pd.Series(row_ids)
    if params.column:
        column_names = [column.name for column in schema.columns]
        names = [find_column(name, column_names, "split.column") for name in params.columns]
        rows = read_rows(PATHS.clean_table, row_ids, list(dict.fromkeys(names)))
        times = compose_times([rows[name] for name in names])
        name = ", ".join(names)
    is_datetime = times.dtype.kind == "M"
    train_times, test_times = np.split(convert_to_days(times), [len(train.y)])

    time_order = np.argsort(train_times, kind="stable")
    plotted_indices = time_order[select_sample_indices(len(train_times), MAX_PLOTTED_ROWS)]
    time_plot = TimeSeriesPlotData(
        column=name,
        is_datetime=is_datetime,
        training_times=train_times[plotted_indices].tolist(),
        training_targets=train.y[plotted_indices].tolist(),
        test_times=test_times[select_sample_indices(len(test_times), MAX_PLOTTED_ROWS)].tolist(),
    )
    return time_plot, train_times, test_times
