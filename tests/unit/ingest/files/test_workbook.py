"""Sheet selection, cell types, merged cells and formulas in Excel workbooks."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.exports import build_workbook
from tests.support.inference import CASES_DIRECTORY, infer_study, read_rows

pytestmark = pytest.mark.usefixtures("study")


def test_two_matching_sheets_require_the_sheet_param():
    path = Path("table.xlsx")
    with pd.ExcelWriter(path) as writer:
        for year in (1, 2):
            table = pd.DataFrame({"x": [year], "y": [5]})
            table.to_excel(writer, sheet_name=f"Year {year}", index=False)
    with pytest.raises(TabfitError, match=r"data\.sheet"):
        read_rows(path)
    assert read_rows(path, sheet="year 2")["x"].tolist() == [2]


def test_cell_types_are_preserved_and_merged_ranges_are_filled():
    path = CASES_DIRECTORY / "numeric_cells_beside_text_commas.xlsx"
    rows = infer_study(path, target="count").rows
    assert rows.loc[1, ["dose", "density"]].tolist() == [0.5, 1.111]
    sites = infer_study(CASES_DIRECTORY / "merged_cells.xlsx", target="yield").rows["site"]
    assert sites.value_counts().tolist() == [20] * 6


def test_hidden_value_in_a_merged_range_is_ignored():
    workbook = openpyxl.load_workbook(CASES_DIRECTORY / "merged_cells.xlsx")
    sheet = workbook.active
    merged_range = min(sheet.merged_cells.ranges, key=lambda cell_range: cell_range.min_row)
    sheet.unmerge_cells(merged_range.coord)
    sheet.cell(merged_range.max_row, merged_range.min_col, "left over")
    sheet.merged_cells.add(merged_range.coord)
    path = Path("hidden.xlsx")
    workbook.save(path)
    assert infer_study(path, target="yield").rows["site"].value_counts().tolist() == [20] * 6


def test_formula_without_a_cached_value_raises_an_error():
    content = build_workbook(transform_row=lambda row: [*row[:4], "=C2*2"])
    with pytest.raises(TabfitError, match=r"formula in cell E2 .* no stored value"):
        read_rows(content)
