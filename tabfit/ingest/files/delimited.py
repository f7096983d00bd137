"""Streaming reader for delimited text files."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tabfit.core.errors import TabfitError
from tabfit.core.schema import normalize_name
from tabfit.ingest.files import compression
from tabfit.ingest.files.cell_patterns import is_literal
from tabfit.ingest.files.compression import ByteSource
from tabfit.ingest.files.delimiter_detection import SINGLE_COLUMN_DELIMITER, detect_delimiter
from tabfit.ingest.files.header import SAMPLE_ROW_COUNT, detect_layout
from tabfit.ingest.files.layout import TableLayout
from tabfit.ingest.files.row_reader import RowReader
from tabfit.ingest.limits import LIMITS, check_limit, check_shape_limits
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.raw_table import RawTable, is_string_array


class IrregularRowsError(Exception):
    """Arrow's CSV reader met rows that need the next, slower reader."""


def open_delimited(
    source: ByteSource, encoding: str, options: ReadOptions, expected_names: Sequence[str]
) -> RawTable:
    """Open a text table. `expected_names` help to detect its delimiter and header."""

    def iter_lines() -> Iterator[str]:
        with io.TextIOWrapper(source.open(), encoding, newline="") as file:
            while line := file.readline(LIMITS["bytes in a row"] + 1):
                check_limit("bytes in a row", len(line))
                yield line

    sample_lines = list(islice(iter_lines(), SAMPLE_ROW_COUNT + 1))
    delimiter = detect_delimiter(
        sample_lines, options.separator, set(map(normalize_name, expected_names))
    )
    sample_rows = list(islice(RowReader(iter_lines(), delimiter), SAMPLE_ROW_COUNT))
    layout = detect_layout(_align_header(sample_rows, sample_lines), options, expected_names)
    has_quotes = _prescan_file(source, len(layout.column_names))

    def iter_readers() -> Iterator[Iterator[pa.Table]]:
        """Yield readers, fastest first. The last takes any rows and can report an invalid one."""
        if delimiter != " " and not any(f'{delimiter} "' in line for line in sample_lines):
            header_reader = RowReader(iter_lines(), delimiter)
            list(islice(header_reader, layout.skip_row_count))
            read_options = pyarrow.csv.ReadOptions(
                column_names=[str(index) for index in range(len(layout.field_names))],
                skip_rows=header_reader.line_count,
                block_size=compression.BLOCK_SIZE,
                encoding="utf8" if encoding.startswith("utf-8") else encoding,
            )
            parse_options = pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=has_quotes
            )
            if table.numeric_literal_columns:
                yield _iter_arrow_chunks(
                    source, layout, read_options, parse_options, table.numeric_literal_columns
                )
            yield _iter_arrow_chunks(source, layout, read_options, parse_options, set())
        yield layout.iter_chunks(RowReader(iter_lines(), delimiter))

    table = layout.build_raw_table(lambda: _read_with_fallback(iter_readers()))
    table.delimiter = None if delimiter == SINGLE_COLUMN_DELIMITER else delimiter
    table.encoding = None if encoding.startswith("utf") else encoding
    return table


def _read_with_fallback(readers: Iterable[Iterator[pa.Table]]) -> Iterator[pa.Table]:
    """Yield each row once. After an IrregularRowsError, resume with the next of `readers`."""
    yielded_row_count = 0
    for reader in readers:
        read_row_count = 0
        with suppress(IrregularRowsError):
            for chunk in reader:
                repeated_row_count = max(yielded_row_count - read_row_count, 0)
                yield chunk.slice(min(repeated_row_count, len(chunk)))
                read_row_count += len(chunk)
            return
        yielded_row_count = max(yielded_row_count, read_row_count)


def _align_header(sample_rows: list[list[str]], sample_lines: list[str]) -> list[list[str]]:
    """Fix a header that is one field longer or shorter than the data rows, in place.

    NumPy writes a # before the header, and R omits the column of row names from it.
    """
    header_index = next((index for index, row in enumerate(sample_rows) if row), 0)
    header, *rows = [row for row in sample_rows if row] or [[]]
    width_differences = {len(row) - len(header) for row in rows}
    if width_differences == {-1} and header[0] == "#":
        sample_rows[header_index] = header[1:]
    if width_differences == {1} and _has_row_names(header, rows, sample_lines[header_index:]):
        sample_rows[header_index] = ["", *header]
    return sample_rows


def _has_row_names(header: list[str], rows: list[list[str]], lines: list[str]) -> bool:
    """Return whether the first field of `rows` is an R row name. `lines` start at the header."""
    if not any(row[-1].strip() for row in rows) or any(map(is_literal, header)):
        return False
    row_names = [row[0] for row in rows]
    is_unique = len(set(row_names)) == len(row_names)
    is_quoted = lines[0].startswith('"') and lines[1].startswith('"')
    is_sequential = row_names == [str(number) for number in range(1, len(row_names) + 1)]
    is_textual = not any(map(is_literal, row_names))
    return is_unique and (is_quoted or (len(header) > 1 and (is_textual or is_sequential)))


def _prescan_file(source: ByteSource, column_count: int) -> bool:
    """Check the size limits before parsing, to fail fast. Return whether the file has quotes."""
    byte_count = 0
    line_count = 0
    has_quotes = False
    for block in source.iter_blocks():
        byte_count += len(block)
        newline_count = block.count(b"\n") or block.count(b"\r")
        check_limit("bytes in a row", len(block) // (newline_count + 1))
        line_count += newline_count
        check_limit("bytes of text", byte_count)
        check_shape_limits(line_count - SAMPLE_ROW_COUNT, column_count)
        has_quotes = has_quotes or b'"' in block
    return has_quotes


def _iter_arrow_chunks(
    source: ByteSource,
    layout: TableLayout,
    read_options: pyarrow.csv.ReadOptions,
    parse_options: pyarrow.csv.ParseOptions,
    float_columns: set[str],
) -> Iterator[pa.Table]:
    """Read chunks with Arrow, `float_columns` as float64 and the other columns as strings.

    Raise IrregularRowsError on a parse error, a possibly unclosed quote or a possible footnote.
    """
    types = [pa.float64() if name in float_columns else pa.string() for name in layout.field_names]
    convert_options = pyarrow.csv.ConvertOptions(
        column_types=dict(zip(read_options.column_names, types, strict=True)), null_values=[""]
    )
    delimiter = parse_options.delimiter
    try:
        with source.open() as file:
            for batch in pyarrow.csv.open_csv(file, read_options, parse_options, convert_options):
                if parse_options.newlines_in_values and _may_have_unclosed_quote(batch, delimiter):
                    raise IrregularRowsError
                chunk = layout.build_chunk(batch.columns)
                if not len(chunk):
                    continue
                if layout.may_be_footnote(_get_last_row(chunk, layout.field_names)):
                    raise IrregularRowsError
                yield chunk
    except pa.ArrowInvalid, TabfitError:
        raise IrregularRowsError from None


def _get_last_row(chunk: pa.Table, field_names: list[str | None]) -> list[object]:
    """Return the last row of `chunk` in file order, with "" for null and dropped fields."""
    record = chunk.slice(len(chunk) - 1).to_pylist()[0]
    return ["" if record.get(name) is None else record[name] for name in field_names]


def _may_have_unclosed_quote(batch: pa.RecordBatch, delimiter: str) -> bool:
    """Return whether a value contains a line break and as many delimiters as a whole row."""
    for values in filter(is_string_array, batch.columns):
        data = (values.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
        if b"\n" in data or b"\r" in data:
            multiline_values = values.filter(pc.match_substring_regex(values, "[\r\n]"))
            delimiter_counts = pc.count_substring(multiline_values, delimiter)
            if (pc.max(delimiter_counts).as_py() or 0) >= batch.num_columns - 1:
                return True
    return False
