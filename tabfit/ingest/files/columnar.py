"""Readers for tables with typed columns: Parquet, Feather and DataFrames."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tabfit.core.errors import TabfitError
from tabfit.ingest.limits import CELLS_PER_CHUNK, check_shape_limits
from tabfit.ingest.raw_table import RawTable, build_array, check_unique_names, is_nested_type

# Called with the maximum number of rows in a batch.
BatchReader = Callable[[int], Iterable[pa.RecordBatch | pa.Table]]

PARQUET_BUFFER_SIZE = 2**20
PANDAS_INDEX_PREFIX = "__index_level_"  # pandas stores an unnamed index as such a column


def open_dataframe(frame: pd.DataFrame) -> RawTable:
    """Open a DataFrame. The levels of a MultiIndex column name are joined with spaces."""
    check_shape_limits(*frame.shape)
    columns = []
    for _, values in frame.items():
        if values.dtype == object:
            columns.append(build_array(values.where(values.notna(), None).tolist()))
        else:
            columns.append(pa.array(values))
    names = [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns
    ]
    table = pa.table(columns, names)
    return _build_raw_table(table.schema, len(table), partial(_iter_slices, table))


def open_parquet(file: Path | IO[bytes]) -> RawTable:
    parquet = pq.ParquetFile(file, buffer_size=PARQUET_BUFFER_SIZE, pre_buffer=False)
    return _build_raw_table(parquet.schema_arrow, parquet.metadata.num_rows, parquet.iter_batches)


def open_parquet_directory(directory: Path) -> RawTable:
    """Open a directory of Parquet files, with optional Hive partitioning, as one table."""
    import pyarrow.dataset  # slow to import, and rarely needed

    dataset = pyarrow.dataset.dataset(directory, partitioning="hive")
    names = dataset.schema.names

    def iter_batches(batch_size: int) -> Iterator[pa.Table]:
        for fragment in dataset.get_fragments():
            # A directory name such as year=2020 contains the value of a column.
            partition_keys = pyarrow.dataset.get_partition_keys(fragment.partition_expression)
            file = pq.ParquetFile(fragment.path, buffer_size=PARQUET_BUFFER_SIZE, pre_buffer=False)
            if set(file.schema_arrow.names) | set(partition_keys) != set(names):
                raise TabfitError(
                    f"{Path(fragment.path).name} has different columns from the first file"
                )
            for batch in file.iter_batches(batch_size):
                columns = [
                    pa.repeat(partition_keys[name], len(batch))
                    if name in partition_keys
                    else batch[name]
                    for name in names
                ]
                yield pa.table(columns, names)

    return _build_raw_table(dataset.schema, dataset.count_rows(), iter_batches)


def open_feather(source: Path | IO[bytes]) -> RawTable:
    """Open a Feather (Arrow IPC) file."""
    import pyarrow.dataset

    file = pa.OSFile(str(source)) if isinstance(source, Path) else source
    row_count = pyarrow.dataset.IpcFileFormat().make_fragment(file).count_rows()
    reader = pa.ipc.open_file(file)

    def iter_batches(batch_size: int) -> Iterator[pa.RecordBatch]:
        for index in range(reader.num_record_batches):
            yield from _iter_slices(reader.get_batch(index), batch_size)

    return _build_raw_table(reader.schema, row_count, iter_batches)


def _build_raw_table(schema: pa.Schema, row_count: int, read_batches: BatchReader) -> RawTable:
    """Wrap typed batches. Drop an unnamed pandas index, and name unnamed columns by position."""
    column_indices = [
        index for index, name in enumerate(schema.names) if not name.startswith(PANDAS_INDEX_PREFIX)
    ]
    check_shape_limits(row_count, len(column_indices))
    stored_names = [" ".join(schema.names[index].split()) for index in column_indices]
    names = [name or f"c{number}" for number, name in enumerate(stored_names, 1)]
    check_unique_names(names)
    types = {name: schema.types[index] for name, index in zip(names, column_indices, strict=True)}

    def iter_chunks() -> Iterator[pa.Table]:
        for batch in read_batches(CELLS_PER_CHUNK // max(len(names), 1)):
            yield pa.table([batch.column(index) for index in column_indices], names)

    return RawTable(
        names,
        iter_chunks,
        unnamed_columns=[
            name for name, stored in zip(names, stored_names, strict=True) if not stored
        ],
        categorical_columns=[name for name in names if pa.types.is_dictionary(types[name])],
        nested_columns=[name for name in names if is_nested_type(types[name])],
    )


def _iter_slices(
    table: pa.Table | pa.RecordBatch, batch_size: int
) -> Iterator[pa.Table | pa.RecordBatch]:
    return (table.slice(start, batch_size) for start in range(0, len(table), batch_size))
