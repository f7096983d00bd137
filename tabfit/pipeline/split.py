"""The split stage."""

from contextlib import ExitStack

import numpy as np
import pandas as pd

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.hashing import hash_rows
from tabfit.core.params import load
from tabfit.core.parquet import ParquetTable, parquet_writer, read_chunks, read_parquet, read_tables
from tabfit.core.paths import PATHS
from tabfit.core.schema import (
    ROW_HASH,
    ROW_ID,
    ROW_IDENTITY,
    SPLIT_KEY,
    Schema,
    SplitVersion,
    find_column,
    normalize_name,
)
from tabfit.prepare.keys import compute_identity_keys, make_keys_unique
from tabfit.prepare.near_duplicates import find_near_duplicates
from tabfit.prepare.splitting import (
    SPLIT_NAMES,
    TEST,
    TEST_SALT,
    TRAIN,
    VALIDATION,
    VALIDATION_SALT,
    SplitParams,
    Splitter,
    sample_splits,
)
from tabfit.prepare.times import compose_times


def split_rows() -> dict[str, int]:
    """Assign each row to the train, validation or test set, and return the size of each."""
    params = load("split", SplitParams)
    schema = Schema.read(PATHS.schema)
    splitter = Splitter.from_schema(params, schema)
    split_column = _read_split_column(params, schema) if params.column else pd.Series()
    keys = _compute_split_keys(splitter, split_column, schema)
    if params.near_duplicates and params.method == "hash":
        keys = _merge_near_duplicate_keys(keys, schema)

    if params.method == "sample":
        assignments = sample_splits(len(keys), params)
    elif params.method == "column":
        split_indices = {name: index for index, name in enumerate(SPLIT_NAMES)}
        assignments = split_column.map(split_indices).to_numpy(np.int8, copy=True)
        if splitter.stable_assignment and _separates_duplicates(assignments, params, schema):
            keys = make_keys_unique(keys)  # the folds then treat duplicates as independent too
    else:
        assignments = np.full(len(keys), TRAIN, np.int8)
        assignments[splitter.compute_holdout_mask(keys, params.test_size, TEST_SALT)] = TEST
    if params.method != "sample" and TRAIN in assignments and VALIDATION not in assignments:
        indices = np.flatnonzero(assignments == TRAIN)
        is_validation = splitter.compute_holdout_mask(
            keys[indices], params.validation_size, VALIDATION_SALT
        )
        assignments[indices[is_validation]] = VALIDATION

    counts = np.bincount(assignments, minlength=len(SPLIT_NAMES)).tolist()
    summary = ", ".join(
        f"{count:,} {name}" for name, count in zip(SPLIT_NAMES, counts, strict=True)
    )
    if counts[TRAIN] < 2 or not counts[TEST]:
        raise TabfitError(
            f"too few rows or groups: split.method {params.method} gives {summary}, "
            "and a study needs 2 rows to train and 1 to test"
        )
    _write_splits(assignments, keys, schema.target)
    print(f"Rows by {params.method}: {summary}")
    return dict(zip(SPLIT_NAMES, counts, strict=True))


def _read_split_column(params: SplitParams, schema: Schema) -> pd.Series:
    """Read and validate the column that `split.column` names."""
    column_names = [column.name for column in schema.columns]
    names = [find_column(name, column_names, "split.column") for name in params.columns]
    rows = read_parquet(PATHS.clean_table, columns=[ROW_ID, *dict.fromkeys(names)])
    values = compose_times([rows[name] for name in names])
    label = format_names(names)
    if params.method == "time" and values.dtype.kind not in "fM":
        raise TabfitError(f"split.column {label} must contain dates or numbers for method time")
    is_invalid = values.isna() & (params.method != "group")  # rows without a group form one group
    if params.method == "column":
        values = values.astype(str).str.lower()
        is_invalid = ~values.isin(SPLIT_NAMES)
    if is_invalid.any():
        row_id = rows[ROW_ID][is_invalid].iloc[0]
        value = values[is_invalid].iloc[0]
        absence = "missing" if len(names) == 1 else "missing or not a date"
        problem = absence if pd.isna(value) else f"{str(value)!r}, not train, validation or test"
        raise TabfitError(f"split.column {label}, data row {row_id}: the value is {problem}")
    return values


def _compute_split_keys(splitter: Splitter, split_column: pd.Series, schema: Schema) -> np.ndarray:
    """Return a uint64 key for each row. Rows with the same key stay in the same set and fold."""
    method = splitter.params.method
    if method == "group":
        return hash_rows(split_column.to_frame())
    if method == "time":
        return np.unique(split_column, return_inverse=True)[1].astype(np.uint64)
    if method == "ordered":
        return np.arange(len(ParquetTable(PATHS.clean_table)), dtype=np.uint64)
    if splitter.stable_assignment:
        rows = ParquetTable(PATHS.clean_table)
        keys: np.ndarray = rows[ROW_IDENTITY].to_numpy()
        if schema.id and schema.split_version is SplitVersion.ROW_IDENTITY:
            return compute_identity_keys(keys, rows[ROW_HASH].to_numpy(), rows[schema.id])
        return keys
    # Ignored columns are hashed too, so that ignoring one moves no row.
    chunks = read_chunks(PATHS.clean_table)
    return np.concatenate([hash_rows(rows.drop(columns=ROW_ID)) for rows in chunks])


def _merge_near_duplicate_keys(keys: np.ndarray, schema: Schema) -> np.ndarray:
    """Give near-duplicate rows the key of the first of them. Equal keys stay equal."""
    codes, unique_keys = pd.factorize(keys)
    rows = ParquetTable(PATHS.clean_table).take(np.unique(codes, return_index=True)[1])
    names = schema.identity or [column.name for column in schema.features]
    return unique_keys[find_near_duplicates(rows, names, schema.target)][codes]


def _separates_duplicates(assignments: np.ndarray, params: SplitParams, schema: Schema) -> bool:
    """Return whether the user's split puts equal rows both inside and outside the test set."""
    columns = [
        name
        for name in schema.identity
        if normalize_name(name) != normalize_name(params.columns[0])
    ]
    if not columns:
        return False
    row_hashes = np.concatenate(list(map(hash_rows, read_chunks(PATHS.clean_table, columns))))
    return bool(np.isin(row_hashes[assignments == TEST], row_hashes[assignments != TEST]).any())


def _write_splits(assignments: np.ndarray, keys: np.ndarray, target: str) -> None:
    names = dict.fromkeys([ROW_ID, target, *ParquetTable(PATHS.encoded_table)])
    columns = [name for name in names if name not in (ROW_HASH, ROW_IDENTITY)]
    paths = {TRAIN: PATHS.train_table, VALIDATION: PATHS.validation_table, TEST: PATHS.test_table}
    with ExitStack() as stack:
        writers = {
            split: stack.enter_context(parquet_writer(path)) for split, path in paths.items()
        }
        offset = 0
        for rows in read_tables(PATHS.encoded_table, columns):
            chunk_slice = slice(offset, offset + len(rows))
            rows = rows.append_column(SPLIT_KEY, [keys[chunk_slice]])
            for split, append in writers.items():
                append(rows.take(np.flatnonzero(assignments[chunk_slice] == split)))
            offset += len(rows)
