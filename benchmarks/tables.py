"""Reads the benchmark tables.

Each is a CSV file with the target `y`, and `split_N` columns that contain `train` or `test`.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

# The two large tables use one split, because a RealMLP fit on them takes a minute.
SPLIT_COUNTS = {
    "mpg": 5,
    "concrete": 5,
    "energy": 5,
    "yacht": 5,
    "wine": 5,
    "kin8nm": 1,
    "power": 1,
}


def read_table(directory: Path, name: str) -> pd.DataFrame:
    """Read the features and the target of the table `name`."""
    return pd.read_csv(directory / f"{name}.csv", usecols=lambda column: "split_" not in column)


def iter_splits(directory: Path, name: str) -> Iterator[pd.DataFrame]:
    """Yield the table once per split, with a column `part` that contains `train` or `test`."""
    split_columns = pd.read_csv(directory / f"{name}.csv").filter(like="split_")
    for split_index in range(SPLIT_COUNTS[name]):
        yield read_table(directory, name).assign(part=split_columns[f"split_{split_index}"])
