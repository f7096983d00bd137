"""Writing Parquet files in chunks, and reading rows by ID."""

import numpy as np
import pandas as pd

from tabfit.core.parquet import parquet_writer, read_rows, write_parquet
from tabfit.core.schema import ROW_ID


def test_chunks_are_written_in_order_and_rows_are_read_by_id_across_chunks(tmp_path):
    path = tmp_path / "rows.parquet"
    table = pd.DataFrame({ROW_ID: np.arange(1, 1001), "tag": [f"r{i}" for i in range(1000)]})
    with parquet_writer(path) as append_chunk:
        for start in range(0, 1000, 30):
            append_chunk(table[start : start + 30])
    assert pd.read_parquet(path).equals(table)
    assert read_rows(path, [901, 45, 44]).tag.tolist() == ["r900", "r44", "r43"]
    assert list(read_rows(path, [])) == [ROW_ID, "tag"]

    write_parquet(path, table.sample(frac=1, random_state=0))
    assert read_rows(path, [901, 45]).tag.tolist() == ["r900", "r44"]
