"""The encode stage."""

from collections import Counter

import pandas as pd

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.large_files import link_or_copy
from tabfit.core.parquet import parquet_writer, read_chunks, read_tables
from tabfit.core.paths import PATHS
from tabfit.core.schema import ROW_ID, SAMPLE_WEIGHT, Column, Schema
from tabfit.prepare.encoding import encode_rows, get_encoded_names, map_value_labels
from tabfit.prepare.features import FeatureFunction, FeatureSet


def encode_features() -> FeatureSet:
    """Apply `add_features`, one-hot encode `data.labels`, and expand dates into features.

    These steps depend on a single row. Anything learned from other rows belongs to normalize.
    """
    schema = Schema.read(PATHS.schema)
    features = FeatureSet(columns=schema.features)
    feature_function = FeatureFunction.load(schema)
    if feature_function:
        first_chunk = next(rows for rows in read_chunks(PATHS.clean_table) if len(rows))
        features = feature_function.infer_feature_set(
            feature_function.select_source_columns(first_chunk), schema
        )
        print(f"add_features creates {format_names(features.derived_names) or 'no feature'}")
    _check_unique_names(features.columns, schema.target)

    if feature_function or any(map(_needs_encoding, schema.columns)):
        _write_encoded_table(schema, features.columns, feature_function)
    else:
        link_or_copy(PATHS.clean_table, PATHS.encoded_table)
    features.write(PATHS.features)
    for column in features.columns:
        if get_encoded_names(column) != [column.name]:
            print(f"{column.name} becomes {format_names(get_encoded_names(column))}")
    return features


def _check_unique_names(features: list[Column], target: str) -> None:
    name_counts = Counter(
        [*(name for column in features for name in get_encoded_names(column)), target]
    )
    if duplicates := [name for name, count in name_counts.items() if count > 1]:
        raise TabfitError(
            f"two columns would be called {duplicates[0]!r}; rename a label or a column"
        )


def _needs_encoding(column: Column) -> bool:
    return column.role not in ("target", "number", "category") or bool(column.value_labels)


def _write_encoded_table(
    schema: Schema, features: list[Column], feature_function: FeatureFunction | None
) -> None:
    with parquet_writer(PATHS.encoded_table) as append:
        for chunk in read_tables(PATHS.clean_table):
            # split_blocks avoids a copy, but pandas would warn when the user's code adds columns.
            rows = chunk.to_pandas(split_blocks=not feature_function)
            passthrough = rows[[ROW_ID, schema.target]]
            if schema.weight:
                passthrough = passthrough.assign(**{SAMPLE_WEIGHT: rows[schema.weight]})
            if feature_function:
                rows = feature_function.compute_features(
                    feature_function.select_source_columns(rows), features
                )
            for column in features:
                if column.value_labels:
                    _check_categories_declared(rows[column.name], column, passthrough[ROW_ID])
            append(passthrough.join(encode_rows(rows, features)))


def _check_categories_declared(values: pd.Series, column: Column, row_ids: pd.Series) -> None:
    is_undeclared = values.notna() & map_value_labels(values, column).isna()
    if is_undeclared.any():
        raise TabfitError(
            f"column {column.name!r}, data row {row_ids[is_undeclared].iloc[0]}: "
            f"{values[is_undeclared].iloc[0]!r} is not listed under data.labels"
        )
