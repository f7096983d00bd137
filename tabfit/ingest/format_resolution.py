"""Resolve each column's decimal mark and date order, which its own values may leave ambiguous."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tabfit.core.schema import Column
from tabfit.ingest.errors import FixableDataError, SuggestedFix
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.type_inference import TypeInference
from tabfit.ingest.values.numbers import parse_quantities

# Each value is a field of both ReadOptions and ColumnFormat.
FORMAT_KEYS_BY_CONTENT_TYPE = {"number": "decimal", "date": "date_order"}
MAX_LOG10_MAGNITUDE_DISTANCE = 1.3


@dataclass
class ResolvedFormats:
    """Table-wide formats by format key, and errors by column name.

    A table-wide format is the option's value, else the one that the columns agree on, else None.
    """

    table_formats: dict[str, str | None] = field(default_factory=dict)
    ambiguity_errors: dict[str, FixableDataError] = field(default_factory=dict)


def resolve_formats(
    columns: dict[str, Column],
    inferences: dict[str, TypeInference],
    options: ReadOptions,
    delimiter: str | None,
    delimiter_changed: bool = False,
) -> ResolvedFormats:
    """Set each column's decimal mark or date order in place, replacing its default format.

    The order of precedence is:

    1. the value in `options`;
    2. the format that the column's own values determine;
    3. a non-default format that other columns determine;
    4. if the delimiter differs from the training table's, the decimal mark that gives the
       column's typical magnitude;
    5. the default format, which is the one that the column has on entry.
    """
    resolved = ResolvedFormats()
    for content_type, key in FORMAT_KEYS_BY_CONTENT_TYPE.items():
        names = [name for name in inferences if inferences[name].content_type == content_type]
        defaults = {name: getattr(columns[name].format, key) for name in names}
        detected = {name: inferences[name].get_unambiguous_format(defaults[name]) for name in names}
        explicit_format = getattr(options, key)
        resolved.table_formats[key] = explicit_format or _get_unique_format(set(detected.values()))
        changed_format = _get_unique_format(
            {detected[name] for name in names if detected[name] != defaults[name]}
        )

        for name in names:
            column = columns[name]
            inference = inferences[name]
            value_format = explicit_format or detected[name]
            if not value_format and changed_format in inference.candidate_formats:
                value_format = changed_format
            if not value_format and content_type == "number" and delimiter_changed:
                value_format = _choose_decimal_by_magnitude(
                    inference.ambiguous_value, column.typical_magnitude
                )
            if not value_format and defaults[name] in inference.candidate_formats:
                value_format = defaults[name]
            if not value_format and inference.ambiguous_value:
                value_format = inference.likely_formats[0]
                # A number such as 1.234 is reported as ambiguous only if the delimiter is ";".
                if content_type == "date" or "," in inference.ambiguous_value or delimiter == ";":
                    resolved.ambiguity_errors[name] = FixableDataError(
                        f"column {name!r}: {inference.ambiguous_value!r} is ambiguous",
                        SuggestedFix(key, tuple(inference.likely_formats), is_choice=True),
                    )
            column.format = column.format.model_copy(update={key: value_format})
    return resolved


def _get_unique_format(formats: set[str | None]) -> str | None:
    """Return the only format other than None, or None if there is not exactly one."""
    formats = formats - {None}
    return formats.pop() if len(formats) == 1 else None


def _choose_decimal_by_magnitude(
    ambiguous_value: str | None, magnitude: float | None
) -> str | None:
    """Return the decimal mark with which `ambiguous_value` is close to `magnitude`, if any.

    The two interpretations of 1.234 differ by a factor of 1000, so at most one is close.
    """
    if not ambiguous_value or not magnitude:
        return None
    for decimal in ("point", "comma"):
        value = abs(parse_quantities(pa.array([ambiguous_value]), decimal).values[0])
        if value and abs(np.log10(value / magnitude)) < MAX_LOG10_MAGNITUDE_DISTANCE:
            return decimal
    return None
