"""Parsing of text lines into rows. A quoted field may span lines; an unclosed quote is an error."""

import csv
from collections.abc import Iterable, Iterator

from tabfit.core.errors import TabfitError
from tabfit.ingest.files.cell_patterns import is_literal, is_missing
from tabfit.ingest.limits import LIMITS

MAX_INSPECTED_LINES = 50
MAX_EXCERPT_LENGTH = 60


class RowReader:
    """Iterator over the rows of delimited text.

    The delimiter " " matches any run of spaces and tabs. Without `check_quotes`, unclosed quotes
    are not reported, and a parse error ends the iteration.
    """

    def __init__(self, lines: Iterable[str], delimiter: str, check_quotes: bool = True) -> None:
        self.delimiter = delimiter
        self.check_quotes = check_quotes
        self.current_lines: list[str] = []  # the lines of the current row
        self.previous_width = 0  # the field count of the last non-empty row before it
        self.reader = csv.reader(
            self._record_lines(lines), delimiter=delimiter, skipinitialspace=True
        )

    @property
    def line_count(self) -> int:
        """The number of lines read so far."""
        return self.reader.line_num

    def __iter__(self) -> Iterator[list[str]]:
        return self

    def __next__(self) -> list[str]:
        self.current_lines = []
        previous_limit = csv.field_size_limit(LIMITS["bytes in a row"])
        try:
            row = next(self.reader)
        except csv.Error:
            if self.check_quotes:
                raise self._build_quote_error() from None
            raise StopIteration from None
        finally:
            csv.field_size_limit(previous_limit)
        if self.check_quotes and len(self.current_lines) > 1 and self._has_unclosed_quote():
            raise self._build_quote_error()
        self.previous_width = len(row) or self.previous_width
        return row

    def _record_lines(self, lines: Iterable[str]) -> Iterator[str]:
        """Append each line to `current_lines`, and yield it in the form that `csv` needs."""
        for line in lines:
            self.current_lines.append(line)
            yield line.replace("\t", " ").strip() + "\n" if self.delimiter == " " else line

    def _has_unclosed_quote(self) -> bool:
        """Return whether the lines of the current row would be separate rows without its quote."""
        delimiter = None if self.delimiter == " " else self.delimiter
        lines = self.current_lines[:MAX_INSPECTED_LINES]
        first_row, *other_rows = (line.split(delimiter) for line in lines if line.strip())
        width = max(self.previous_width or len(first_row), 2)
        literal_columns = {
            index for index, field in enumerate(first_row[:width]) if is_literal(field.strip('"'))
        }

        def is_data_row(fields: list[str]) -> bool:
            cells = [field.strip().strip('"') for field in fields]
            if len(cells) < width or not any(map(is_literal, cells)):
                return False
            compatible_columns = {
                index for index, cell in enumerate(cells) if is_literal(cell) or is_missing(cell)
            }
            # A quoted delimiter shifts the fields after it, so only their count is comparable.
            if max(len(cells), len(first_row)) > width and '"' in "".join(fields[:-1]):
                return len(compatible_columns) >= len(literal_columns)
            return literal_columns <= compatible_columns

        if len(first_row) < width:
            return False
        return sum(map(is_data_row, other_rows)) >= max(len(other_rows) / 2, 1)

    def _build_quote_error(self) -> TabfitError:
        line_number = self.line_count - len(self.current_lines) + 1
        excerpt = self.current_lines[0].strip()[:MAX_EXCERPT_LENGTH]
        return TabfitError(
            f"line {line_number} opens a quote that extends over the rows after it: {excerpt!r}; "
            "close the quote or remove it"
        )
