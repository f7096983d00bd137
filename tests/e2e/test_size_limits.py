"""`tabfit new` rejects an oversized table before it exhausts memory."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pytest

from tests.support.studies import StudyDirectory

MEMORY_LIMIT_KIB = 1_500_000


def write_too_many_rows(path):
    path.write_bytes(gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * 10**6) * 5000)


def write_too_long_line(path):
    path.write_bytes(gzip.compress(b"1" * 10**7) * 2000)


def write_too_many_columns(path):
    header = "y" + "".join(f",x{index}" for index in range(6000))
    path.write_text(header + "\n" + "1," * 6000 + "1\n")


def write_too_large_sheet(path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "y"
    workbook.active["XFD1048576"] = 1
    workbook.save(path)


def write_too_large_array_header(path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
    with zipfile.ZipFile(path, "w") as archive, archive.open("y.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)


@pytest.mark.parametrize(
    ("file_name", "write_file"),
    [
        ("rows.gz", write_too_many_rows),
        ("line.gz", write_too_long_line),
        ("columns.csv", write_too_many_columns),
        ("sheet.xlsx", write_too_large_sheet),
        ("header.npz", write_too_large_array_header),
    ],
)
def test_oversized_table_is_rejected_within_a_memory_limit(tmp_path, file_name, write_file):
    write_file(tmp_path / file_name)
    command = f"ulimit -d {MEMORY_LIMIT_KIB}; tabfit new study --data {file_name} --target y"
    assert "exceeds the limit of" in StudyDirectory(tmp_path).run("sh", "-c", command, status=1)
    assert not (tmp_path / "study").exists()
