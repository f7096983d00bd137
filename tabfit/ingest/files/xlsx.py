"""Checks on the XML of an xlsx workbook that calamine does not make."""

import re
import zipfile
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

from tabfit.ingest.limits import check_limit

XML_BLOCK_SIZE = 2**24
CELL_PATTERN = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
# An empty value of type "str" is a cached result: the formula evaluated to an empty string.
UNCACHED_FORMULA_PATTERN = re.compile(
    rb'<c r="(\w+)"(?:(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?'
    rb"|[^>]*><f[^<]*(?:</f>)?)</c>"
)


def inspect_sheets(file: IO[bytes]) -> dict[str, str]:
    """Check the size limits, and map sheet names to their first formula without a cached value.

    calamine allocates the bounding rectangle of a sheet's values, however sparse they are, and
    returns such a formula as an empty cell.
    """
    formula_cells: dict[str, str] = {}
    with zipfile.ZipFile(file) as archive:
        check_limit("unpacked bytes", sum(member.file_size for member in archive.infolist()))
        for member_name in archive.namelist():
            if not member_name.startswith("xl/worksheets/"):
                continue
            with archive.open(member_name) as sheet_file:
                formula_cell = _inspect_sheet(sheet_file)
            if formula_cell:
                formula_cells.setdefault(PurePosixPath(member_name).name, formula_cell)
        sheet_names = _read_sheet_names(archive) if formula_cells else {}
    return {sheet_names.get(filename, filename): cell for filename, cell in formula_cells.items()}


def _inspect_sheet(sheet_file: IO[bytes]) -> str | None:
    """Check one sheet's size, and return the cell reference of its first uncached formula."""
    formula_cell = None
    row_count = 0
    column_count = 0
    while block := sheet_file.read(XML_BLOCK_SIZE):
        references = CELL_PATTERN.findall(block)
        if references:
            column_letters = {letters for letters, _ in references}
            column_count = max(column_count, *map(_parse_column_number, column_letters))
            _, last_row_number = references[-1]
            row_count = max(row_count, int(last_row_number))
        check_limit("cells in a sheet", row_count * column_count)
        if b"<f" in block and (formula := UNCACHED_FORMULA_PATTERN.search(block)):
            formula_cell = formula_cell or formula[1].decode()
    return formula_cell


def _read_sheet_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """Map the filename of each worksheet to its sheet name."""
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    filenames_by_id = {
        relationship.get("Id"): PurePosixPath(relationship.get("Target", "")).name
        for relationship in relationships
    }
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    return {
        filenames_by_id[value]: sheet.get("name", "")
        for sheet in workbook.iterfind(".//{*}sheet")
        for attribute, value in sheet.items()
        if attribute.endswith("}id")
    }


def _parse_column_number(letters: bytes) -> int:
    """Convert column letters to a 1-based number: A is 1 and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
