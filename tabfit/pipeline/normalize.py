"""The normalize stage."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabfit.core.errors import TabfitError
from tabfit.core.files import write_arrays
from tabfit.core.params import load
from tabfit.core.parquet import ParquetTable, read_rows, write_parquet
from tabfit.core.paths import PATHS
from tabfit.core.schema import ROW_ID, SAMPLE_WEIGHT, SPLIT_KEY, Schema, normalize_name
from tabfit.core.spreadsheet import write_csv
from tabfit.prepare.cleaning import CleanParams
from tabfit.prepare.features import FeatureSet, load_training_filter
from tabfit.prepare.leaks import LEAK_SAMPLE_SIZE, check_leaks
from tabfit.prepare.preprocessing import Preprocessor
from tabfit.prepare.sampling import select_sample_indices
from tabfit.prepare.splitting import SplitParams
from tabfit.prepare.statistics import compute_mean_and_std, compute_quantiles

CROSS_FITTED_PREFIX = "cross_fitted_"  # in data/train.npz, followed by a column index of the values
STATISTIC_NAMES = ("mean", "std", "min", "25%", "50%", "75%", "max")


def normalize_features(max_sample_rows: int, max_sample_cells: int) -> pd.DataFrame:
    """Fit the preprocessor on the training rows, write the arrays, and return the statistics.

    The training rows are the train set followed by the validation set, as in data/train.npz.
    `max_sample_rows` and `max_sample_cells` limit the size of data/sample.parquet.
    """
    clean_params = load("clean", CleanParams)
    excluded_name = normalize_name(load("split", SplitParams).excluded_column or "")
    schema = Schema.read(PATHS.schema)
    features = [
        column
        for column in FeatureSet.read(PATHS.features).columns
        if normalize_name(column.name) != excluded_name
    ]
    rows = ParquetTable(PATHS.train_table, PATHS.validation_table)
    filter_rows = load_training_filter(schema, lambda: read_rows(PATHS.clean_table, rows[ROW_ID]))
    kept_indices = filter_rows(np.arange(len(rows), dtype=np.int32))
    filtered_count = len(rows) - len(kept_indices)
    fit_indices = kept_indices if filtered_count else slice(None)  # a slice copies no column
    if filtered_count:
        print(f"keep_for_training drops {filtered_count:,} of {len(rows):,} training rows")

    sample_size = min(max_sample_rows, max_sample_cells // len(list(rows)))
    sample_indices = kept_indices[select_sample_indices(len(kept_indices), sample_size)]
    write_parquet(PATHS.training_sample, rows.take(sample_indices))
    leakage_sample = rows.take(select_sample_indices(len(rows), LEAK_SAMPLE_SIZE))
    numeric_names = [column.name for column in features if column.role == "number"]
    check_leaks(leakage_sample[numeric_names], leakage_sample[schema.target], schema.allow_leakage)

    preprocessor = Preprocessor(mask_outliers=clean_params.wild == "gap")
    cross_fitted = preprocessor.fit_encoders(rows, features, schema.target, fit_indices)
    input_names = preprocessor.input_names
    summaries: dict[int, dict[str, object]] = {}

    def summarize_input(index: int, values: np.ndarray) -> None:
        summaries[index] = _describe_values(input_names[index], values)

    z_scores = preprocessor.fit_standardize_inputs(
        rows, fit_indices, cross_fitted, on_input=summarize_input
    )
    if not any(preprocessor.stds):
        raise TabfitError("no feature varies among the training rows, so there is nothing to learn")
    preprocessor.write(PATHS.preprocessor)

    extra_arrays: dict[str, Any] = {"validation_count": len(ParquetTable(PATHS.validation_table))}
    for index, name in enumerate(preprocessor.layout.value_names):
        if name in cross_fitted:
            extra_arrays[f"{CROSS_FITTED_PREFIX}{index}"] = cross_fitted[name]
    _write_split_arrays(PATHS.train_arrays, z_scores, rows, schema.target, extra_arrays)
    del z_scores  # frees the memory before the test rows are transformed
    test_rows = ParquetTable(PATHS.test_table)
    test_z_scores = preprocessor.transform_to_z_scores(test_rows)
    _write_split_arrays(PATHS.test_arrays, test_z_scores, test_rows, schema.target, {})

    target_summary = _describe_values(schema.target, rows[schema.target].to_numpy()[fit_indices])
    statistics = pd.DataFrame([*(summaries[index] for index in sorted(summaries)), target_summary])
    write_csv(PATHS.training_statistics, statistics)
    print(statistics.to_string(index=False, max_rows=30, float_format="{:.7g}".format))
    return statistics


def _describe_values(name: str, values: np.ndarray) -> dict[str, object]:
    quartiles = compute_quantiles(values, [0.25, 0.5, 0.75])
    statistics = [*compute_mean_and_std(values), values.min(), *quartiles, values.max()]
    summary = dict(zip(STATISTIC_NAMES, statistics, strict=True))
    return {"column": name, "count": len(values), **summary}


def _write_split_arrays(
    path: Path, z_scores: np.ndarray, rows: ParquetTable, target: str, extra_arrays: dict[str, Any]
) -> None:
    columns = {"y": target, "row": ROW_ID, "key": SPLIT_KEY, "weight": SAMPLE_WEIGHT}
    arrays = {name: rows[column] for name, column in columns.items() if column in rows}
    # "x" comes first, since train memory-maps the first array.
    write_arrays(path, {"x": z_scores, **arrays, **extra_arrays})
