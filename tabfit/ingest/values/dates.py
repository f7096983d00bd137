"""Parsing of dates and timestamps. A timestamp with a UTC offset is converted to UTC."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.errors import TabfitError
from tabfit.ingest.values.matching import extract_groups, match_regex, parse_numeric_group

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
MONTH = r"(?P<month>\d\d?)"
YEAR = r"(?P<year>\d{4}|\d\d)"
FULL_YEAR = r"(?P<year>\d{4})"
TIME_OF_DAY = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<meridiem>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<offset_hours>[-+]\d\d):?(?P<offset_minutes>\d\d)?)?"
)
UNAMBIGUOUS_PATTERNS = [
    rf"{FULL_YEAR}[-/.年] ?{MONTH}[-/.月] ?{DAY}[.日]?",
    rf"{FULL_YEAR}[-/](?P<month>\d\d)",
    rf"{DAY}\.?[- /]?{MONTH_NAME}[- /,]*{YEAR}",
    rf"{MONTH_NAME}[- ]{DAY},?[- ]{YEAR}",
    rf"{MONTH_NAME}[- ]{FULL_YEAR}",
    rf"{DAY}\. ?{MONTH}\. ?{FULL_YEAR}",
    rf"{FULL_YEAR}[- ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[- ]{FULL_YEAR}",
]
PATTERNS_BY_DATE_ORDER = {
    "day-first": [rf"{DAY}[-/]{MONTH}[-/]{YEAR}", rf"(?P<day>\d\d)\.(?P<month>\d\d)\.{YEAR}"],
    "month-first": [rf"{MONTH}[-/]{DAY}[-/]{YEAR}"],
    "year-first": [r"(?P<year>\d\d)[-/.](?P<month>\d\d)[-/.](?P<day>\d\d)"],
}

POSIX_PIVOT_YEAR = 1969
# Constants, so that no result depends on the date of the run.
MAX_PLAUSIBLE_YEAR = 2040
PREFERRED_TWO_DIGIT_PIVOT = 30

SPREADSHEET_UNIX_EPOCH = 25_569  # the serial day number of 1970-01-01
SECONDS_PER_DAY = 86_400
ISO_PROBE_SIZE = 100
VARYING_OFFSET = "varies"
TIMESTAMP_DTYPE = "M8[us]"


@dataclass
class ParsedDates:
    """Parsed timestamps. Each array has shape (row_count,)."""

    local_times: np.ndarray  # wall-clock time; NaT where a value is not a date
    utc_offsets: np.ndarray  # minutes east of UTC; NaN where a value has no offset
    two_digit_years: np.ndarray  # NaN where the year has four digits

    @classmethod
    def from_naive(cls, timestamps: np.ndarray) -> Self:
        """Wrap timestamps that have no UTC offset."""
        return cls(timestamps, np.full(len(timestamps), np.nan), np.full(len(timestamps), np.nan))

    @property
    def valid_mask(self) -> np.ndarray:
        return ~np.isnat(self.local_times)

    def fill_missing(self, other: ParsedDates) -> None:
        """Fill the NaT entries from `other`, in place."""
        fill_mask = ~self.valid_mask & other.valid_mask
        self.local_times[fill_mask] = other.local_times[fill_mask]
        self.utc_offsets[fill_mask] = other.utc_offsets[fill_mask]
        self.two_digit_years[fill_mask] = other.two_digit_years[fill_mask]

    def to_utc(self, default_offset: str | None) -> np.ndarray:
        """Convert to UTC timestamps.

        `default_offset` applies to the values without an offset. It is an offset such as +09:00, a
        time zone such as Asia/Tokyo, or VARYING_OFFSET, which makes those values NaT.
        """
        has_offset = ~np.isnan(self.utc_offsets)
        timestamps = self.local_times - _to_timedelta(
            np.where(has_offset, self.utc_offsets, 0) * 60
        )
        if default_offset == VARYING_OFFSET:
            timestamps[~has_offset] = np.datetime64("NaT", "us")
        elif default_offset:
            try:
                localized = pc.assume_timezone(
                    pa.array(timestamps[~has_offset]),
                    default_offset,
                    ambiguous="earliest",
                    nonexistent="latest",
                )
            except pa.ArrowInvalid:
                raise TabfitError(
                    f"{default_offset!r} is neither a UTC offset such as +09:00 nor a time zone"
                ) from None
            timestamps[~has_offset] = localized.to_numpy(zero_copy_only=False)
        return timestamps


def parse_dates(
    text: pa.Array, date_order: str | None, pivot_year: int | None = None
) -> ParsedDates:
    """Parse normalized text. Two-digit years map to the range [pivot_year, pivot_year + 100)."""
    with suppress(pa.ArrowInvalid):  # fast path for ISO 8601
        text[:ISO_PROBE_SIZE].cast(pa.timestamp("us"))
        return convert_typed_to_dates(text.cast(pa.timestamp("us")))
    date_patterns = UNAMBIGUOUS_PATTERNS + PATTERNS_BY_DATE_ORDER[date_order or "day-first"]
    text = pc.if_else(match_regex(text, r"\d\d"), pc.utf8_lower(text), None)
    dates = ParsedDates.from_naive(np.full(len(text), "NaT", TIMESTAMP_DTYPE))
    for date_pattern in date_patterns:
        groups = extract_groups(text, rf"^{WEEKDAY}{date_pattern}(?:(?:[t:]|,? ){TIME_OF_DAY})?$")
        if groups["year"].null_count < len(text):
            dates.fill_missing(_assemble_dates(groups, pivot_year or POSIX_PIVOT_YEAR))
            text = pc.if_else(dates.valid_mask, None, text)
        if text.null_count == len(text):
            break
    return dates


def convert_typed_to_dates(values: pa.Array) -> ParsedDates:
    """Convert an Arrow date or timestamp array."""
    time_zone = getattr(values.type, "tz", None)
    timestamps = values.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
    dates = ParsedDates.from_naive(timestamps.copy())
    dates.utc_offsets[:] = 0 if time_zone else np.nan
    return dates


def convert_seconds_to_dates(seconds: np.ndarray) -> ParsedDates:
    """Convert seconds since the Unix epoch. A time of day alone falls on 1970-01-01."""
    return ParsedDates.from_naive(np.datetime64(0, "us") + _to_timedelta(seconds))


def convert_numbers_to_dates(values: np.ndarray) -> ParsedDates:
    """Convert by magnitude: a year, a spreadsheet serial day, YYYYMMDD, or Unix time in s or ms."""

    def select_range(low: float, high: float) -> np.ndarray:
        return np.where((low <= values) & (values <= high), values, np.nan)

    january_firsts = select_range(1000, 2999) * 10_000 + 101
    yyyymmdd = np.fmin(select_range(1e7, 3e7), january_firsts)
    midnights = _compose_days(yyyymmdd // 10_000, yyyymmdd // 100 % 100, yyyymmdd % 100)
    dates = ParsedDates.from_naive(midnights)

    days_since_epoch = select_range(3000, 1e5) - SPREADSHEET_UNIX_EPOCH
    dates.fill_missing(convert_seconds_to_dates((days_since_epoch * SECONDS_PER_DAY).round()))

    unix_seconds = np.fmax(select_range(3e7, 1e11), select_range(1e11, 1e14) / 1000)
    unix_dates = convert_seconds_to_dates(unix_seconds)
    unix_dates.utc_offsets[:] = 0
    dates.fill_missing(unix_dates)
    return dates


def infer_pivot_year(two_digit_years: np.ndarray) -> int:
    """Infer a pivot year that keeps `two_digit_years` contiguous and out of the far future."""
    years = np.unique(two_digit_years).astype(int)
    if _expand_years(years, POSIX_PIVOT_YEAR).max() <= MAX_PLAUSIBLE_YEAR:
        return POSIX_PIVOT_YEAR
    # The range starts after the largest step between consecutive years, modulo 100. On a tie, as
    # when every year occurs, it ends near the present.
    steps = np.diff(years, prepend=years[-1] - 100)
    start_index = np.lexsort((abs(years - PREFERRED_TWO_DIGIT_PIVOT), -steps))[0]
    largest_step = steps[start_index]
    first_year = 2000 + years[start_index]
    middle_year = first_year + (100 - largest_step) / 2
    century_shift = 100 if middle_year > MAX_PLAUSIBLE_YEAR else 0
    return int(first_year - largest_step // 4 - century_shift)


def find_common_offset(utc_offsets: np.ndarray) -> str | None:
    """Return the only offset as ±HH:MM, VARYING_OFFSET if there are several, or else None."""
    unique_offsets = np.unique(utc_offsets[~np.isnan(utc_offsets)])
    if len(unique_offsets) != 1:
        return VARYING_OFFSET if len(unique_offsets) else None
    sign = "-" if unique_offsets[0] < 0 else "+"
    hours, minutes = divmod(abs(int(unique_offsets[0])), 60)
    return f"{sign}{hours:02}:{minutes:02}"


def _assemble_dates(groups: dict[str, pa.Array], pivot_year: int) -> ParsedDates:
    """Build timestamps from the captured groups of a date pattern and TIME_OF_DAY."""
    month = _parse_months(groups)
    day = parse_numeric_group(groups["day"]) if "day" in groups else np.ones(len(month))
    year = parse_numeric_group(groups["year"])
    is_two_digit = year < 100
    full_year = np.where(is_two_digit, _expand_years(year, pivot_year), year)
    timestamps = _compose_days(full_year, month, day) + _parse_times_of_day(groups)
    return ParsedDates(timestamps, _parse_utc_offsets(groups), np.where(is_two_digit, year, np.nan))


def _parse_months(groups: dict[str, pa.Array]) -> np.ndarray:
    """Return month numbers from digits, month names or quarters."""
    if "quarter" in groups:
        return parse_numeric_group(groups["quarter"]) * 3 - 2
    named_months = pc.add(pc.index_in(groups["month"], pa.array(MONTHS)), 1).cast(pa.string())
    return parse_numeric_group(pc.coalesce(named_months, groups["month"]))


def _parse_times_of_day(groups: dict[str, pa.Array]) -> np.ndarray:
    """Return the time since midnight, NaT where a component is out of range."""
    hour = parse_numeric_group(groups["hour"])
    minute = parse_numeric_group(groups["minute"])
    second = parse_numeric_group(groups["second"])
    is_in_range = (hour <= 24) & (minute < 60) & (second < 61)
    has_meridiem = match_regex(groups["meridiem"], "m")
    hour = np.where(has_meridiem, hour % 12 + 12 * match_regex(groups["meridiem"], "pm"), hour)
    return _to_timedelta(np.where(is_in_range, (hour * 60 + minute) * 60 + second, np.nan))


def _parse_utc_offsets(groups: dict[str, pa.Array]) -> np.ndarray:
    """Return minutes east of UTC, NaN where a value has no offset."""
    hours = parse_numeric_group(groups["offset_hours"])
    minutes = parse_numeric_group(groups["offset_minutes"])
    sign = np.where(match_regex(groups["offset_hours"], "-"), -1, 1)
    has_offset = match_regex(groups["offset_hours"], ".") | match_regex(groups["utc"], ".")
    return np.where(has_offset, (abs(hours) * 60 + minutes) * sign, np.nan)


def _expand_years(two_digit_years: np.ndarray, pivot_year: int) -> np.ndarray:
    return pivot_year + (two_digit_years - pivot_year) % 100


def _compose_days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Return midnight timestamps, NaT for a nonexistent date such as 30 February."""
    is_in_range = (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_in_range, (year - 1970) * 12 + month - 1, 0).astype(int).astype("M8[M]")
    days = months.astype("M8[D]") + (np.where(is_in_range, day, 1).astype(int) - 1)
    days[~is_in_range | (days.astype("M8[M]") != months)] = np.datetime64("NaT", "D")
    return days.astype(TIMESTAMP_DTYPE)


def _to_timedelta(seconds: np.ndarray) -> np.ndarray:
    return (seconds * 1e6).round().astype("m8[us]")
