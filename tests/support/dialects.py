"""Random tables of mixed types, and their serialization in random CSV dialects."""

import csv
import gzip
import io
import random

import numpy as np
import pandas as pd

TOWNS = ["zürich", "são paulo", "a, b; c", 'the "old" one', "na", "none"]
# The decimal mark and the digit group separator.
NUMBER_FORMATS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"), (".", "'")]
DATE_FORMATS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y/%m/%d",
    "%d-%b-%y",
    "%Y-%m-%dT%H:%M:%S",
]
MISSING_TOKENS = ["?", "NA", "n/a", "NaN", "#N/A", "-"]
BOOLEAN_TOKENS = [("0", "1"), ("false", "true"), ("FALSE", "TRUE")]
PREAMBLES = [[], [["Sales report"], []], [["Exported", "2024-05-01"], ["Rows", "40"], []]]


def make_mixed_type_table(seed):
    """Return numbers, categories, booleans and dates, with the columns in random order."""
    rng = np.random.default_rng(seed)
    row_count = int(rng.integers(12, 60))
    first_day = pd.Timestamp("2020-01-25")
    table = pd.DataFrame(
        {
            "price": (rng.normal(size=row_count) * 1e4).round(2),
            "count": rng.integers(0, 3_000_000, row_count).astype(float),
            "town": rng.choice(TOWNS, row_count),
            "sold": rng.integers(0, 2, row_count).astype(float),
            "day": (first_day + pd.to_timedelta(rng.integers(0, 900, row_count), "D")).as_unit(
                "us"
            ),
            "y": rng.uniform(size=row_count).round(4),
        }
    )
    table.loc[0, "day"] = first_day  # a day above 12 makes the date order unambiguous
    table.loc[rng.choice(range(1, row_count), 3), "price"] = np.nan
    return table[list(rng.permutation(table.columns))]


def make_ambiguous_table(seed):
    """Add columns with values such as 1.234 and 12,345, whose decimal mark is ambiguous."""
    table = make_mixed_type_table(seed)
    rng = np.random.default_rng(seed)
    return table.assign(
        dose=rng.uniform(1, 9, len(table)).round(3), seats=rng.integers(1000, 90_000, len(table))
    )


def find_unambiguous_date_indices(table):
    """Return the indices of the rows whose day cannot be parsed as a month."""
    return np.flatnonzero(table["day"].dt.day > 12).tolist()


def serialize_in_dialect(table, dialect_seed):
    """Return `table` as the bytes of a text file, in a dialect that `dialect_seed` selects."""
    rng = random.Random(dialect_seed)
    delimiter = rng.choice(",;\t| ")
    is_space_delimited = delimiter == " "
    decimal_mark, group_separator = rng.choice(NUMBER_FORMATS)
    date_format = rng.choice(DATE_FORMATS)
    missing_token = rng.choice(MISSING_TOKENS if is_space_delimited else [*MISSING_TOKENS, ""])
    convert_case = rng.choice([str.lower, str.upper, str.title])
    padding = rng.choice(["", " "])
    if is_space_delimited:
        padding = ""
    boolean_tokens = rng.choice(BOOLEAN_TOKENS)

    def format_value(name, value):
        if pd.isna(value):
            return missing_token
        if name == "town":
            return convert_case(value)
        if name == "day":
            return value.strftime(date_format)
        if name == "sold":
            return boolean_tokens[int(value)]
        return f"{value:_}".translate({ord("_"): group_separator, ord("."): decimal_mark})

    rows = [[convert_case(name) + padding for name in table]]
    rows += [
        [padding + format_value(name, value) + padding for name, value in record.items()]
        for record in table.to_dict("records")
    ]
    has_trailing_empty_fields = rng.choice([False, True])
    if has_trailing_empty_fields and not is_space_delimited:
        rows = [[*row, ""] for row in rows] + [[""] * 7] * 2
    has_empty_line = rng.choice([False, True])
    if has_empty_line:
        rows.insert(5, [])
    rows = rng.choice(PREAMBLES) + rows

    buffer = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    newline = rng.choice(["\n", "\r\n", "\r"])
    csv.writer(buffer, delimiter=delimiter, quoting=quoting, lineterminator=newline).writerows(rows)
    content = buffer.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    is_compressed = rng.choice([False, True])
    return gzip.compress(content) if is_compressed else content
