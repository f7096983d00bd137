"""Read a study's source table: parse its rows, hash them, and validate the table as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from tabfit.core.errors import TabfitError
from tabfit.core.schema import ROW_HASH, ROW_IDENTITY, Schema
from tabfit.ingest.errors import FixableDataError
from tabfit.ingest.identity import IdHasher, hash_column
from tabfit.ingest.table_parser import ParsedChunk, TableParser
from tabfit.ingest.totals import TrailingTotalDetector
from tabfit.ingest.type_inference import TypeInference

MAX_DISPLAYED_ROW_NUMBERS = 12


@dataclass
class SourceTable:
    """The training table's reader. `format_errors` are those found before any row was parsed."""

    parser: TableParser
    schema: Schema
    type_inferences: dict[str, TypeInference]
    format_errors: list[FixableDataError]

    @property
    def errors(self) -> list[FixableDataError]:
        """The format errors, then the parse errors of the rows read so far."""
        reported_names = {fix.values[0] for error in self.format_errors for fix in error.fixes}
        return self.format_errors + self.parser.get_parse_errors(exclude=reported_names)

    def iter_chunks(self, collect_errors: bool = False) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
        """Yield each chunk's raw and parsed rows.

        Raise the first of `errors`, unless `collect_errors` is True. The schema's categories are
        complete only after the last chunk.
        """
        schema = self.schema
        total_detector = TrailingTotalDetector()
        id_hasher = IdHasher(schema.id) if schema.id else None
        has_positive_weight = False
        for chunk in self.parser.parse_chunks():
            if self.errors and not collect_errors:
                raise self.errors[0]
            rows = chunk.parsed_rows
            total_detector.update(rows[schema.target].to_numpy())
            if schema.weight and not self.errors:
                _check_weights(rows[schema.weight], rows[schema.target])
                has_positive_weight = has_positive_weight or bool((rows[schema.weight] > 0).any())
            if schema.split_version.has_stable_keys:
                rows = self._append_hash_columns(chunk, id_hasher)
            yield chunk.raw_rows, rows
        if id_hasher:
            id_hasher.check_unique()
        if schema.weight and not has_positive_weight and not self.errors:
            raise TabfitError(f"every weight in {schema.weight!r} is 0")
        if total_detector.is_total:
            raise TabfitError(
                f"the last {schema.target!r}, {total_detector.last_value:g}, is the sum of all "
                "above it; delete that row of totals"
            )

    def describe_dropped_rows(self) -> list[str]:
        """Return a message that lists the rows dropped as totals, or no message if none were."""
        row_numbers = self.parser.total_row_numbers
        if not row_numbers:
            return []
        listing = ", ".join(map(str, row_numbers[:MAX_DISPLAYED_ROW_NUMBERS]))
        suffix = " and more" if len(row_numbers) > MAX_DISPLAYED_ROW_NUMBERS else ""
        return [f"Dropped as totals: the data rows {listing}{suffix}."]

    def _append_hash_columns(self, chunk: ParsedChunk, id_hasher: IdHasher | None) -> pd.DataFrame:
        """Return the parsed rows with a column of content hashes and one of identity hashes."""
        rows = chunk.parsed_rows
        content_hashes = self._hash_contents(chunk)
        identity_hashes = content_hashes
        if id_hasher:
            ids = chunk.source_arrays[id_hasher.column_name]
            identity_hashes = id_hasher.hash_chunk(ids, rows.index)
        hashes = pd.DataFrame({ROW_HASH: content_hashes, ROW_IDENTITY: identity_hashes}, rows.index)
        # `assign` would emit a fragmentation warning on a wide table.
        return pd.concat([rows, hashes], axis=1)

    def _hash_contents(self, chunk: ParsedChunk) -> np.ndarray:
        """Hash each row's values in the identity columns, by default all but the id."""
        names = set(self.schema.identity or set(chunk.source_arrays) - {self.schema.id})
        hashes = np.zeros(len(chunk.parsed_rows), np.uint64)
        for column in self.schema.columns:
            if column.name in names:
                hashes += hash_column(chunk.source_arrays[column.name], column)
        return hashes


def _check_weights(weights: pd.Series, target: pd.Series) -> None:
    """Raise an error if a row that has a target value has a missing or negative weight."""
    invalid_weights = weights[~(weights >= 0) & target.notna()]
    if len(invalid_weights):
        weight = invalid_weights.iloc[0]
        description = "missing" if np.isnan(weight) else f"{weight:g}"
        raise TabfitError(
            f"the weight {weights.name!r} is {description} in data row "
            f"{invalid_weights.index[0]}; every row needs a weight of 0 or more"
        )
