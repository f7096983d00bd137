"""The time of each row, from one column or from separate year, month, day and hour columns."""

import numpy as np
import pandas as pd

from tabfit.core.schema import DATE_PARTS

MAX_HOUR = 24


def compose_times(columns: list[pd.Series]) -> pd.Series:
    """Return the only one of `columns`, or combine them as DATE_PARTS. An invalid date is NaT."""
    if len(columns) == 1:
        return columns[0]
    parts = {"day": 1.0} | dict(zip(DATE_PARTS, map(_parse_date_part, columns), strict=False))
    frame = pd.DataFrame(parts)
    hours = frame.pop("hour") if "hour" in frame else pd.Series(0.0, frame.index)
    days = pd.to_datetime(frame.where(frame % 1 == 0), errors="coerce")
    return days + pd.to_timedelta(hours.where(hours.between(0, MAX_HOUR)), unit="h")


def convert_to_days(times: pd.Series) -> np.ndarray:
    """Convert dates to days since 1970. Numbers are returned unchanged."""
    if times.dtype.kind == "M":
        times = (times - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
    return times.to_numpy(float)


def _parse_date_part(values: pd.Series) -> pd.Series:
    """Return numbers unchanged, and parse categories as numbers or as English month names."""
    if values.dtype.kind == "f":
        return values
    strings = values.astype(str)
    months = pd.to_datetime(strings.str[:3], format="%b", errors="coerce").dt.month
    return pd.to_numeric(strings, errors="coerce").fillna(months).astype(float)
