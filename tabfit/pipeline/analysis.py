"""Collects data/analysis.json for the evaluate stage."""

import pandas as pd

from tabfit.core.parquet import ParquetTable, read_parquet, read_rows
from tabfit.core.paths import PATHS
from tabfit.evaluation.analysis import Analysis, Predictions
from tabfit.evaluation.error_analysis import (
    compute_category_errors,
    compute_quintile_scores,
    find_largest_errors,
    format_error_rows,
)
from tabfit.evaluation.importance import compute_permutation_importance
from tabfit.evaluation.model_scoring import DatasetSplit, ModelPredictions
from tabfit.evaluation.partial_dependence import compute_partial_dependence
from tabfit.evaluation.plot_data import (
    MAX_PLOTTED_ROWS,
    compute_single_feature_fit,
    sample_numeric_columns,
)
from tabfit.evaluation.weights import compute_linear_weights
from tabfit.models.store import ModelStore
from tabfit.prepare.encoding import decode_rows
from tabfit.prepare.feature_matrices import FeatureMatrices
from tabfit.prepare.sampling import select_sample_indices


def analyze_models(
    store: ModelStore,
    results: dict[str, ModelPredictions],
    test: DatasetSplit,
    x: FeatureMatrices,
    test_rows: ParquetTable,
    max_importance_rows: int,
) -> Analysis:
    """Collect each model's predictions, history and weights, and the best model's diagnostics.

    `test_rows` are the encoded test rows, and `x` their feature matrices.
    """
    schema = store.manifest.table_schema
    best = results[store.best_model_name]
    errors = best.y_pred - test.y
    features = store.preprocessor.select_fitted_columns(store.manifest.features.columns)
    categorical_features = [column for column in features if column.role not in ("number", "date")]
    sample = read_parquet(PATHS.training_sample)
    decoded_sample = decode_rows(sample, features)

    indices = select_sample_indices(len(x), max_importance_rows)
    sample_weight = None if test.sample_weight is None else test.sample_weight[indices]
    importances = compute_permutation_importance(
        best.model, x[indices], test.y[indices], best.y_pred[indices], sample_weight
    )
    sample_indices = select_sample_indices(len(sample), MAX_PLOTTED_ROWS)
    partial_dependence = compute_partial_dependence(
        best.model,
        store.preprocessor.transform(sample.iloc[sample_indices]),
        decoded_sample.iloc[sample_indices],
        [feature.column for feature in importances if feature.mean > 0],
    )

    plotted_indices = select_sample_indices(len(x), MAX_PLOTTED_ROWS)
    history_paths = {name: PATHS.models / f"{name}.history.csv" for name in results}
    worst_indices = find_largest_errors(errors)
    worst_rows = read_rows(PATHS.clean_table, test.row_ids[worst_indices])
    return Analysis(
        target=schema.target,
        columns=list({column.name: column for column in [*schema.columns, *features]}.values()),
        y_true=test.y[plotted_indices].tolist(),
        predictions={
            name: Predictions.from_arrays(result.y_pred, result.bounds, plotted_indices)
            for name, result in results.items()
        },
        learning_curves={
            name: sample_numeric_columns(pd.read_csv(path).dropna(axis=1))
            for name, path in history_paths.items()
            if path.exists()
        },
        importances=importances,
        partial_dependence=partial_dependence,
        category_scores=compute_category_errors(
            decode_rows(test_rows, categorical_features), errors, test.sample_weight
        ),
        quintile_scores=compute_quintile_scores(
            test.y, best.y_pred, test.sample_weight, best.bounds
        ),
        worst_rows=format_error_rows(worst_rows, schema.target, errors[worst_indices]),
        linear_weights=[
            (name, *term)
            for name, result in results.items()
            for term in compute_linear_weights(result.model, store.preprocessor)
        ],
        training_sample=sample_numeric_columns(
            pd.concat([sample[schema.target], decoded_sample], axis=1)
        ),
        single_feature_fit=compute_single_feature_fit(store, sample, test_rows),
        time_series=None,
    )
