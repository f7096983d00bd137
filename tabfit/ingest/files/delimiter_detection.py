"""Detection of a text table's delimiter."""

from collections import Counter
from typing import NamedTuple

from tabfit.core.schema import normalize_name
from tabfit.ingest.files.cell_patterns import is_literal
from tabfit.ingest.files.row_reader import RowReader

DELIMITERS = ("\t", ";", ",", "|", " ")  # in order of precedence on a tie
SINGLE_COLUMN_DELIMITER = "\x1f"  # does not occur in text
MAX_HEADER_SEARCH_ROWS = 30
MAX_SCORED_ROWS = 5
MAX_SCORED_COLUMNS = 50


class DelimiterScore(NamedTuple):
    """How well a delimiter splits a sample. Scores compare lexicographically."""

    consistent_row_count: int  # rows with the most common field count, if that is at least 2
    literal_fraction: float  # of the cells in those rows


def detect_delimiter(lines: list[str], preferred: str | None, expected_names: set[str]) -> str:
    """Return the best delimiter for `lines`, or SINGLE_COLUMN_DELIMITER.

    Candidates rank by the number of normalized `expected_names` that they split out, then by being
    `preferred`, then by DelimiterScore.
    """
    rows_by_delimiter = {
        delimiter: [
            row for row in RowReader(lines, delimiter, check_quotes=False) if "".join(row).strip()
        ]
        for delimiter in filter(None, [*DELIMITERS, preferred])
    }
    scores = {
        delimiter: _score_delimiter(rows, delimiter)
        for delimiter, rows in rows_by_delimiter.items()
    }
    max_consistent_count = max(score.consistent_row_count for score in scores.values())

    def count_expected_names(delimiter: str) -> int:
        top_rows = rows_by_delimiter[delimiter][:MAX_HEADER_SEARCH_ROWS]
        name_count = max(
            (
                len(expected_names.intersection(map(normalize_name, row)))
                for row in top_rows
                if len(row) > 1
            ),
            default=0,
        )
        # A title or a category may contain a column name, so a single match is weak evidence.
        is_inconsistent = scores[delimiter].consistent_row_count < max_consistent_count / 2
        if name_count == 1 and is_inconsistent and (delimiter == " " or max_consistent_count > 2):
            return 0
        return name_count

    def compute_rank(delimiter: str) -> tuple[int, bool, DelimiterScore]:
        is_preferred = delimiter == preferred and scores[delimiter].consistent_row_count > 1
        return count_expected_names(delimiter), is_preferred, scores[delimiter]

    best_delimiter = max(rows_by_delimiter, key=compute_rank)
    if count_expected_names(best_delimiter):
        return best_delimiter
    has_single_name_line = any(
        normalize_name(line).strip('"') in expected_names for line in lines[:MAX_HEADER_SEARCH_ROWS]
    )
    if has_single_name_line or not scores[best_delimiter].consistent_row_count:
        return SINGLE_COLUMN_DELIMITER
    return best_delimiter


def _score_delimiter(rows: list[list[str]], delimiter: str) -> DelimiterScore:
    """Score the non-empty `rows` that splitting by `delimiter` gives."""
    width = _find_common_width(rows)
    # If the last row ends with a delimiter, other rows may lack that trailing empty field.
    allows_short_rows = width > 2 and not rows[-1][-1]
    consistent_rows = [
        row for row in rows if len(row) == width or (allows_short_rows and len(row) == width - 1)
    ]
    if width < 2 or len(consistent_rows) < len(rows) / 4:
        return DelimiterScore(0, 0.0)
    has_single_name = delimiter in " ," and len(rows[0]) == 1 and width == 2
    if has_single_name and all(is_literal(delimiter.join(row)) for row in rows[1:]):
        return DelimiterScore(0, 0.0)  # one column of decimal commas, or of dates with times
    scored_rows = consistent_rows[-MAX_SCORED_ROWS:]
    cells = [cell for row in scored_rows for cell in row[:MAX_SCORED_COLUMNS]]
    # A cell such as "18.0   8" would otherwise match as a number with digit grouping.
    literal_count = sum(is_literal(cell) and "  " not in cell.strip() for cell in cells)
    return DelimiterScore(len(consistent_rows), literal_count / len(cells))


def _find_common_width(rows: list[list[str]]) -> int:
    """Return the most common field count in the second half of `rows`, or 0 without rows."""
    width_counts = Counter(len(row) for row in rows[len(rows) // 2 :])
    if width_counts[1] and width_counts.total() > width_counts[1]:
        # The single-field rows may be footnotes, so count all rows that contain a literal.
        width_counts = Counter(
            len(row) for row in rows if len(row) > 1 and any(map(is_literal, row))
        )
    return max(width_counts, key=width_counts.__getitem__, default=0)
