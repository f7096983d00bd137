"""Cyclical encoding of dates."""

import numpy as np
import pandas as pd
import pytest

from tabfit.prediction import predict


def test_one_month_of_data_is_extrapolated_as_a_trend_and_not_as_a_cycle(study):
    times = pd.date_range("2024-03-01", periods=186, freq="4h")
    y = 100 + np.arange(186) / 3 + np.random.default_rng(0).normal(0, 1, 186)
    study.run(pd.DataFrame({"when": times, "y": y}))
    new_rows = pd.DataFrame({"when": ["2024-03-31 20:00", "2024-04-01 00:00", "2024-04-05 00:00"]})
    assert list(predict(new_rows)["prediction"]) == pytest.approx([161.7, 162, 170], abs=1)
