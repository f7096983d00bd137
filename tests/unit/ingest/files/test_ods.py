"""Merged cells in OpenDocument workbooks."""

import io
import zipfile

import pytest

from tests.support.inference import read_rows

pytestmark = pytest.mark.usefixtures("study")
TWO_EMPTY_CELLS = '<table:table-cell table:number-columns-repeated="2"/>'
COVERED_CELL = "<table:covered-table-cell/>"


def build_ods(*rows):
    """Return the bytes of a workbook with one sheet. Each of `rows` is the XML of a row's cells."""
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("table", "office", "text")
    )
    rows_xml = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    table_xml = f'<table:table table:name="A">{rows_xml}</table:table>'
    body_xml = f"<office:body><office:spreadsheet>{table_xml}</office:spreadsheet></office:body>"
    content_xml = f"<office:document-content {namespaces}>{body_xml}</office:document-content>"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content_xml)
    return buffer.getvalue()


def format_string_cell(text, attributes=""):
    content = f"<text:p>{text}</text:p>"
    return f'<table:table-cell office:value-type="string" {attributes}>{content}</table:table-cell>'


def format_float_cell(value):
    return f'<table:table-cell office:value-type="float" office:value="{value}"/>'


@pytest.mark.parametrize("row_span", [2, 9], ids=["LibreOffice", "pandas"])
def test_merged_ranges_are_filled(row_span):
    span_attribute = f'table:number-rows-spanned="{row_span}"'
    site_cells = [
        format_string_cell("Nord", span_attribute),
        COVERED_CELL,
        format_string_cell("Ost"),
        format_string_cell("Süd", span_attribute),
        COVERED_CELL,
    ]
    header = TWO_EMPTY_CELLS + format_string_cell("site") + format_string_cell("y")
    data_rows = [TWO_EMPTY_CELLS + cell + format_float_cell(y) for y, cell in enumerate(site_cells)]
    rows = read_rows(build_ods(TWO_EMPTY_CELLS, header, *data_rows))
    assert rows.site.tolist() == ["Nord", "Nord", "Ost", "Süd", "Süd"]
    assert rows.y.tolist() == [0, 1, 2, 3, 4]
