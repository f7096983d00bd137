"""The parameters and the summary of the clean stage."""

from typing import Annotated, Literal

from pydantic import Field

from tabfit.core.params import Section
from tabfit.core.records import Record


class CleanParams(Section):
    """The `clean:` section of params.yaml. `wild: gap` treats outliers as missing values."""

    missing: Literal["impute", "drop"] = "impute"
    wild: Literal["keep", "gap"] = "keep"


class CleaningSummary(Record):
    """The row counts of the clean stage, and the number of missing values per column."""

    rows_read: int
    rows_dropped: int
    missing_counts: Annotated[dict[str, int], Field(alias="missing")]
