"""Parquet input and output, by chunk or by column to bound memory use."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tabfit.core.large_files import write_with_hashing
from tabfit.core.schema import ROW_ID

if TYPE_CHECKING:  # the clean stage does not import pandas
    import pandas as pd

MAX_CACHED_VALUE_COUNT = 10_000_000  # in the LRU column cache of a ParquetTable


@contextmanager
def parquet_writer(path: str | Path) -> Iterator[Callable[[pd.DataFrame | pa.Table], None]]:
    """Yield a function that appends rows to the file. It must be called at least once.

    A background thread writes each chunk while the caller prepares the next.
    """
    with (
        write_with_hashing(path) as (temp_path, hash_appended_bytes),
        ExitStack() as stack,
        ThreadPoolExecutor(1) as executor,
    ):
        writer: pq.ParquetWriter | None = None
        pending_write: Future[None] = executor.submit(lambda: None)

        def append_rows(rows: pd.DataFrame | pa.Table) -> None:
            nonlocal writer, pending_write
            table = rows if isinstance(rows, pa.Table) else _convert_to_arrow(rows)
            writer = writer or stack.enter_context(_open_writer(temp_path, table.schema))
            pending_write.result()
            hash_appended_bytes()
            pending_write = executor.submit(writer.write_table, table)

        yield append_rows
        pending_write.result()


def _convert_to_arrow(rows: pd.DataFrame) -> pa.Table:
    """Convert `rows`, skipping Arrow's NaN scan where possible: it is slower than the write."""
    columns = [
        pa.array(values, from_pandas=values.dtype != float or np.isnan(values.to_numpy()).any())
        for _, values in rows.items()
    ]
    return pa.table(columns, list(map(str, rows.columns)))


def _open_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Open a writer that dictionary-encodes only strings: for numbers it is a net slowdown."""
    has_row_ids = pa.field(ROW_ID, pa.int64()) in schema
    return pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[field.name for field in schema if not pa.types.is_primitive(field.type)],
        column_encoding={ROW_ID: "DELTA_BINARY_PACKED"} if has_row_ids else None,
        compression=None,
        write_statistics=False,
        write_batch_size=2**15,
    )


def write_parquet(path: str | Path, rows: pd.DataFrame) -> None:
    """Write `rows` to a Parquet file atomically."""
    with parquet_writer(path) as append_rows:
        append_rows(rows)


def read_tables(path: str | Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """Yield each row group of a Parquet file as an Arrow table."""
    file = pq.ParquetFile(path, pre_buffer=False)
    return (file.read_row_group(index, columns) for index in range(file.num_row_groups))


def read_chunks(path: str | Path, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
    """Yield each row group of a Parquet file as a DataFrame."""
    return (table.to_pandas() for table in read_tables(path, columns))


def read_parquet(*paths: str | Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Concatenate the files into one DataFrame. Reading by column halves the peak memory."""
    table = ParquetTable(*paths)
    rows = table[list(columns or table)]
    pa.default_memory_pool().release_unused()
    return rows


def read_rows(path: str | Path, row_ids: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """Read the rows whose `ROW_ID` is in `row_ids`, in the order of `row_ids`."""
    table = ParquetTable(path)
    stored_ids = table[ROW_ID].to_numpy()
    order = np.argsort(stored_ids, kind="stable")
    return table.take(order[stored_ids.searchsorted(row_ids, sorter=order)], columns)


class ParquetTable:
    """A lazy, DataFrame-like view of concatenated Parquet files that reads columns on demand."""

    def __init__(self, *paths: str | Path) -> None:
        self._files = [pq.ParquetFile(path, pre_buffer=False) for path in paths]
        self._column_names = dict.fromkeys(self._files[0].schema_arrow.names)
        self._row_count = sum(file.metadata.num_rows for file in self._files)
        cache_size = MAX_CACHED_VALUE_COUNT // max(self._row_count, 1)
        self._read_column = lru_cache(cache_size)(_make_column_reader(self._files))

    def __getitem__(self, names: str | list[str]) -> Any:
        import pandas as pd

        if isinstance(names, str):
            return self._read_column(names)
        return pd.DataFrame({name: self._read_column(name) for name in names}, copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self._column_names

    def __iter__(self) -> Iterator[str]:
        return iter(self._column_names)

    def __len__(self) -> int:
        return self._row_count

    def take(self, indices: np.ndarray, columns: list[str] | None = None) -> pd.DataFrame:
        """Return the rows at `indices`, in that order, reading only the row groups needed."""
        unique_indices, inverse = np.unique(indices, return_inverse=True)
        tables = [self._files[0].read_row_groups([], columns)]  # empty; provides the schema
        start = 0
        for file in self._files:
            for group_index in range(file.num_row_groups):
                end = start + file.metadata.row_group(group_index).num_rows
                indices_in_group = unique_indices[slice(*unique_indices.searchsorted([start, end]))]
                if len(indices_in_group):
                    offsets = indices_in_group - start
                    tables.append(file.read_row_group(group_index, columns).take(offsets))
                start = end
        return pa.concat_tables(tables).to_pandas().iloc[inverse].reset_index(drop=True)


def _make_column_reader(files: list[pq.ParquetFile]) -> Callable[[str], pd.Series]:
    """Return a thread-safe function that reads one column from all `files`."""
    lock = threading.Lock()

    def read_column(name: str) -> pd.Series:
        with lock:
            tables = [file.read([name]) for file in files]
        return pa.concat_tables(tables)[name].to_pandas()

    return read_column


type TableLike = pd.DataFrame | ParquetTable
