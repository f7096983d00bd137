"""Paired errors of two revisions."""

import pandas as pd

from tabfit.evaluation.paired_errors import compute_paired_fold_maes


def test_shared_rows_are_paired_and_scored_against_the_new_target():
    old = pd.DataFrame({"#row": [1, 2, 3], "#fold": [0, 0, 1], "#true": 0.0, "m": [1.0, 9.0, 3.0]})
    new = pd.DataFrame({"#row": [7, 8, 9], "#fold": [0, 0, 1], "#true": 5.0, "m": [4.0, 99, 7.0]})
    fold_maes = compute_paired_fold_maes(old, new, pd.Series({7: 1, 9: 3}), "m", "m")
    assert fold_maes.to_dict("list") == {"before": [4, 2], "after": [1, 2]}
