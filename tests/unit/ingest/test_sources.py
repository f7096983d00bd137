"""Every file format and dialect parses to the same rows, or raises an error with the cause."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlwt

from tabfit.core.errors import TabfitError
from tabfit.core.hashing import hash_rows
from tabfit.core.schema import ROW_HASH
from tests.support.dialects import make_mixed_type_table, serialize_in_dialect
from tests.support.exports import (
    COLUMN_NAMES,
    CSV_TEXT,
    EXPORTERS,
    ROW_COUNT,
    TABLE,
    build_workbook,
    build_zip,
    write_to_bytes,
)
from tests.support.inference import infer_study, read_rows, write_table

pytestmark = pytest.mark.usefixtures("study")


def assert_equal_ignoring_case(actual, expected):
    actual = actual.rename(columns=str.lower)
    np.testing.assert_array_equal(hash_rows(actual), hash_rows(expected))
    actual["town"] = actual["town"].str.lower()
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, check_exact=True)


def write_xls(table, path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for row_index, row in enumerate([table.columns, *table.to_numpy()]):
        for column_index, value in enumerate(row):
            number_format = "DD/MM/YY" if isinstance(value, pd.Timestamp) else "General"
            style = xlwt.easyxf(num_format_str=number_format)
            sheet.write(row_index, column_index, None if pd.isna(value) else value, style)
    workbook.save(path)


@pytest.mark.parametrize("seed", range(80))
def test_csv_dialects_round_trip(seed):
    table = make_mixed_type_table(seed)
    assert_equal_ignoring_case(read_rows(serialize_in_dialect(table, seed)), table)


def test_binary_formats_round_trip():
    table = make_mixed_type_table(0)
    table.to_parquet("table.parquet")
    Path("partitions").mkdir()
    table[:5].to_parquet("partitions/0.parquet", index=False)
    table[5:].to_parquet("partitions/1.parquet", index=False)
    arrays = {
        name: np.array(values, str if name == "town" else None) for name, values in table.items()
    }
    np.savez("table.npz", **arrays)
    with pd.ExcelWriter("table.xlsx") as writer:
        pd.DataFrame({"Notes": ["read me"]}).to_excel(writer, sheet_name="About")
        table.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
    write_xls(table, "table.xls")
    for path in ("table.parquet", "partitions", "table.npz", "table.xlsx", "table.xls"):
        assert_equal_ignoring_case(read_rows(Path(path)), table)


@pytest.mark.parametrize("export_name", EXPORTERS)
def test_exports_parse_to_the_same_rows_without_flags(export_name):
    inferred = infer_study(EXPORTERS[export_name]())
    names = [*inferred.feature_names, inferred.schema.target]
    assert [name.split()[-1] for name in names] == COLUMN_NAMES
    rows = inferred.rows[names].set_axis(COLUMN_NAMES, axis=1).reset_index(drop=True)
    pd.testing.assert_frame_equal(rows, TABLE, check_dtype=False, rtol=1e-12)
    if names == COLUMN_NAMES:
        expected_hashes = read_rows(CSV_TEXT, identity=COLUMN_NAMES)[ROW_HASH]
        assert inferred.rows[ROW_HASH].tolist() == expected_hashes.tolist()


def test_format_detection_ignores_the_file_extension():
    assert len(infer_study(write_table(build_workbook(), "table.xls")).rows) == ROW_COUNT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("x,y\n", "no data rows"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 999, mtime=0)[:-12], "corrupt or truncated"),
        (write_to_bytes(TABLE.to_feather)[:200], "corrupt or truncated"),
        (build_zip({"a.csv": CSV_TEXT, "b.csv": CSV_TEXT}), "a zip must contain one table"),
        (bytes(range(256)) * 9, "neither text nor"),
    ],
    ids=["empty", "header only", "html", "truncated gzip", "truncated feather", "zip", "binary"],
)
def test_unreadable_file_raises_an_error_with_the_cause(content, message):
    with pytest.raises(TabfitError, match=message):
        read_rows(content)
