"""Detect rows that contain totals or averages of other rows.

A caption such as "Total" is not sufficient, since Total is also a company: the row's values must
also equal the aggregates.
"""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.ingest.values.matching import match_regex, to_bool_mask

TOTAL_WORDS_PATTERN = (
    r"(sub-?)?tota(l|ls|le|les|ux|al|lt)|sum|summe|summa|suma|somme|\w*summe|(ins)?gesamt\w*"
    r"|ergebnis|razem|celkem|toplam|average|mean|mittelwert|moyenne|overall|all"
)
CAPTION_PATTERN = rf"(?i)\b({TOTAL_WORDS_PATTERN})\b|итого|всего|合計|合计|小計|小计|総計|总计"
# These captions identify a total row regardless of its values.
UNAMBIGUOUS_CAPTION_PATTERN = (
    r"(?i)^\W*(grand total|sub-? ?total|gesamtergebnis|zwischensumme|total général)\W*$"
)
MAX_CANDIDATE_ROWS = 5000  # per chunk; with more, the caption is an ordinary category
CAPTIONED_RTOL = 2e-3
UNCAPTIONED_RTOL = 1e-9
TRAILING_TOTAL_RTOL = 1e-3
MIN_TRAILING_TOTAL_RATIO = 3  # of a total to the largest of its terms


class TotalRowDetector:
    """Finds total rows chunk by chunk, keeping running aggregates of the numeric columns.

    Aggregates have shape (2, column_count): the sums, then the counts of non-missing values.
    """

    def __init__(self, column_count: int) -> None:
        self._section_aggregates = np.zeros((2, column_count))  # since the last total row
        self._table_aggregates = np.zeros((2, column_count))

    def find_totals(self, captions: list[pa.Array], columns: list[np.ndarray]) -> np.ndarray:
        """Return a mask of the rows that are sums or means of the rows above or below them.

        `captions` are text columns and `columns` are the numeric columns of the same chunk.
        """
        row_count = len(columns[0])
        caption_mask, unambiguous_mask, empty_mask = _match_captions(captions)
        candidate_mask = caption_mask | empty_mask if len(columns) > 1 else caption_mask
        if candidate_mask.sum() > MAX_CANDIDATE_ROWS:
            candidate_mask = unambiguous_mask
        indices = np.flatnonzero(candidate_mask | unambiguous_mask).tolist()
        chunk_aggregates = []
        if caption_mask.any():
            chunk_aggregates = [_compute_aggregates([values[~caption_mask] for values in columns])]

        total_mask = unambiguous_mask.copy()
        start = 0
        for index, next_index in zip(indices, [*indices[1:], row_count], strict=False):
            self._accumulate_rows([values[start:index] for values in columns])
            row = np.array([values[index] for values in columns])
            has_caption = caption_mask[index]
            references = [self._section_aggregates, self._table_aggregates]
            if has_caption:
                rows_below = [values[index + 1 : next_index] for values in columns]
                references += [_compute_aggregates(rows_below), *chunk_aggregates]
            total_mask[index] |= any(
                _matches_aggregates(row, aggregates, has_caption) for aggregates in references
            )
            start = index
            if total_mask[index]:
                start += 1
                self._section_aggregates = np.zeros_like(self._table_aggregates)
        self._accumulate_rows([values[start:] for values in columns])
        return total_mask

    def _accumulate_rows(self, columns: list[np.ndarray]) -> None:
        aggregates = _compute_aggregates(columns)
        self._section_aggregates += aggregates
        self._table_aggregates += aggregates


def _match_captions(captions: list[pa.Array]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return row masks: a total's caption, an unambiguous one, and an empty first text column."""
    caption_mask = np.zeros(len(captions[0]), bool)
    unambiguous_mask = np.zeros(len(captions[0]), bool)
    for column_index, text in enumerate(captions):
        encoded = text.fill_null("").dictionary_encode()
        indices = encoded.indices.to_numpy()
        caption_mask |= match_regex(encoded.dictionary, CAPTION_PATTERN)[indices]
        unambiguous_mask |= match_regex(encoded.dictionary, UNAMBIGUOUS_CAPTION_PATTERN)[indices]
        if column_index == 0:
            empty_mask = to_bool_mask(pc.equal(encoded.dictionary, ""))[indices]
    return caption_mask, unambiguous_mask, empty_mask


def _compute_aggregates(columns: list[np.ndarray]) -> np.ndarray:
    """Return the sum and the count of each column's non-missing values, shape (2, column_count)."""
    non_missing = [
        values[~np.isnan(values)] if np.isnan(values.sum()) else values for values in columns
    ]
    return np.array([[values.sum() for values in non_missing], list(map(len, non_missing))], float)


def _matches_aggregates(row: np.ndarray, aggregates: np.ndarray, has_caption: bool) -> bool:
    """Return whether the row's nonzero values are totals according to `aggregates`.

    Without a caption, all of them must be exact sums, and there must be at least two. With one,
    either a third of them are sums, or there are at least two and each is a sum or a mean.
    """
    sums, counts = aggregates
    nonzero_mask = ~np.isnan(row) & (row != 0)
    nonzero_count = nonzero_mask.sum()
    rtol = CAPTIONED_RTOL if has_caption else UNCAPTIONED_RTOL
    sum_mask = nonzero_mask & np.isclose(row, sums, rtol=rtol, atol=0)
    if not has_caption:
        return (sum_mask & (counts > 2)).sum() == nonzero_count > 1
    mean_mask = nonzero_mask & (counts > 2) & np.isclose(row * counts, sums, rtol=rtol, atol=0)
    if (sum_mask & (counts > 1)).sum() >= max(nonzero_count / 3, 1):
        return True
    return (sum_mask | mean_mask).sum() == nonzero_count > 1


@dataclass
class TrailingTotalDetector:
    """Checks whether a column's last value is the sum of the others, whatever its caption."""

    last_value: float = 0.0
    preceding_sum: float = 0.0
    preceding_max_abs: float = 0.0

    def update(self, values: np.ndarray) -> None:
        """Process the column's next chunk, skipping missing values."""
        values = np.append(self.last_value, values[~np.isnan(values)])
        self.preceding_sum += float(values[:-1].sum())
        self.preceding_max_abs = float(np.abs(values[:-1]).max(initial=self.preceding_max_abs))
        self.last_value = float(values[-1])

    @property
    def is_total(self) -> bool:
        """Whether the last value is the sum, and too large for that to be a coincidence."""
        is_large = abs(self.last_value) > MIN_TRAILING_TOTAL_RATIO * self.preceding_max_abs
        return is_large and math.isclose(
            self.last_value, self.preceding_sum, rel_tol=TRAILING_TOTAL_RTOL
        )
