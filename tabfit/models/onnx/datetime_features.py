"""Build the datetime features of prepare/datetime_features.py from ONNX nodes."""

import math

import numpy as np

from tabfit.models.onnx.graph import Tensor
from tabfit.prepare.datetime_features import DAYS_PER_YEAR

SECONDS_PER_DAY = 86_400
DAYS_PER_ERA = 146_097  # 400 Gregorian years
DAYS_BEFORE_UNIX_EPOCH = 719_468  # counted from 0000-03-01
DAYS_BEFORE_MARCH = 59  # in a common year
DAYS_FROM_MARCH_TO_JANUARY = 306
DECEMBER_INDEX = 9  # March is 0
UNIX_EPOCH_WEEKDAY = 3  # Thursday; Monday is 0
SATURDAY = 5
ROUNDING_FACTOR = 1e9  # the cyclical features have nine decimals


def build_datetime_features(unix_seconds: Tensor) -> list[Tensor]:
    """Return the days since the epoch, day of the month, weekend flag and cyclical features.

    The cyclical features are the sine and cosine of the phase of the year, the week and the day.
    """
    days = unix_seconds / SECONDS_PER_DAY
    whole_days = days.apply_op("Floor")
    day_of_month, day_of_year = _build_civil_date(whole_days)
    weekday = (whole_days + UNIX_EPOCH_WEEKDAY) % 7
    phases = (day_of_year / DAYS_PER_YEAR, weekday / 7, days - whole_days)
    sinusoids = [
        (phase * (2 * math.pi) + shift).apply_op("Sin")
        for phase in phases
        for shift in (0, math.pi / 2)
    ]
    is_weekend = weekday // SATURDAY
    rounded = [(value * ROUNDING_FACTOR).apply_op("Round") / ROUNDING_FACTOR for value in sinusoids]
    return [days, day_of_month, is_weekend, *rounded]


def _build_civil_date(whole_days: Tensor) -> tuple[Tensor, Tensor]:
    """Return the day of the month, from 1, and the day of the year, from 0.

    This is Howard Hinnant's `civil_from_days`, with his constants. Its years start in March.
    """
    day_of_era = (whole_days + DAYS_BEFORE_UNIX_EPOCH) % DAYS_PER_ERA
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36_524 - day_of_era // 146_096) // 365
    days_since_march = day_of_era - (year * 365 + year // 4 - year // 100)
    month_index = (days_since_march * 5 + 2) // 153
    day_of_month = days_since_march - (month_index * 153 + 2) // 5 + 1

    def is_year_multiple_of(period: int) -> Tensor:
        return (year % period).apply_predicate("Equal", 0).cast(np.float64)

    leap_days = is_year_multiple_of(4) - is_year_multiple_of(100) + is_year_multiple_of(400)
    day_of_year = days_since_march + DAYS_BEFORE_MARCH + leap_days
    is_january_or_february = month_index.apply_predicate("Greater", DECEMBER_INDEX)
    days_since_january = days_since_march - DAYS_FROM_MARCH_TO_JANUARY
    return day_of_month, day_of_year.replace_where(is_january_or_february, days_since_january)
