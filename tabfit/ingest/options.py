"""Options that override the automatic detection of a file's format."""

import codecs

from pydantic import Field, field_validator

from tabfit.core.params import Section
from tabfit.core.schema import DateOrder, DecimalMark

DELIMITERS_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class ReadOptions(Section):
    """The keys of `data:` that describe the file's format."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    header_rows: int | None = Field(default=None, ge=1, le=2)
    columns: list[str] = []
    missing: list[str] = []
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError("unknown encoding; examples are cp1251, gbk and shift_jis") from None

    @field_validator("separator")
    @classmethod
    def _validate_delimiter(cls, value: str | None) -> str | None:
        if value is None:
            return None
        delimiter = DELIMITERS_BY_NAME.get(value, value)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError("the delimiter must be one ASCII character, tab or space")
        return delimiter

    @property
    def referenced_columns(self) -> list[str]:
        """The column names that the options refer to, which help to locate the header row."""
        return []
