"""Vectorized regular expression matching on Arrow string arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def extract_groups(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """Return the text of each named group of `pattern`, null where a value does not match."""
    matches = pc.extract_regex(text, pattern)
    return dict(zip(matches.type.names, matches.flatten(), strict=True))


def parse_numeric_group(group: pa.Array, default: float = 0) -> np.ndarray:
    """Parse a captured group as floats: NaN where it is null, `default` where it is empty."""
    digits = pc.if_else(pc.equal(group, ""), str(default), pc.replace_substring(group, ",", "."))
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)


def match_regex(text: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the values that contain a match of `pattern`."""
    return to_bool_mask(pc.match_substring_regex(text, pattern))


def to_bool_mask(booleans: pa.Array) -> np.ndarray:
    """Convert an Arrow boolean array to a NumPy mask, with False for null."""
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)
