"""Test errors by category, and the rows with the largest errors."""

import numpy as np
import pandas as pd

from tabfit.evaluation.error_analysis import (
    compute_category_errors,
    find_largest_errors,
    format_error_rows,
)

ROWS = pd.DataFrame({"#row": range(11, 19), "y": np.arange(8.0), "town": [*"AAABBBC", None]})
ERRORS = np.array([1, -2, 3, 4, -4, 10, -50, 0.5])


def test_category_errors_are_weighted_and_omit_rare_categories():
    sample_weight = np.array([1, 1, 4, 1, 1, 1, 1, 1])
    scores = compute_category_errors(ROWS[["town"]], ERRORS, sample_weight)["town"]
    actual = [(score.category, score.row_count, score.mae) for score in scores]
    assert actual == [("A", 3, 2.5), ("B", 3, 6)]


def test_rows_are_listed_by_descending_absolute_error():
    indices = find_largest_errors(ERRORS)
    assert format_error_rows(ROWS.iloc[indices], "y", ERRORS[indices])[:3] == [
        ["#row", "y", "#error", "town"],
        ["17", "6", "-50", "C"],
        ["16", "5", "10", "B"],
    ]
