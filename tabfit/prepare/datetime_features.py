"""Datetime features: a linear trend, calendar fields and cyclical encodings."""

import numpy as np
import pandas as pd

CYCLES = ("year", "week", "day")
# The suffixes of the feature names, in the order of `compute_datetime_features`.
DATETIME_FEATURES = (
    "trend",
    "day of month",
    "weekend",
    *(f"{cycle} {function}" for cycle in CYCLES for function in ("sin", "cos")),
)
DAYS_PER_YEAR = 365.25
SATURDAY = 5  # in pandas' day_of_week
CYCLICAL_DECIMALS = 9  # rounding removes last-bit differences between math libraries
# By prefix of the feature's suffix, the number of days that the training rows must span: about two
# periods of a cycle, but only one year.
MIN_SPAN_DAYS = {"year": 350, "day of month": 60, "week": 13, "day ": 1.9}
MIN_MONTH_COUNT = 10  # distinct months that the yearly cycle requires within a span under two years
MIN_STD = 0.05


def compute_datetime_features(timestamps: pd.Series) -> list[pd.Series]:
    """Compute one series for each of `DATETIME_FEATURES`. The trend is in days since 1970."""
    # float64 is required: in float32, timestamps a minute apart would be equal.
    days = (timestamps - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
    weekday = timestamps.dt.day_of_week.astype(float)
    phases = ((timestamps.dt.day_of_year - 1) / DAYS_PER_YEAR, weekday / 7, days % 1)
    cyclical_features = [
        function(2 * np.pi * phase).round(CYCLICAL_DECIMALS)
        for phase in phases
        for function in (np.sin, np.cos)
    ]
    return [days, timestamps.dt.day.astype(float), weekday // SATURDAY, *cyclical_features]


def find_unidentifiable_features(rows: pd.DataFrame, column_name: str) -> list[str]:
    """Return the datetime features that are confounded with the trend or nearly constant in `rows`.

    A model would fit them as part of the trend, and extrapolate badly where the cycle reverses.
    """
    days = rows[f"{column_name} trend"].dropna().to_numpy()
    span_days = np.ptp(days) if len(days) else 0
    month_count = len(np.unique(days // (DAYS_PER_YEAR / 12) % 12))

    def is_identifiable(suffix: str) -> bool:
        min_span = next(span for prefix, span in MIN_SPAN_DAYS.items() if suffix.startswith(prefix))
        if suffix.startswith("year") and span_days < 2 * min_span and month_count < MIN_MONTH_COUNT:
            return False
        return span_days >= min_span and rows[f"{column_name} {suffix}"].std() >= MIN_STD

    return [
        f"{column_name} {suffix}" for suffix in DATETIME_FEATURES[1:] if not is_identifiable(suffix)
    ]
