"""Infer each column's content type, and the decimal marks or date orders that fit its values."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.ingest.raw_table import RawTable, get_column, is_string_array, split_by_type
from tabfit.ingest.values.dates import PATTERNS_BY_DATE_ORDER, parse_dates
from tabfit.ingest.values.durations import parse_durations
from tabfit.ingest.values.matching import match_regex
from tabfit.ingest.values.missing import clean_value_text
from tabfit.ingest.values.numbers import parse_numeric_literals, parse_quantities

# What the values parse as. A column's ValueType also depends on its name and on params.yaml.
ContentType = Literal["number", "duration", "date", "category"]

FORMATS_BY_CONTENT_TYPE: dict[ContentType, tuple[str, ...]] = {
    "number": ("point", "comma"),
    "date": tuple(PATTERNS_BY_DATE_ORDER),
}
# Matches a number whose point cannot be a thousands separator.
DECIMAL_POINT_PATTERN = r"\.(\d{0,2}|\d{4,}|.*[eE].*)$|^[-+]?(0\d*|\d{4,})?\."
DIGIT_OR_BOOLEAN_PATTERN = r"(?i)\d|^true$|^false$"
FAST_PATH_ROW_COUNT = 100
MAX_TYPICAL_YEAR_SPAN = 9


class ColumnSample:
    """A column's values in one chunk. Its length is the number of non-missing values."""

    def __init__(self, array: pa.Array, missing_tokens: list[str]) -> None:
        parts = split_by_type(array)
        self.missing_tokens = missing_tokens
        self.raw_text = next(filter(is_string_array, parts), pa.array([], pa.string()))
        self.typed_arrays = [part.drop_null() for part in parts if not is_string_array(part)]
        # None unless all of raw_text is numeric literals and missing values.
        self.numeric_literals = parse_numeric_literals(self.raw_text)

    @cached_property
    def value_counts(self) -> tuple[pa.Array, np.ndarray]:
        """The normalized text of each unique non-missing string, and the strings' counts."""
        counted = pc.value_counts(self.raw_text)
        text = clean_value_text(counted.field("values"), self.missing_tokens)
        return text.drop_null(), counted.field("counts").filter(text.is_valid()).to_numpy()

    @property
    def has_censored_values(self) -> bool:
        """Whether any value is censored, such as <6."""
        return self.numeric_literals is None and bool(
            match_regex(self.value_counts[0], "^[<>≤≥]").any()
        )

    def has_only_numeric_literals(self, decimal: str | None) -> bool:
        """Return whether every string is empty or a numeric literal without a decimal comma."""
        if self.numeric_literals is None or decimal == "comma":
            return False
        return not match_regex(self.raw_text.filter(np.isnan(self.numeric_literals)), ".").any()

    def count_typed_values(self, content_type: ContentType) -> int:
        """Count the values that the file itself stores as `content_type`."""
        return sum(
            len(array)
            for array in self.typed_arrays
            if _get_content_type(array.type) == content_type
        )

    def __len__(self) -> int:
        if self.numeric_literals is None:
            text_count = self.value_counts[1].sum()
        else:
            text_count = (~np.isnan(self.numeric_literals)).sum()
        return int(text_count) + sum(map(len, self.typed_arrays))


@dataclass
class TypeInference:
    """The inferred content type of a column, and the formats that fit it.

    `candidate_formats` tie for the most parsed values. `likely_formats` are the plausible ones
    among them, the most likely first, and they disagree on `ambiguous_value`.
    """

    sample: ColumnSample
    content_type: ContentType
    parsed_count: int  # of the values that parse as the content type
    candidate_formats: list[str] = field(default_factory=list)
    likely_formats: list[str] = field(default_factory=list)
    ambiguous_value: str | None = None

    @property
    def is_fully_parsed(self) -> bool:
        return self.parsed_count == len(self.sample)

    def get_unambiguous_format(self, default_format: str | None = None) -> str | None:
        """Return the format that the values determine, or None if several fit.

        A format that is only more likely does not override a `default_format` that also fits.
        """
        default_fits = default_format in self.candidate_formats
        formats = self.candidate_formats if default_fits else self.likely_formats
        return formats[0] if len(formats) == 1 else None


def infer_column_types(
    raw_table: RawTable, candidate_types: dict[str, list[ContentType]], missing_tokens: list[str]
) -> dict[str, TypeInference]:
    """Infer the type of each column in `candidate_types`, choosing among those listed for it.

    Read further chunks only while a column is empty, or is ambiguous and no column of the same
    type determines a format.
    """
    inferences: dict[str, TypeInference] = {}
    pending_names = list(candidate_types)
    for chunk in raw_table.iter_chunks():
        for name in pending_names:
            sample = ColumnSample(get_column(chunk, name), missing_tokens)
            previous = inferences.get(name)
            if previous is None or not len(previous.sample):
                inferences[name] = _select_content_type(sample, candidate_types[name])
                continue
            current = _evaluate_content_type(sample, previous.content_type)
            if current.get_unambiguous_format():
                previous.candidate_formats = current.candidate_formats
                previous.likely_formats = current.likely_formats
        pending_names = _find_pending_columns(inferences)
        if not pending_names:
            break
    empty_sample = ColumnSample(pa.array([], pa.string()), missing_tokens)
    return {
        name: inferences.get(name) or _select_content_type(empty_sample, content_types)
        for name, content_types in candidate_types.items()
    }


def _find_pending_columns(inferences: dict[str, TypeInference]) -> list[str]:
    """Return the names of the columns whose inference needs another chunk."""
    resolved_types = {
        inference.content_type
        for inference in inferences.values()
        if inference.get_unambiguous_format()
    }
    return [
        name
        for name, inference in inferences.items()
        if not len(inference.sample)
        or (inference.ambiguous_value and inference.content_type not in resolved_types)
    ]


def _select_content_type(sample: ColumnSample, candidate_types: list[ContentType]) -> TypeInference:
    """Select the candidate type that parses the most values.

    If "category" is a candidate, any other type must parse a majority of the values.
    """
    allows_category = "category" in candidate_types
    if allows_category and sample.numeric_literals is None and not sample.typed_arrays:
        text, counts = sample.value_counts
        if counts[match_regex(text, DIGIT_OR_BOOLEAN_PATTERN)].sum() < len(sample) / 2:
            return TypeInference(sample, "category", len(sample))
    parsable_types = [candidate for candidate in candidate_types if candidate != "category"]
    best = _evaluate_content_type(sample, parsable_types[0])
    for content_type in parsable_types[1:]:
        if best.is_fully_parsed:
            break
        inference = _evaluate_content_type(sample, content_type)
        if inference.parsed_count > best.parsed_count:
            best = inference
    if allows_category and len(sample) and best.parsed_count <= len(sample) / 2:
        return TypeInference(sample, "category", len(sample))
    return best


def _evaluate_content_type(sample: ColumnSample, content_type: ContentType) -> TypeInference:
    """Parse the sample as `content_type` in every format, and compare the results."""
    if content_type == "number" and sample.numeric_literals is not None:
        return _evaluate_numeric_literals(sample)
    text, counts = sample.value_counts
    typed_count = sample.count_typed_values(content_type)
    if content_type == "duration":
        valid_mask = ~np.isnan(parse_durations(text, None))
        return TypeInference(sample, content_type, typed_count + int(counts[valid_mask].sum()))

    values_by_format = {
        value_format: _parse_in_format(text, content_type, value_format)
        for value_format in FORMATS_BY_CONTENT_TYPE[content_type]
    }
    parsed_counts = {
        value_format: int(counts[~np.isnan(values)].sum())
        for value_format, values in values_by_format.items()
    }
    max_count = max(parsed_counts.values())
    candidates = [name for name, count in parsed_counts.items() if count == max_count]
    likely_formats = candidates
    if "year-first" in candidates[1:]:
        year_last_formats = candidates[:-1]
        if _is_year_last(text, values_by_format[candidates[0]], values_by_format["year-first"]):
            likely_formats = year_last_formats
        else:
            likely_formats = ["year-first", *year_last_formats]
    ambiguous_value = _find_ambiguous_value(
        text, [values_by_format[name] for name in likely_formats]
    )
    return TypeInference(
        sample, content_type, typed_count + max_count, candidates, likely_formats, ambiguous_value
    )


def _parse_in_format(text: pa.Array, content_type: ContentType, value_format: str) -> np.ndarray:
    if content_type == "number":
        return parse_quantities(text, value_format).values
    return parse_dates(text, value_format).local_times


def _find_ambiguous_value(text: pa.Array, interpretations: list[np.ndarray]) -> str | None:
    """Return the first string that the first interpretation and another parse differently."""
    reference, *alternatives = interpretations
    ambiguous_mask = np.zeros(len(text), bool)
    for values in alternatives:
        ambiguous_mask |= (values != reference) & ~np.isnan(values) & ~np.isnan(reference)
    return text[int(ambiguous_mask.argmax())].as_py() if ambiguous_mask.any() else None


def _evaluate_numeric_literals(sample: ColumnSample) -> TypeInference:
    """Evaluate numeric literals, where the only question is whether "." separates thousands."""
    parsed_count = (
        len(sample) - sample.count_typed_values("date") - sample.count_typed_values("duration")
    )
    for text in (sample.raw_text[:FAST_PATH_ROW_COUNT], sample.raw_text):
        text_with_point = text.filter(pc.match_substring(text, "."))
        if match_regex(text_with_point, DECIMAL_POINT_PATTERN).any():
            return TypeInference(sample, "number", parsed_count, ["point"], ["point"])
    formats = list(FORMATS_BY_CONTENT_TYPE["number"])
    ambiguous_value = text_with_point[0].as_py() if len(text_with_point) else None
    return TypeInference(sample, "number", parsed_count, formats, formats, ambiguous_value)


def _is_year_last(
    text: pa.Array, year_last_dates: np.ndarray, year_first_dates: np.ndarray
) -> bool:
    """Guess whether the year is the last field of dates such as 01/02/03.

    Days that are misread as years span decades. With hyphens the year often comes first, so
    year-last needs a larger difference in span.
    """
    year_last_span = _compute_year_span(year_last_dates)
    year_first_span = _compute_year_span(year_first_dates)
    if match_regex(text, r"^\d\d-\d\d-\d\d\b").any():
        return year_first_span > 2 * year_last_span
    return year_first_span >= year_last_span or year_last_span <= MAX_TYPICAL_YEAR_SPAN


def _compute_year_span(dates: np.ndarray) -> int:
    years = dates[~np.isnat(dates)].astype("M8[Y]").astype(int)
    return int(np.ptp(years)) if len(years) else 0


def _get_content_type(data_type: pa.DataType) -> ContentType:
    if pa.types.is_time(data_type) or pa.types.is_duration(data_type):
        return "duration"
    return "date" if pa.types.is_temporal(data_type) else "number"
