"""Parsing of durations and times of day."""

import datetime

import openpyxl
import pandas as pd
import pytest

from tests.support.exports import write_to_bytes
from tests.support.inference import read_rows

pytestmark = pytest.mark.usefixtures("study")


def test_durations_and_times_are_equal_in_parquet_xlsx_and_csv():
    minutes = [90, 45, 2000]
    table = pd.DataFrame(
        {
            "took": [datetime.timedelta(minutes=count) for count in minutes],
            "at": [datetime.time(6, 30), datetime.time(23), datetime.time(0, 15)],
            "y": [1, 5, 2],
        }
    )
    workbook = openpyxl.Workbook()
    for row in [list(table), *table.astype(object).to_numpy().tolist()]:
        workbook.active.append(row)
    for content in (table.to_parquet(), write_to_bytes(workbook.save), table.to_csv(index=False)):
        rows = read_rows(content)
        assert rows["took"].tolist() == pytest.approx(minutes)
        assert rows["at"].tolist() == pytest.approx([6.5, 23, 0.25])
