"""The download stage."""

from pathlib import Path

import pandas as pd

from tabfit.core import stage
from tabfit.core.params import load
from tabfit.core.parquet import parquet_writer
from tabfit.core.paths import PATHS
from tabfit.core.schema import ROW_ID, Schema
from tabfit.ingest.fetch import fetch_file, redact_url
from tabfit.ingest.files.columnar import open_dataframe
from tabfit.ingest.generate import generate_table
from tabfit.ingest.params import DataParams
from tabfit.ingest.raw_table import RawTable
from tabfit.ingest.roles import assign_roles
from tabfit.ingest.source_table import SourceTable
from tabfit.ingest.sources import open_raw_table, prefix_errors


def download_table() -> Schema:
    """Read, download or generate the source table, and write it as typed Parquet."""
    params = load("data", DataParams)
    source_name = redact_url(params.url) if params.url else params.path
    stage.watch(Path(params.path))

    with prefix_errors(source_name):
        table, schema = assign_roles(_open_source(params), params)
        row_count = write_typed_table(table, PATHS.raw_table)
    schema.write(PATHS.schema)

    origin = "data.generate" if params.generate else source_name
    print(f"{row_count:,} rows and {len(schema.columns)} columns from {origin}")
    for message in table.describe_dropped_rows():
        print(message)
    return schema


def write_typed_table(table: SourceTable, path: Path) -> int:
    """Write the parsed rows of `table` with their row numbers, and return the row count."""
    row_count = 0
    with parquet_writer(path) as append:
        for _, rows in table.iter_chunks():
            append(pd.concat([rows, rows.index.to_series(name=ROW_ID)], axis=1))
            row_count += len(rows)
    return row_count


def _open_source(params: DataParams) -> RawTable:
    if params.generate:
        return open_dataframe(generate_table(params.generate, params.target))
    path = fetch_file(params.url, params.sha256) if params.url else Path(params.path)
    return open_raw_table(path, params, params.target)
