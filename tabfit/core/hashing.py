"""Value hashes that are stable across machines, file formats and library versions."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from tabfit.core.blocks import iter_row_blocks
from tabfit.core.categories import compute_category_keys
from tabfit.core.schema import normalize_name

SPLITMIX_INCREMENT = 0x9E3779B97F4A7C15
SPLITMIX_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))  # (shift, multiplier)
SPLITMIX_FINAL_SHIFT = 31
FINGERPRINT_BITS = 48
MAX_EXACT_INTEGER = 2**53  # in float64


def splitmix64(keys: np.ndarray, salt: int) -> np.ndarray:
    """Hash uint64 `keys` with the finalizer of SplitMix64 (Steele, Lea and Flood 2014)."""
    hashes = keys + np.uint64((salt + 1) * SPLITMIX_INCREMENT % 2**64)
    for block_slice in iter_row_blocks(len(hashes)):
        block = hashes[block_slice]
        for shift, multiplier in SPLITMIX_ROUNDS:
            block ^= block >> np.uint64(shift)
            block *= np.uint64(multiplier)
        block ^= block >> np.uint64(SPLITMIX_FINAL_SHIFT)
    return hashes


def hash_rows(rows: pd.DataFrame) -> np.ndarray:
    """Return one hash per row that is independent of the order and roles of the columns.

    Missing values do not contribute to the hash.
    """
    hashes = np.zeros(len(rows), np.uint64)
    for name, values in rows.items():
        hashes += hash_column_bits(str(name), *_encode_as_uint64(values))
    return hashes


def hash_column_bits(column_name: str, bits: np.ndarray, missing_mask: np.ndarray) -> np.ndarray:
    """Return one column's term of each row hash. `bits` has one uint64 per value."""
    hashes = splitmix64(bits, _hash_bytes(normalize_name(column_name).encode()))
    hashes[missing_mask] = 0
    return hashes


def hash_strings(strings: Iterable[str]) -> np.ndarray:
    """Return one uint64 hash per string."""
    return np.array([_hash_bytes(string.encode()) for string in strings], np.uint64)


def compute_fingerprint(*columns: np.ndarray) -> int:
    """Hash a set of rows, in any order, to an integer that JSON can represent exactly."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = splitmix64(hashes ^ column.view(np.uint64), 0)
    return int(hashes.sum() >> np.uint64(64 - FINGERPRINT_BITS))


def _encode_as_uint64(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return 64 bits for each value, and the mask of missing values."""
    # Adding 0.0 converts -0.0 to 0.0.
    if values.dtype.kind in "fM":
        numbers = values.to_numpy() + 0.0 if values.dtype.kind == "f" else values.to_numpy()
        return numbers.view(np.uint64), values.isna().to_numpy()
    codes, categories = pd.factorize(values)
    category_keys = compute_category_keys(pa.array(categories, pa.string())).to_pandas()
    # A numeric code hashes as its number, so declaring a column categorical changes no row's split.
    numbers = pd.to_numeric(category_keys, errors="coerce").to_numpy(float, na_value=np.nan) + 0.0
    bits = numbers.view(np.uint64)
    string_mask = np.isnan(numbers) | (np.abs(numbers) > MAX_EXACT_INTEGER)
    bits[string_mask] = hash_strings(category_keys[string_mask].tolist())
    # The appended element serves code -1, which marks a missing value.
    return np.append(bits, np.uint64(0))[codes], np.append(category_keys == "na", True)[codes]


def _hash_bytes(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little")
