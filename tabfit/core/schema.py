"""The table schema: names, roles and formats of the columns, without any fitted statistics."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum
from typing import Annotated, Literal

from pydantic import Field

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.params import Section
from tabfit.core.records import Record

# Names of the internal columns that the pipeline adds to the table.
ROW_ID = "#row"  # the 1-based number of the row among the data rows of the source
SPLIT_KEY = "#key"  # determines the split and folds of the row; rows with equal keys stay together
ROW_IDENTITY = "#identity"  # a hash of the row's data.id value; equals ROW_HASH if there is none
ROW_HASH = "#cells"  # a hash of the row's raw values in the data.identity columns
SAMPLE_WEIGHT = "#weight"

DATE_PARTS = ("year", "month", "day", "hour")  # the order of the columns in a list split.column

Role = Literal["target", "number", "category", "text", "date", "weight", "ignored"]
ValueType = Literal["number", "category", "text", "date"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first", "year-first"]


class ColumnFormat(Section):
    """The number or date format of one column. docs/data-params.md describes the fields."""

    decimal: DecimalMark | None = None
    unit: str | None = None
    other_units: list[str] = []
    clock: Literal["h:m", "m:s"] | None = None
    date_order: DateOrder | None = None
    century: int | None = Field(default=None, ge=1000, le=2900)
    offset: str | None = None


class Column(Record):
    """The name, role and parsing settings of one column."""

    name: str
    role: Role
    # From data.labels: maps each category code to the name of its one-hot column.
    value_labels: Annotated[dict[str, str], Field(alias="labels")] = {}
    unit: str | None = None
    format: Annotated[ColumnFormat, Field(alias="spelling")] = Field(default_factory=ColumnFormat)
    ignored_type: ValueType | None = None
    aliases: list[str] = []  # the column's name in each row of a two-row header
    # The table column that this one is extracted from, if it contains the values in another unit.
    source_column: Annotated[str | None, Field(alias="source")] = None
    # The absolute value of a typical number, which distinguishes 15% from 0.15.
    typical_magnitude: Annotated[float | None, Field(alias="size")] = None
    # Whether an unparsable value is treated as missing.
    coerce_errors: Annotated[bool, Field(alias="lenient")] = False
    case_sensitive: bool = False
    # The categories as written in the source. If None, their normalized keys are used instead.
    categories: Annotated[list[str] | None, Field(alias="levels")] = None
    # The categories that pandas parses as missing values, the most frequent first.
    na_categories: Annotated[list[str], Field(alias="gap_labels")] = []

    @property
    def value_type(self) -> ValueType:
        """The type that the column's values are parsed as."""
        if self.role == "ignored":
            return self.ignored_type or "text"
        return "number" if self.role in ("target", "weight") else self.role


class SplitVersion(IntEnum):
    """How rows get their split keys. A study keeps its version, so that none of its rows moves."""

    VALUE_HASH = 1  # neither data.id nor data.identity: a hash of all the parsed values
    ID_HASH = 2  # only data.id
    ROW_IDENTITY = 3  # data.identity, with or without data.id; `tabfit new` sets this

    @classmethod
    def from_params(cls, id_column: str | None, identity_columns: list[str]) -> SplitVersion:
        if identity_columns:
            return cls.ROW_IDENTITY
        return cls.ID_HASH if id_column else cls.VALUE_HASH

    @property
    def has_stable_keys(self) -> bool:
        """Whether rows have a ROW_IDENTITY, so that editing other rows or columns moves none."""
        return self is not SplitVersion.VALUE_HASH

    @property
    def merges_missing_categories(self) -> bool:
        """Whether "NA", "None" and missing values are parsed as one category."""
        return self is SplitVersion.ROW_IDENTITY


class Schema(Record):
    """The columns, and the file format that new rows are assumed to share with the source."""

    columns: list[Column]
    missing_tokens: Annotated[list[str], Field(alias="missing")] = []
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    delimiter: Annotated[str | None, Field(alias="separator")] = None
    header_rows: int | None = None
    id: str | None = None
    identity: list[str] = []
    series: list[str] = []  # the columns that identify a series in a panel
    split_version: SplitVersion = SplitVersion.VALUE_HASH
    # The features that the leakage check accepts in a formula for the target.
    allow_leakage: Annotated[list[str], Field(alias="trusted")] = []

    @property
    def target(self) -> str:
        """The name of the target column."""
        return next(column.name for column in self.columns if column.role == "target")

    @property
    def features(self) -> list[Column]:
        """The feature columns."""
        excluded_roles = ("target", "weight", "ignored")
        return [column for column in self.columns if column.role not in excluded_roles]

    @property
    def weight(self) -> str | None:
        """The name of the sample weight column, if there is one."""
        return next((column.name for column in self.columns if column.role == "weight"), None)


def normalize_name(name: str) -> str:
    """Normalize a column name or category for comparison: NFKC, lowercase and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def find_column(requested_name: str, column_names: Iterable[str], param_name: str) -> str:
    """Return the one of `column_names` that matches `requested_name` after normalization.

    `param_name` is the parameter that specified `requested_name`, for the error message.
    """
    names_by_key = {normalize_name(name): name for name in column_names}
    key = normalize_name(requested_name)
    if key in names_by_key:
        return names_by_key[key]
    close_matches = get_close_matches(key, names_by_key, n=1)
    suggestion = f" (did you mean {names_by_key[close_matches[0]]!r}?)" if close_matches else ""
    raise TabfitError(
        f"{param_name} names the column {requested_name!r}, which the table lacks{suggestion}; "
        f"it has {format_names(names_by_key.values())}"
    )
