"""Size limits that reject an oversized table before it exhausts memory."""

from tabfit.core.errors import TabfitError

CELLS_PER_CHUNK = 4_000_000
# Each key is also the limit's unit in the error message and in the docs.
LIMITS = {
    "rows": 50_000_000,
    "columns": 5_000,
    "cells": 500_000_000,
    "bytes of text": 16_000_000_000,
    "bytes in a row": 1_000_000,
    # For formats that are loaded into memory at once.
    "bytes of JSON or ARFF": 200_000_000,
    "cells in a sheet": 30_000_000,
    "unpacked bytes": 2_000_000_000,
}


def check_limit(limit_name: str, count: int) -> None:
    """Raise an error if `count` exceeds `LIMITS[limit_name]`."""
    if count > LIMITS[limit_name]:
        raise TabfitError(f"the table exceeds the limit of {LIMITS[limit_name]:,} {limit_name}")


def check_shape_limits(row_count: int, column_count: int) -> None:
    """Raise an error if a table of this shape exceeds the column, row or cell limit."""
    check_limit("columns", column_count)
    check_limit("rows", row_count)
    check_limit("cells", row_count * column_count)
