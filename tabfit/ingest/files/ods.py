"""Merged cells of an OpenDocument workbook, which calamine does not report."""

import zipfile
from typing import IO
from xml.etree import ElementTree

from tabfit.core.errors import TabfitError
from tabfit.ingest.limits import check_limit

TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, as (row, column)


def read_merged_ranges(file: IO[bytes]) -> dict[str, list[CellRange]] | None:
    """Return the merged ranges by sheet name, and check the size of each sheet.

    Return None if the zip archive is not an OpenDocument file.
    """
    with zipfile.ZipFile(file) as archive:
        if "content.xml" not in archive.namelist():
            return None
        try:
            return _parse_merged_ranges(archive.open("content.xml"))
        except (ElementTree.ParseError, ValueError) as error:
            raise TabfitError(f"the workbook cannot be read: {error}") from None


def _parse_merged_ranges(content: IO[bytes]) -> dict[str, list[CellRange]]:
    """Stream content.xml one row at a time. A table's end event follows those of its rows."""
    ranges_by_sheet: dict[str, list[CellRange]] = {}
    ranges: list[CellRange] = []
    row = 0
    width = 0
    for _, element in ElementTree.iterparse(content):
        if element.tag == f"{TABLE_NAMESPACE}table":
            ranges_by_sheet[element.get(f"{TABLE_NAMESPACE}name", "")] = ranges
            ranges = []
            row = 0
            width = 0
        elif element.tag == f"{TABLE_NAMESPACE}table-row":
            column = 0
            next_row = row + _get_count(element, "rows-repeated")
            for cell in element:
                row_span = _get_count(cell, "rows-spanned")
                column_span = _get_count(cell, "columns-spanned")
                if row_span > 1 or column_span > 1:
                    ranges.append(((row, column), (row + row_span - 1, column + column_span - 1)))
                column += _get_count(cell, "columns-repeated")
                if len(cell):
                    width = max(width, column)
                    check_limit("cells in a sheet", next_row * width)
            row = next_row
            element.clear()
    return ranges_by_sheet


def _get_count(element: ElementTree.Element, attribute_suffix: str) -> int:
    """Return the attribute table:number-`attribute_suffix`, which is at least 1."""
    return max(int(element.get(f"{TABLE_NAMESPACE}number-{attribute_suffix}", 1)), 1)
