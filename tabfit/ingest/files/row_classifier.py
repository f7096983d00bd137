"""Heuristics that classify the first rows of a file as titles, headers, units or data."""

from collections.abc import Callable, Sequence

from tabfit.core.errors import TabfitError
from tabfit.core.schema import normalize_name
from tabfit.ingest.files.cell_patterns import is_literal, is_missing, is_quantity, is_unit
from tabfit.ingest.limits import check_limit
from tabfit.ingest.options import ReadOptions

TYPE_SAMPLE_ROW_COUNT = 20


class RowClassifier:
    """Classifier of the rows in a sample.

    `rows` is the sample with normalized whitespace, padded to one width. `table_columns` are the
    indices of the columns that the table occupies, and `numeric_columns` of those among them that
    contain numbers or dates.
    """

    def __init__(self, sample_rows: list[list[str]]) -> None:
        width = max(map(len, sample_rows), default=0)
        self.rows = [
            [" ".join(cell.split()) for cell in row] + [""] * (width - len(row))
            for row in sample_rows
        ]
        self.nonempty_row_indices = [index for index, row in enumerate(self.rows) if any(row)]
        if not self.nonempty_row_indices:
            raise TabfitError("the file is empty")
        body_rows = _select_body_rows([self.rows[index] for index in self.nonempty_row_indices])
        self.table_columns = [
            column for column in range(width) if any(row[column] for row in body_rows)
        ]
        check_limit("columns", len(self.table_columns))
        self.predicates = _infer_predicates(body_rows[-TYPE_SAMPLE_ROW_COUNT:], self.table_columns)
        self.numeric_columns = list(self.predicates)

    def find_header_row(self, expected_names: Sequence[str], options: ReadOptions) -> int | None:
        """Return the index of the header row, or None if the table has no header."""
        header_index = self._find_row_with_names(
            set(map(normalize_name, expected_names)), require_half_of_columns=bool(options.columns)
        )
        if header_index is not None:
            return header_index
        data_start = self.find_first_data_row(0)
        candidates = [
            index
            for index in self.nonempty_row_indices
            if index < data_start
            and (self._is_full_row(self.rows[index]) or self._is_partial_header_row(index))
        ]
        if data_start < len(self.rows) and candidates:
            # An empty row separates export metadata from the header below it.
            last_empty_index = max(
                (index for index in range(candidates[-1]) if not any(self.rows[index])), default=-1
            )
            candidates = [index for index in candidates if index > last_empty_index]
        if candidates:
            return candidates[0]
        return self.nonempty_row_indices[0] if options.header else None

    def find_first_data_row(self, start: int) -> int:
        """Return the index of the first data row from `start` on, or else `len(rows)`."""
        for index in self.nonempty_row_indices:
            if index >= start and self._is_data_row(self.rows[index]):
                return index
        return len(self.rows)

    def is_lower_header_row(self, index: int, is_expected: bool) -> bool:
        """Return whether row `index` is the second row of a two-row header.

        `is_expected` means that the options ask for two header rows, so less evidence suffices.
        """
        if index >= self.nonempty_row_indices[-1] or not any(self.rows[index]):
            return False
        row = self.rows[index]
        upper_row = self.rows[index - 1]
        header_cells = self._get_header_cells(index)
        if self._is_complete_header(upper_row):
            return len(set(header_cells)) > 1 and not self.is_unit_row(index)
        # Years or months below a spanning name resemble data, but they repeat within the row.
        names_text_column = any(
            row[column] and not upper_row[column]
            for column in self.table_columns
            if column not in self.numeric_columns
        )
        return bool(header_cells) or ((names_text_column or is_expected) and _has_duplicates(row))

    def is_upper_header_row(self, index: int) -> bool:
        """Return whether row `index` is the first row of a two-row header, and not a title."""
        cells = [self.rows[index][column] for column in self.table_columns] if index >= 0 else []
        names = [cell for cell in cells if cell]
        if not names or names[0].startswith("#") or any(name.endswith(":") for name in names):
            return False
        lower_row = self.rows[index + 1]
        if not self._is_complete_header(lower_row):
            return len(names) > 1 or _has_duplicates(lower_row)
        is_left_aligned = cells[: len(names)] == names
        covers_all_columns = len(names) == len(cells) > 2
        spans_columns = not is_left_aligned or _has_duplicates(cells) or covers_all_columns
        return len(names) > 1 and spans_columns and not any(map(is_literal, names))

    def is_unit_row(self, index: int) -> bool:
        """Return whether at least half of the header cells in row `index` are units."""
        cells = self._get_header_cells(index) if index < self.nonempty_row_indices[-1] else []
        return bool(cells) and sum(map(is_unit, cells)) >= len(cells) / 2

    def _find_row_with_names(
        self, expected_names: set[str], require_half_of_columns: bool
    ) -> int | None:
        """Return the index of the full row with the most `expected_names`, or None.

        The row must match half of the columns or, unless `require_half_of_columns` is set, half of
        `expected_names`.
        """
        match_counts = {
            index: len(expected_names.intersection(map(normalize_name, self.rows[index])))
            for index in self.nonempty_row_indices
        }
        max_match_count = max(match_counts.values())
        width = len(self.table_columns)
        reference_count = width if require_half_of_columns else min(len(expected_names), width)
        if max_match_count < reference_count / 2 or not max_match_count:
            return None
        may_resemble_data = max_match_count > width / 2 or len(expected_names) == 1
        candidates = [
            index
            for index in self.nonempty_row_indices
            if match_counts[index] == max_match_count
            and self._is_full_row(self.rows[index])
            and (may_resemble_data or not self._is_data_row(self.rows[index]))
        ]
        # Export metadata may also contain a column name, so take the last match above the data.
        data_start = self.find_first_data_row(candidates[0] + 1) if candidates else 0
        return max((index for index in candidates if index < data_start), default=None)

    def _get_header_cells(self, index: int) -> list[str]:
        """Return the non-missing cells of row `index` in the numeric columns.

        Return [] for a data row: one with a quantity, or with a value that recurs in its column.
        """
        row = self.rows[index]
        cells = [row[column] for column in self.numeric_columns if not is_missing(row[column])]
        if any(is_quantity(cell) and not is_unit(cell) for cell in cells):
            return []
        filled_columns = [column for column in self.table_columns if not is_missing(row[column])]
        has_recurring_value = any(
            row[column] == later_row[column]
            for column in filled_columns
            for later_row in self.rows[index + 1 :]
        )
        return [] if has_recurring_value else cells

    def _is_data_row(self, row: list[str]) -> bool:
        """Return whether `row` is at least half filled and matches the numeric columns' types."""
        type_matches = [
            predicate(row[column])
            for column, predicate in self.predicates.items()
            if not is_missing(row[column])
        ]
        cells = [row[column] for column in self.table_columns]
        is_half_filled = cells.count("") <= len(cells) / 2
        is_range_header = len(cells) > 1 and cells == [str(index) for index in range(len(cells))]
        return bool(type_matches) and all(type_matches) and is_half_filled and not is_range_header

    def _is_full_row(self, row: list[str]) -> bool:
        """Return whether `row` has enough non-empty cells for a header.

        A header may omit a fifth of the names, and also the first, as pandas does for its index.
        """
        empty_count = sum(not row[column] for column in self.table_columns[1:])
        has_cells = any(row[column] for column in self.table_columns)
        return has_cells and empty_count <= len(self.table_columns) // 5

    def _is_partial_header_row(self, index: int) -> bool:
        """Return whether row `index` and the next row form a full header only in combination."""
        upper_row = self.rows[index]
        lower_row = self.rows[min(index + 1, len(self.rows) - 1)]
        combined_row = [upper or lower for upper, lower in zip(upper_row, lower_row, strict=True)]
        if sum(map(bool, upper_row)) < 2:
            return False
        if self._is_full_row(lower_row) or not self._is_full_row(combined_row):
            return False
        return bool(self._get_header_cells(index)) and bool(self._get_header_cells(index + 1))

    def _is_complete_header(self, row: list[str]) -> bool:
        """Return whether `row` has distinct names, and one for each column after the first."""
        return all(row[column] for column in self.table_columns[1:]) and not _has_duplicates(row)


def _select_body_rows(rows: list[list[str]]) -> list[list[str]]:
    """Return the second half of the wide rows. Titles and footnotes have few non-empty cells."""
    cell_counts = [sum(map(bool, row)) for row in rows]
    upper_quartile = sorted(cell_counts)[len(cell_counts) * 3 // 4]
    wide_rows = [
        row for row, count in zip(rows, cell_counts, strict=True) if count > upper_quartile / 2
    ]
    return wide_rows[len(wide_rows) // 2 :]


def _infer_predicates(
    rows: list[list[str]], columns: list[int]
) -> dict[int, Callable[[str], bool]]:
    """Map each numeric column to the strictest predicate that half of its values satisfy."""
    predicates: dict[int, Callable[[str], bool]] = {}
    for column in columns:
        cells = [row[column] for row in rows if not is_missing(row[column])]
        for predicate in (is_quantity, is_literal):  # the stricter one is last
            if cells and sum(map(predicate, cells)) >= len(cells) / 2:
                predicates[column] = predicate
    return predicates


def _has_duplicates(row: list[str]) -> bool:
    names = [normalize_name(cell) for cell in row if cell]
    return len(set(names)) < len(names)
