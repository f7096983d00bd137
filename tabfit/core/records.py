"""The base class of all data that is stored as JSON."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from tabfit.core.files import write_json


class Record(BaseModel):
    """Typed fields that one stage writes and another stage, or a later release, reads.

    The JSON key of a field is its alias, if it has one, so a renamed field keeps its stored key.
    """

    model_config = ConfigDict(defer_build=True, validate_by_name=True, serialize_by_alias=True)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls.model_validate_json(Path(path).read_bytes())

    def write(self, path: str | Path) -> None:
        write_json(path, self.model_dump(mode="json"))
