"""The corrected resampled t-test."""

import numpy as np
import pytest

from tabfit.evaluation.significance import compare_scores
from tabfit.models.training_record import FoldRecord

FOLDS = [FoldRecord(fit_row_count=80, eval_row_count=20, fingerprint=0)] * 10
T_CRITICAL_VALUE = 2.262157  # two-sided 95%, with 9 degrees of freedom


def test_the_confidence_interval_uses_the_nadeau_bengio_correction():
    result = compare_scores([5.0] * 10, [6.0, 8.0] * 5, FOLDS)
    margin = T_CRITICAL_VALUE * np.sqrt((1 / 10 + 20 / 80) * 10 / 9)
    assert (result.change, result.low, result.high) == pytest.approx((2, 2 - margin, 2 + margin))
    assert result.verdict == "worse"
    assert compare_scores([6.0, 8.0] * 5, [5.0] * 10, FOLDS).verdict == "better"
    for new_maes in ([5.0] * 10, [5.0 + 1e-9] * 10, [5.0, 7.0] * 5):
        assert compare_scores([5.0] * 10, new_maes, FOLDS).verdict == "no clear difference"
