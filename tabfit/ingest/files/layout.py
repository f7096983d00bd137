"""Extraction of the data rows of a text file or sheet, without empty rows and footnotes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.errors import TabfitError, format_names
from tabfit.ingest.files.cell_patterns import is_missing, is_quantity
from tabfit.ingest.limits import CELLS_PER_CHUNK
from tabfit.ingest.raw_table import (
    RawTable,
    build_array,
    cast_to_string,
    format_cell,
    is_string_array,
)

Row = Sequence[object]

FOOTNOTE_PATTERN = re.compile(
    r"(?i)[*†‡©\x1a]|#\D|\(\d+ rows?\b|\(?\w[).] \w+ \w|[^\W\d]+( \w+){0,2} ?:( |$)"
    r"|(foot)?notes?\b|sources?\b|end\b"
)


@dataclass
class TableLayout:
    """The position and column names of a table within a text file or sheet."""

    skip_row_count: int  # rows above the data
    field_names: list[str | None]  # None for a field with neither a name nor values
    numeric_columns: list[int]  # indices of the fields that contain numbers or dates
    has_names: bool = True
    header_row_count: int | None = None
    aliases: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    unnamed_columns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.column_names = [name for name in self.field_names if name]
        self.min_field_count = self.field_names.index(self.column_names[-1]) + 1

    def build_raw_table(self, read_chunks: Callable[[], Iterator[pa.Table]]) -> RawTable:
        return RawTable(
            self.column_names,
            read_chunks,
            self.has_names,
            header_rows=self.header_row_count,
            aliases=self.aliases,
            units=self.units,
            unnamed_columns=self.unnamed_columns,
        )

    def build_chunk(self, fields: list[pa.Array]) -> pa.Table:
        """Build a table of the named `fields`, without empty rows. Other fields must be empty."""
        columns = {}
        empty_row_mask = None
        padded_names = [*self.field_names, *[None] * len(fields)]
        for name, values in zip(padded_names, fields, strict=False):
            if not name:
                self._check_field_is_empty(values)
                continue
            columns[name] = values
            if empty_row_mask is None:
                empty_row_mask = _compute_empty_mask(values)
            elif pc.any(empty_row_mask).as_py():
                empty_row_mask = pc.and_(empty_row_mask, _compute_empty_mask(values))
        table = pa.table(columns)
        return table.filter(pc.invert(empty_row_mask)) if pc.any(empty_row_mask).as_py() else table

    def iter_chunks(self, rows: Iterable[Row]) -> Iterator[pa.Table]:
        """Yield chunks of data from all `rows` of a file, including its title and header."""
        data_rows = self._iter_data_rows(islice(rows, self.skip_row_count, None))
        field_count = len(self.field_names)
        batch_size = CELLS_PER_CHUNK // 4 // field_count
        row_count = 0
        while batch := list(islice(data_rows, batch_size)):
            for row_number, row in enumerate(batch, row_count + 1):
                if len(row) < self.min_field_count or not _is_empty_row(row[field_count:]):
                    raise TabfitError(
                        f"data row {row_number} has {len(row)} fields where the table has "
                        f"{len(self.column_names)} columns: {format_names(row, 4)}"
                    )
            row_count += len(batch)
            yield self.build_chunk([build_array(values) for values in zip(*batch, strict=False)])

    def may_be_footnote(self, row: Row) -> bool:
        """Return whether `row` could belong to the footnotes below the table."""
        cells = _format_cells(row)
        nonempty_cells = [cell for cell in cells if cell]
        quantity_flags = self._match_quantities(cells)
        if len(row) >= self.min_field_count and quantity_flags and all(quantity_flags):
            return False
        if not any(quantity_flags):
            has_empty_columns = len(nonempty_cells) < len(self.column_names)
            return has_empty_columns or len(row) != len(self.field_names)
        first_cell = nonempty_cells[0]
        is_prose = len(first_cell.split()) > 1 or bool(FOOTNOTE_PATTERN.match(first_cell))
        return is_prose and not is_quantity(first_cell) and len(nonempty_cells) <= 2

    def _is_first_footnote(self, row: Row, follows_empty_row: bool) -> bool:
        """Return whether `row` starts the footnotes, which takes more evidence than continuing."""
        if not self.may_be_footnote(row):
            return False
        cells = _format_cells(row)
        column, first_cell = next((index, cell) for index, cell in enumerate(cells) if cell)
        is_short = len(row) < self.min_field_count
        has_several_words = len(first_cell.split()) > 1
        has_wrong_type = (
            column in self.numeric_columns
            and not is_missing(first_cell)
            and not is_quantity(first_cell)
        )
        if FOOTNOTE_PATTERN.match(first_cell) and not is_missing(first_cell):
            return is_short or follows_empty_row or has_wrong_type or has_several_words
        if any(self._match_quantities(cells)):
            return follows_empty_row and is_short
        indicators = [
            follows_empty_row,
            is_short or has_wrong_type,
            has_several_words and bool(self.numeric_columns),
        ]
        return sum(indicators) > 1

    def _iter_data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Skip empty rows, comments and footnotes.

        Possible footnotes are buffered, and are yielded as data if a data row follows them.
        """
        pending_rows: list[Row] = []
        follows_empty_row = False
        has_data = False
        for row in rows:
            if _is_empty_row(row):
                follows_empty_row = True
                continue
            is_short = len(row) < self.min_field_count
            if is_short and str(row[0]).startswith("# "):
                continue  # a comment
            if pending_rows:
                is_footnote = self.may_be_footnote(row)
            else:
                is_irregular = follows_empty_row or is_short or row[self.min_field_count - 1] == ""
                is_footnote = (
                    has_data and is_irregular and self._is_first_footnote(row, follows_empty_row)
                )
            follows_empty_row = False
            if is_footnote:
                pending_rows.append(row)
            else:
                yield from pending_rows
                yield row
                pending_rows = []
                has_data = True

    def _match_quantities(self, cells: list[str]) -> list[bool]:
        """Return whether each of the `cells` that is in a numeric column is a quantity."""
        return [is_quantity(cells[index]) for index in self.numeric_columns if index < len(cells)]

    def _check_field_is_empty(self, values: pa.Array) -> None:
        extra_values = values.filter(pc.invert(_compute_empty_mask(values)))
        if len(extra_values):
            raise TabfitError(
                f"the value {format_names(cast_to_string(extra_values[:1]))} is outside the "
                f"{len(self.column_names)} columns; "
                "a value that contains the delimiter needs quotes"
            )


def _format_cells(row: Row) -> list[str]:
    return [format_cell(cell).strip() for cell in row]


def _is_empty_row(row: Row) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in row)


def _compute_empty_mask(values: pa.Array) -> pa.Array:
    """Return a mask of the values that are null, empty or whitespace."""
    if pa.types.is_floating(values.type):
        return values.is_null()
    text = values if is_string_array(values) else cast_to_string(values)
    return pc.or_(pc.equal(text, ""), pc.utf8_is_space(text)).fill_null(True)
