"""The `data:` section of params.yaml."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from tabfit.core.errors import TabfitError
from tabfit.core.params import validate_section
from tabfit.core.schema import ColumnFormat
from tabfit.ingest.generate import SyntheticDataConfig
from tabfit.ingest.options import ReadOptions

SECRET_QUERY_PATTERN = re.compile(r"(?i)(token|key|secret|sig|signature|password|credential|auth)=")


class DataParams(ReadOptions):
    """The data source and its column roles.

    With `url` or `generate`, `path` is not read, but DVC still requires the file to exist.
    """

    path: str
    target: str
    url: str | None = None
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")
    generate: SyntheticDataConfig | None = None
    id: str | None = None
    weight: str | None = None
    series: list[str] = []
    numeric: list[str] = []
    categorical: list[str] = []
    text: list[str] = []
    dates: list[str] = []
    ignore: list[str] = []
    trusted: list[str] = []
    identity: list[str] = []
    lenient: list[str] = []
    case_sensitive: list[str] = []
    spellings: dict[str, ColumnFormat] = {}
    labels: dict[str, dict[str, str]] = {}
    units: dict[str, str] = {}
    pairs: list[str] = Field([], max_length=6)

    @property
    def referenced_columns(self) -> list[str]:
        names = [*self.numeric, *self.categorical, *self.text, *self.dates, *self.ignore]
        return [self.target, *names]

    @field_validator("spellings", mode="before")
    @classmethod
    def _validate_column_formats(cls, formats: Any) -> Any:
        """Validate each format separately, so that an error names its column."""
        if not isinstance(formats, dict):
            return formats
        return {
            name: validate_section(f"data.spellings.{name}", ColumnFormat, column_format)
            for name, column_format in formats.items()
        }

    @model_validator(mode="before")
    @classmethod
    def _reject_credentials(cls, values: Any) -> Any:
        """Raise TabfitError, because the message for a ValueError would include the value."""
        if not isinstance(values, dict):
            return values
        for key in ("path", "url"):
            parts = urlsplit(str(values.get(key)))
            if parts.scheme and ("@" in parts.netloc or SECRET_QUERY_PATTERN.search(parts.query)):
                raise TabfitError(
                    f"params.yaml: data.{key} contains a login or token, which Git would record; "
                    "put the login in ~/.netrc, or download the file and set data.path to it"
                )
        return values

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if is_url(self.path):
            raise ValueError("path must be a file or directory; a URL goes in data.url")
        if self.url and not is_url(self.url):
            raise ValueError("url must start with http:// or https://")
        if self.url and not self.sha256:
            raise ValueError("url needs data.sha256, the file's SHA-256, so that reruns agree")
        if self.url and self.generate:
            raise ValueError("set url or generate, not both")
        return self


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))
