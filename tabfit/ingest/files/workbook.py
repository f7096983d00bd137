"""Reader for spreadsheets. It selects the sheet with the table and preserves cell types."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.schema import normalize_name
from tabfit.ingest.errors import FixableDataError, SuggestedFix
from tabfit.ingest.files import ods, xlsx
from tabfit.ingest.files.header import SAMPLE_ROW_COUNT, detect_layout
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.raw_table import RawTable, format_cell

SheetRows = list[list[Any]]


def open_workbook(file: IO[bytes], options: ReadOptions, expected_names: Sequence[str]) -> RawTable:
    """Open `options.sheet`, or else the only sheet with the column `expected_names[0]`.

    Visible sheets take precedence. If no sheet has that column, open the one with the most rows.
    """
    is_zip = zipfile.is_zipfile(file)
    uncached_formulas = xlsx.inspect_sheets(file) if is_zip else {}
    ods_ranges = ods.read_merged_ranges(file) if is_zip else None
    file.seek(0)
    sheets, visible_sheets = _read_sheets(file, options.sheet, ods_ranges)

    candidates = []
    for name, rows in sheets.items():
        with suppress(TabfitError):  # a sheet that is empty or contains only notes
            if (
                normalize_name(expected_names[0])
                in _open_sheet(rows, options, expected_names).build_name_lookup()
            ):
                candidates.append(name)
    candidates = [name for name in candidates if name in visible_sheets] or candidates
    if len(candidates) > 1:
        raise FixableDataError(
            f"the sheets {format_names(candidates)} each have {expected_names[0]!r}",
            SuggestedFix("sheet", tuple(candidates), is_choice=True),
        )
    sheet_name = candidates[0] if candidates else max(sheets, key=lambda name: len(sheets[name]))
    if cell := uncached_formulas.get(sheet_name):
        raise TabfitError(
            f"the formula in cell {cell} of the sheet {sheet_name!r} has no stored value; "
            "open the workbook in a spreadsheet program and save it"
        )
    return _open_sheet(sheets[sheet_name], options, expected_names)


def _open_sheet(rows: SheetRows, options: ReadOptions, expected_names: Sequence[str]) -> RawTable:
    sample_rows = [list(map(format_cell, row)) for row in rows[:SAMPLE_ROW_COUNT]]
    layout = detect_layout(sample_rows, options, expected_names)
    return layout.build_raw_table(lambda: layout.iter_chunks(rows))


def _read_sheets(
    file: IO[bytes], sheet_name: str | None, ods_ranges: dict[str, list[ods.CellRange]] | None
) -> tuple[dict[str, SheetRows], list[str]]:
    """Return the rows of `sheet_name` or of all sheets, and the names of the visible sheets."""
    try:
        with CalamineWorkbook.from_filelike(file) as workbook:
            all_names = workbook.sheet_names
            names = [
                name
                for name in all_names
                if normalize_name(name) == normalize_name(sheet_name or name)
            ]
            if not names:
                raise TabfitError(
                    f"there is no sheet {sheet_name!r}; the sheets are {format_names(all_names)}"
                )
            sheets = {}
            for name in names:
                sheet_ranges = None if ods_ranges is None else ods_ranges.get(name, [])
                sheets[name] = _read_sheet_rows(workbook, name, sheet_ranges)
            visible_sheets = [
                metadata.name
                for metadata in workbook.sheets_metadata
                if metadata.visible == SheetVisibleEnum.Visible
            ]
    except CalamineError as error:
        raise TabfitError(f"the workbook cannot be read: {error}") from None
    return sheets, visible_sheets


def _read_sheet_rows(
    workbook: CalamineWorkbook, name: str, ods_ranges: list[ods.CellRange] | None
) -> SheetRows:
    """Read a sheet, and copy the value of each merged cell to its whole range.

    A merged cell that is the only value in its row is a title or footnote, and is not copied.
    `ods_ranges` is None unless the workbook is an OpenDocument file.
    """
    is_ods = ods_ranges is not None
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
    rows = sheet.to_python()
    row_offset, column_offset = sheet.start or (0, 0)
    merged_ranges = ods_ranges if is_ods else sheet.merged_cell_ranges
    # pandas writes overlong ods ranges, so iterate in reverse and, in ods, fill only empty cells.
    for first_cell, last_cell in sorted(merged_ranges or [], reverse=True):
        top = first_cell[0] - row_offset
        left = first_cell[1] - column_offset
        bottom = last_cell[0] - row_offset + 1
        right = last_cell[1] - column_offset + 1
        if not (0 <= top < len(rows) and 0 <= left < len(rows[top])):
            continue
        if right - left > 1 and left == 0 and rows[top].count("") == len(rows[top]) - 1:
            continue
        value = rows[top][left]
        for row in rows[top:bottom]:
            row[left:right] = [cell if is_ods and cell != "" else value for cell in row[left:right]]
    return rows
