"""Write a synthetic CSV or Parquet table whose last column is the target `y`.

The arguments are FILE ROW_COUNT COLUMN_COUNT CATEGORY_COUNT MISSING_PERCENT. If CATEGORY_COUNT is
not 0, the first column is categorical.
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

VALUES_PER_CHUNK = 10_000_000


def generate_chunk(
    rng: np.random.Generator,
    row_count: int,
    column_count: int,
    category_count: int,
    missing_percent: int,
) -> pa.Table:
    """Sample `row_count` rows of normal features and a noisy nonlinear target."""
    x = rng.normal(size=(column_count - 1, row_count)).round(4)
    columns = {f"x{index}": values for index, values in enumerate(x)}
    y = np.sin(x[1]) + x[2] * x[3] + x[4:8].sum(axis=0) + rng.normal(0, 0.1, row_count)
    if category_count:
        category_codes = rng.integers(category_count, size=row_count)
        columns["x0"] = np.char.add("shop ", category_codes.astype(str))
        y += np.cos(category_codes)
    columns["y"] = y.round(4)
    missing_masks = (
        rng.random((column_count, row_count)) < missing_percent / 100
        if missing_percent
        else [None] * column_count
    )
    return pa.table(
        {
            name: pa.array(values, mask=missing_mask)
            for (name, values), missing_mask in zip(columns.items(), missing_masks, strict=True)
        }
    )


def main(
    path: str, row_count: int, column_count: int, category_count: int, missing_percent: int
) -> None:
    rng = np.random.default_rng(0)
    rows_per_chunk = VALUES_PER_CHUNK // column_count
    schema = generate_chunk(rng, 1, column_count, category_count, missing_percent).schema
    writer_class = pyarrow.csv.CSVWriter if path.endswith(".csv") else pyarrow.parquet.ParquetWriter
    with writer_class(path, schema) as writer:
        for start in range(0, row_count, rows_per_chunk):
            chunk_row_count = min(rows_per_chunk, row_count - start)
            writer.write_table(
                generate_chunk(rng, chunk_row_count, column_count, category_count, missing_percent)
            )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
