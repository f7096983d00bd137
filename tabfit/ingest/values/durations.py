"""Parsing of durations and times of day into seconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.ingest.values.dates import MONTH_NAME
from tabfit.ingest.values.matching import extract_groups, match_regex, parse_numeric_group

NUMBER = r"\d+(?:[.,]\d+)?"
# Colon-separated fields, such as 12:30 or 1:02:30.5.
CLOCK_PATTERN = (
    r"^(?P<minus>-)?(?:(?P<days>\d+)(?: days?,? |[-.]))??(?P<first>\d+):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?(?: ?(?P<meridiem>[ap])\.?m\.?)?"
    rf"(?: \d\d? {MONTH_NAME}| ?(?:h|hrs?|uhr))?$"  # an arrival time may include its date
)
DOTTED_CLOCK_PATTERN = r"^([01]\d|2[0-4])\.([0-5]\d)\.([0-5]\d)$"
# Numbers with units, such as 2h 30min or PT2H30M.
DURATION_PATTERN = (
    rf"^(?P<minus>-)?p?(?:(?P<days>{NUMBER}) ?d(?:ays?)?,? ?)?t?"
    rf"(?:(?P<hours>{NUMBER}) ?h(?:ours?|rs?)?\.?,? ?)?"
    rf"(?:(?P<minutes>{NUMBER}) ?m(?:in(?:ute)?s?)?\.?,? ?)?"
    rf"(?:(?P<seconds>{NUMBER}) ?s(?:ec(?:ond)?s?)?)?$"
)
SECONDS_PER_UNIT = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
SECONDS_PER_DAY = SECONDS_PER_UNIT["days"]
MAX_SHORT_DURATION_HOURS = 5


def parse_durations(text: pa.Array, clock_format: str | None) -> np.ndarray:
    """Parse normalized text into seconds, NaN where a value is not a duration.

    `clock_format` is "m:s" if 12:30 means minutes and seconds, and otherwise "h:m" or None.
    """
    text = _normalize_clock_text(text)
    clock_seconds = _parse_clock_notation(text, clock_format)
    seconds = np.where(np.isnan(clock_seconds), _parse_unit_notation(text), clock_seconds)
    return seconds * np.where(match_regex(text, "^-"), -1, 1)


def convert_typed_to_seconds(values: pa.Array) -> np.ndarray | None:
    """Convert an Arrow duration or time array to seconds. Return None for any other type."""
    if pa.types.is_time(values.type):
        values = values.cast(pa.time64("us"), safe=False).cast(pa.int64()).cast(pa.duration("us"))
    if not pa.types.is_duration(values.type):
        return None
    return values.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")


def infer_clock_format(text: pa.Array) -> str:
    """Infer whether two-field values such as 12:30 are "h:m" or "m:s".

    They are "m:s" if one is not a time of day (34:10), if one has a fraction, or if the
    three-field values are short durations (1:02:30).
    """
    groups = extract_groups(_normalize_clock_text(text), CLOCK_PATTERN)
    first_field = parse_numeric_group(groups["first"])
    has_three_fields = match_regex(groups["third"], ".")
    has_two_fields = ~np.isnan(first_field) & ~has_three_fields
    if not has_two_fields.any() or match_regex(groups["meridiem"], ".").any():
        return "h:m"
    max_first_field = first_field[has_two_fields].max()
    if max_first_field > 24 or (has_two_fields & match_regex(groups["fraction"], ".")).any():
        return "m:s"
    if has_three_fields.any():
        max_hours = first_field[has_three_fields].max()
        if max_hours <= MAX_SHORT_DURATION_HOURS and max_hours < max_first_field:
            return "m:s"
    return "h:m"


def _parse_clock_notation(text: pa.Array, clock_format: str | None) -> np.ndarray:
    """Return unsigned seconds, NaN where a value does not match CLOCK_PATTERN."""
    groups = extract_groups(text, CLOCK_PATTERN)
    first_field, second_field, third_field, days, fraction = (
        parse_numeric_group(groups[name])
        for name in ("first", "second", "third", "days", "fraction")
    )
    has_meridiem = match_regex(groups["meridiem"], ".")
    has_three_fields = match_regex(groups["third"], ".")
    has_fraction = match_regex(groups["fraction"], ".")
    is_pm = match_regex(groups["meridiem"], "p")
    first_field = np.where(has_meridiem, first_field % 12 + 12 * is_pm, first_field)
    starts_with_minutes = (
        ~has_three_fields & ~has_meridiem & ((clock_format == "m:s") | has_fraction)
    )
    two_field_total = first_field * 60 + second_field
    seconds = np.where(starts_with_minutes, two_field_total, two_field_total * 60 + third_field)
    seconds += days * SECONDS_PER_DAY + fraction
    return seconds


def _parse_unit_notation(text: pa.Array) -> np.ndarray:
    """Return unsigned seconds, NaN where a value does not match DURATION_PATTERN."""
    groups = extract_groups(pc.if_else(match_regex(text, r"\d"), text, None), DURATION_PATTERN)
    seconds = np.zeros(len(text))
    for unit, unit_seconds in SECONDS_PER_UNIT.items():
        seconds += parse_numeric_group(groups[unit]) * unit_seconds
    return seconds


def _normalize_clock_text(text: pa.Array) -> pa.Array:
    """Convert to lowercase, and rewrite 12.30.45 as 12:30:45."""
    return pc.replace_substring_regex(pc.utf8_lower(text), DOTTED_CLOCK_PATTERN, r"\1:\2:\3")
