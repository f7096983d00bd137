"""Parse a RawTable into typed rows, and report unparsable values with their column and row."""

from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.schema import Column
from tabfit.ingest.conversion import ParsedColumn, parse_column
from tabfit.ingest.errors import FixableDataError, SuggestedFix
from tabfit.ingest.identity import FLOAT64_INTEGER_LIMIT
from tabfit.ingest.raw_table import (
    RawTable,
    cast_to_string,
    get_column,
    is_string_array,
    split_by_type,
)
from tabfit.ingest.totals import TotalRowDetector
from tabfit.ingest.values.categories import CategoryParser
from tabfit.ingest.values.dates import VARYING_OFFSET
from tabfit.ingest.values.low_precision import is_low_precision
from tabfit.ingest.values.numbers import parse_numeric_literals

MAX_FAILURE_EXAMPLES = 1000
MAX_SUGGESTED_MISSING_TOKENS = 4
MAX_CAPTION_COLUMNS = 3  # a total row has its caption in one of the first text columns


@dataclass
class ParseFailures:
    """A column's unparsable values. `value_counts` covers only a bounded sample of them."""

    column: Column
    first_row_number: int
    first_value: str
    count: int = 0
    value_counts: Counter[str] = field(default_factory=Counter)

    def build_error(self) -> FixableDataError:
        """Build an error that shows the first unparsable value and suggests fixes."""
        name = self.column.source_column or self.column.name
        reason = (
            f"column {name!r}, data row {self.first_row_number}: "
            f"{format_names([self.first_value])} is not a {_describe_expected_value(self.column)}"
        )
        if self.count > 1:
            reason += f", nor are {self.count - 1:,} more"
        fixes = []
        if len(self.value_counts) <= MAX_SUGGESTED_MISSING_TOKENS:
            fixes.append(SuggestedFix("missing", tuple(self.value_counts)))
        fixes.append(SuggestedFix("lenient", (name,)))
        if self.column.role not in ("target", "weight"):
            fixes.append(SuggestedFix("categorical", (name,)))
        return FixableDataError(reason, *fixes, manual_fix="correct the table")


@dataclass
class ParsedChunk:
    """Consecutive rows before and after parsing.

    `source_arrays` has the raw columns by source name, with numeric literals cast to float64.
    """

    raw_rows: pa.Table
    source_arrays: dict[str, pa.Array]
    parsed_rows: pd.DataFrame


class TableParser:
    """Parses numbers as float64, dates as timestamps, and categories and text as strings.

    `source_names` maps the name of each of `columns` to its name in `raw_table`. With
    `collect_categories`, new categories are added to the columns in place. With `merge_missing`,
    missing values and the categories that pandas reads as missing are treated as one value.
    """

    def __init__(
        self,
        raw_table: RawTable,
        columns: list[Column],
        source_names: dict[str, str],
        missing_tokens: list[str],
        *,
        collect_categories: bool,
        merge_missing: bool,
        drop_totals: bool = True,
    ) -> None:
        self.raw_table = raw_table
        self.columns = columns
        self.source_names = source_names
        self.missing_tokens = missing_tokens
        self.drop_totals = drop_totals
        self.category_parsers = {
            column.name: CategoryParser(column, missing_tokens, collect_categories, merge_missing)
            for column in columns
            if column.value_type in ("category", "text")
        }
        self.parse_failures: dict[str, ParseFailures] = {}
        self.total_row_numbers: list[int] = []

    def parse_chunks(self) -> Iterator[ParsedChunk]:
        """Yield the non-empty chunks, with the parsed rows indexed by 1-based data row number.

        Unparsable values become missing values, and are recorded in `parse_failures`.
        """
        self.parse_failures = {}
        self.total_row_numbers = []
        numeric_names = [column.name for column in self.columns if column.value_type == "number"]
        total_detector = TotalRowDetector(len(numeric_names))
        row_count = 0
        for raw_rows in filter(len, _prefetch_chunks(self.raw_table.iter_chunks())):
            row_numbers = pd.RangeIndex(row_count + 1, row_count + len(raw_rows) + 1)
            row_count += len(raw_rows)
            arrays = self._get_source_arrays(raw_rows)
            parsed_columns = self._parse_numbers_and_dates(arrays)

            selection: slice | np.ndarray = slice(None)
            can_have_totals = self.drop_totals and numeric_names
            if can_have_totals and (captions := _get_caption_arrays(raw_rows, arrays)):
                total_mask = total_detector.find_totals(
                    captions, [parsed_columns[name].values for name in numeric_names]
                )
                if total_mask.any():
                    self.total_row_numbers += row_numbers[total_mask].tolist()
                    selection = ~total_mask
                    raw_rows = raw_rows.filter(selection)
                    arrays = {name: array.filter(selection) for name, array in arrays.items()}
            row_numbers = row_numbers[selection]

            values = {}
            for column in self.columns:
                name = column.name
                source_name = self.source_names[name]
                if name in self.category_parsers:
                    strings = self.category_parsers[name].read(cast_to_string(arrays[source_name]))
                    values[name] = strings.to_pandas().array
                    continue
                values[name] = parsed_columns[name].values[selection]
                invalid_mask = parsed_columns[name].invalid_mask[selection]
                if invalid_mask.any():
                    invalid_values = get_column(raw_rows, source_name).filter(invalid_mask)
                    self._record_failures(column, invalid_values, row_numbers[invalid_mask])
            if len(raw_rows):
                yield ParsedChunk(raw_rows, arrays, pd.DataFrame(values, row_numbers, copy=False))
        if not row_count:
            raise TabfitError("the table has no data rows")

    def get_parse_errors(self, exclude: Collection[str] = ()) -> list[FixableDataError]:
        """Return one error for each column that has had unparsable values so far.

        Skip ignored and derived columns, those in `data.lenient`, and those named in `exclude`.
        """
        return [
            self.parse_failures[column.name].build_error()
            for column in self.columns
            if column.name in self.parse_failures
            and column.name not in exclude
            and not (column.coerce_errors or column.role == "ignored" or column.source_column)
        ]

    def _get_source_arrays(self, raw_rows: pa.Table) -> dict[str, pa.Array]:
        """Extract the source columns, casting numbers to float64 once for parsing and hashing."""
        arrays = {name: get_column(raw_rows, name) for name in self.source_names.values()}
        for column in self.columns:
            source_name = self.source_names[column.name]
            array = arrays[source_name]
            if column.value_type != "number" or not (
                is_string_array(array) or is_low_precision(array)
            ):
                continue
            numbers = parse_numeric_literals(array, column.format.decimal)
            if numbers is None:
                continue
            # An ignored column may contain long ids, which would lose digits as float64.
            if column.role != "ignored" or not (numbers >= FLOAT64_INTEGER_LIMIT).any():
                arrays[source_name] = pa.array(numbers)
        return arrays

    def _parse_numbers_and_dates(self, arrays: dict[str, pa.Array]) -> dict[str, ParsedColumn]:
        return {
            column.name: parse_column(
                arrays[self.source_names[column.name]], column, self.missing_tokens
            )
            for column in self.columns
            if column.name not in self.category_parsers
        }

    def _record_failures(self, column: Column, values: pa.Array, row_numbers: pd.Index) -> None:
        """Add one chunk's unparsable values to the column's entry in `parse_failures`."""
        examples = [
            value.strip() for value in cast_to_string(values[:MAX_FAILURE_EXAMPLES]).to_pylist()
        ]
        if column.name not in self.parse_failures:
            self.parse_failures[column.name] = ParseFailures(
                column, int(row_numbers[0]), examples[0]
            )
        failures = self.parse_failures[column.name]
        failures.count += len(values)
        if len(failures.value_counts) < MAX_FAILURE_EXAMPLES:
            failures.value_counts.update(examples)


def _describe_expected_value(column: Column) -> str:
    column_format = column.format
    if column_format.offset == VARYING_OFFSET:
        return "date with an offset"
    if column_format.unit and not column_format.clock:
        return f"number in {column_format.unit!r}"
    return column.value_type


def _get_caption_arrays(raw_rows: pa.Table, source_arrays: dict[str, pa.Array]) -> list[pa.Array]:
    """Return the first text columns, which may contain a caption such as "Total"."""
    captions: list[pa.Array] = []
    for name in raw_rows.column_names:
        array = source_arrays[name] if name in source_arrays else get_column(raw_rows, name)
        captions += filter(is_string_array, split_by_type(array))
        if len(captions) == MAX_CAPTION_COLUMNS:
            break
    return captions


def _prefetch_chunks(chunks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Read the next chunk on a background thread while the caller processes the current one."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, chunks, None)
        while (chunk := future.result()) is not None:
            future = executor.submit(next, chunks, None)
            yield chunk
