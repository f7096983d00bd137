"""Loads, runs and validates `add_features` and `keep_for_training` from custom/features.py."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from tabfit.core import custom
from tabfit.core.custom import CustomCodeError
from tabfit.core.errors import TabfitError, format_names
from tabfit.core.records import Record
from tabfit.core.schema import (
    ROW_HASH,
    ROW_ID,
    ROW_IDENTITY,
    SAMPLE_WEIGHT,
    SPLIT_KEY,
    Column,
    Role,
    Schema,
    normalize_name,
)

FEATURES_FILE = "custom/features.py"
INTERNAL_COLUMNS = (ROW_ID, SPLIT_KEY, ROW_IDENTITY, ROW_HASH, SAMPLE_WEIGHT)
NUMERIC_INFERRED_TYPES = ("boolean", "empty", "floating", "integer", "mixed-integer-float")
# Sizes of the row subsets on which add_features is checked for row independence.
MAX_SINGLE_ROW_PROBES = 60
RANDOM_PROBE_ROW_COUNT = 15
MAX_SUBSET_ROW_COUNT = 20_000


class FeatureSet(Record):
    """The feature columns: those of the source, and those that `add_features` adds or changes."""

    columns: list[Column]
    uses_feature_function: Annotated[bool, Field(alias="ran")] = False
    derived_names: Annotated[list[str], Field(alias="derived")] = []
    # The source columns that add_features reads.
    required_names: Annotated[list[str], Field(alias="reads")] = []


@dataclass
class FeatureFunction:
    """A validating wrapper around the user's `add_features`."""

    function: Callable[[pd.DataFrame], Any]
    target: str

    @classmethod
    def load(cls, schema: Schema, study_directory: Path | None = None) -> FeatureFunction | None:
        """Import `add_features`, or return None if the study does not define it."""
        with custom.use_study_directory(study_directory):
            function = custom.find_definition("features", "add_features")
        return cls(function, schema.target) if function else None

    def select_source_columns(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Drop the target and the internal columns, which `add_features` must not read."""
        return rows.drop(columns=[self.target, *INTERNAL_COLUMNS], errors="ignore")

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Run `add_features`. The result has the index of `rows` and the pipeline's dtypes."""
        input_rows = rows.reset_index(drop=True)
        try:
            with custom.report_errors(), np.errstate(all="ignore"):
                result = self.function(input_rows.copy(deep=False))
        except CustomCodeError as error:
            if repr(self.target) in str(error.__cause__):
                raise CustomCodeError(
                    f"{error}\nadd_features cannot read the target, which new rows will not have."
                ) from None
            raise
        if not isinstance(result, pd.DataFrame) or not result.index.equals(input_rows.index):
            raise TabfitError(
                f"{FEATURES_FILE}: add_features must return a DataFrame of the same rows in the "
                "same order; to drop rows, use keep_for_training"
            )
        name_counts = Counter(normalize_name(str(name)) for name in result.columns)
        for name, count in name_counts.items():
            if name in (normalize_name(self.target), *INTERNAL_COLUMNS) or count > 1:
                raise TabfitError(
                    f"{FEATURES_FILE}: add_features cannot name a column {name!r}, because the "
                    "name is reserved or already in use"
                )
        converted = {str(name): _convert_dtype(values) for name, values in result.items()}
        return pd.DataFrame(converted, copy=False).set_axis(rows.index)

    def compute_features(self, rows: pd.DataFrame, features: list[Column]) -> pd.DataFrame:
        """Run `add_features` and check that it returns `features` with their training types.

        A column whose values are all missing has no inferable type, and is cast to that type.
        """
        result = self(rows)
        if absent_names := [column.name for column in features if column.name not in result]:
            raise TabfitError(
                f"{FEATURES_FILE}: add_features no longer returns {format_names(absent_names)}"
            )
        dtypes_by_role = {"number": float, "date": "M8[us]"}
        for column in features:
            values = result[column.name]
            expected_dtype = dtypes_by_role.get(column.role, str)
            if values.isna().all():
                result[column.name] = pd.Series(index=result.index, dtype=expected_dtype)
            elif _infer_role(values) != _infer_role(pd.Series(dtype=expected_dtype)):
                raise TabfitError(
                    f"{FEATURES_FILE}: {column.name!r} must be a {column.role} in every row, as it "
                    "is in the first rows of the table"
                )
        return result

    def infer_feature_set(self, rows: pd.DataFrame, schema: Schema) -> FeatureSet:
        """Infer from `rows` which columns `add_features` reads and derives.

        Raises TabfitError if the result for one row depends on other rows.
        """
        result = self(rows)
        derived_names = [
            name
            for name in result
            if name not in rows or not _are_values_equal(result[name], rows[name])
        ]
        self._check_row_independence(rows, result)
        columns = {column.name: column for column in schema.features if column.name in result}
        for name in derived_names:
            role = _infer_role(result[name])
            if name not in columns or role != _infer_role(rows[name]):
                columns[name] = Column(name=name, role=role)
        if not columns:
            raise TabfitError(f"{FEATURES_FILE}: add_features returns no feature column")
        probe_rows = rows.iloc[_select_probe_rows(rows)]
        expected = result.loc[probe_rows.index, derived_names]
        required_names = self._find_required_columns(probe_rows, list(rows.columns), expected)
        return FeatureSet(
            columns=list(columns.values()),
            uses_feature_function=True,
            derived_names=derived_names,
            required_names=required_names,
        )

    def _find_required_columns(
        self, rows: pd.DataFrame, candidates: list[str], expected: pd.DataFrame
    ) -> list[str]:
        """Find by bisection the `candidates` that `add_features` needs to return `expected`."""
        with suppress(TabfitError):
            if not _find_differing_columns(self(rows.drop(columns=candidates)), expected):
                return []
        if len(candidates) == 1:
            return candidates
        middle = len(candidates) // 2
        required_names = self._find_required_columns(rows, candidates[:middle], expected)
        rows = rows.drop(columns=list(set(candidates[:middle]) - set(required_names)))
        return required_names + self._find_required_columns(rows, candidates[middle:], expected)

    def _check_row_independence(self, rows: pd.DataFrame, result: pd.DataFrame) -> None:
        """Check that `add_features` reproduces `result` on subsets of `rows`."""
        for indices in _iter_probe_subsets(rows):
            try:
                subset_result = self(rows.iloc[indices])
            except CustomCodeError as error:
                raise CustomCodeError(
                    f"{error}\nThis happens on a subset of {len(indices):,} of the table's rows. A "
                    "row's features must not depend on other rows, since it may be predicted alone."
                ) from None
            if differing_names := _find_differing_columns(subset_result, result.iloc[indices]):
                raise TabfitError(
                    f"{FEATURES_FILE}: for one row, {format_names(differing_names)} depends on the "
                    "other rows or is random (a mean, rank, shift, get_dummies?), so it would leak "
                    "held-out rows and differ at prediction; use only the row's own values and "
                    "constants"
                )


def load_training_filter(
    schema: Schema, load_rows: Callable[[], pd.DataFrame]
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that filters indices into `load_rows()` with `keep_for_training`.

    `keep_for_training` is called again for each fit, so that a threshold such as a quantile is
    independent of the evaluation rows.
    """
    keep_for_training = custom.find_definition("features", "keep_for_training")
    if not keep_for_training:
        return lambda indices: indices
    rows = load_rows().drop(columns=list(INTERNAL_COLUMNS), errors="ignore")
    if feature_function := FeatureFunction.load(schema):
        rows = rows.assign(**feature_function(feature_function.select_source_columns(rows)))

    def filter_indices(indices: np.ndarray) -> np.ndarray:
        input_rows = rows.iloc[indices].reset_index(drop=True)
        with custom.report_errors():
            result = keep_for_training(input_rows)
        if isinstance(result, pd.Series) and len(result) == len(input_rows):
            result = result.reindex(input_rows.index)
        if np.shape(result) != (len(input_rows),) or pd.api.types.infer_dtype(result) != "boolean":
            raise TabfitError(
                f"{FEATURES_FILE}: keep_for_training must return True or False for each row"
            )
        keep_mask = pd.Series(result).fillna(False).to_numpy(bool)
        if keep_mask.sum() < 2:
            raise TabfitError(
                f"{FEATURES_FILE}: keep_for_training keeps {keep_mask.sum()} of "
                f"{len(keep_mask)} rows"
            )
        return indices[keep_mask]

    return filter_indices


def _convert_dtype(values: pd.Series) -> pd.Series:
    """Convert to float, timestamp or string. Infinity, as from a division by zero, becomes NaN."""
    values = values.infer_objects()
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if values.dtype.kind == "M":
        return (values.dt.tz_convert(None) if values.dt.tz else values).dt.as_unit("us")
    if values.dtype.kind in "biuf" or (
        values.dtype == object and pd.api.types.infer_dtype(values) in NUMERIC_INFERRED_TYPES
    ):
        numbers = values.astype("Float64").astype(float)
        return numbers.where(np.isfinite(numbers))
    return values.astype(str)


def _infer_role(values: pd.Series) -> Role:
    roles_by_dtype_kind: dict[str, Role] = {"f": "number", "M": "date"}
    return roles_by_dtype_kind.get(values.dtype.kind, "category")


def _are_values_equal(left: pd.Series, right: pd.Series) -> bool:
    """Compare elementwise. Missing values are equal, and floats have a relative tolerance."""
    both_missing = (left.isna() & right.isna()).to_numpy()
    if left.dtype.kind == right.dtype.kind == "f":
        return (both_missing | np.isclose(left, right, rtol=1e-10, atol=0)).all()
    return (both_missing | (left == right).to_numpy()).all()


def _find_differing_columns(actual: pd.DataFrame, expected: pd.DataFrame) -> list[str]:
    """Return the columns of `expected` that are absent from `actual` or differ in it."""
    return [
        name
        for name in expected
        if name not in actual or not _are_values_equal(actual[name], expected[name])
    ]


def _select_probe_rows(rows: pd.DataFrame) -> np.ndarray:
    """Return the indices of random rows, and of rows that imputation or clipping would change.

    The latter are each column's first missing value, minimum and maximum.
    """
    rng = np.random.default_rng(0)
    indices = rng.choice(len(rows), min(len(rows), RANDOM_PROBE_ROW_COUNT), replace=False).tolist()
    for _, values in rows.items():
        missing_mask = values.isna().to_numpy()
        if missing_mask.any():
            indices.append(missing_mask.argmax())
        if values.dtype.kind in "fM" and not missing_mask.all():
            indices += [values.argmin(), values.argmax()]
    return pd.unique(np.array(indices))


def _iter_probe_subsets(rows: pd.DataFrame) -> Iterator[np.ndarray]:
    """Yield row indices: a shuffled half, all probe rows together, then single probe rows."""
    probe_indices = _select_probe_rows(rows)
    subset_size = min(len(rows) // 2 + 1, MAX_SUBSET_ROW_COUNT)
    yield np.random.default_rng(0).permutation(len(rows))[:subset_size]
    yield probe_indices
    yield from probe_indices[:MAX_SINGLE_ROW_PROBES, None]
