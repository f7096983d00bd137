"""Parsing of categories and free text.

Categories match regardless of letter case and whitespace, and each has one canonical spelling.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.categories import compute_category_keys, normalize_integer_codes, normalize_text
from tabfit.core.schema import Column
from tabfit.ingest.values.matching import to_bool_mask
from tabfit.ingest.values.missing import MISSING_CATEGORY_TOKENS

PANDAS_NA_VALUES = ("NA", "None")  # categories that `pandas.read_csv` reads as missing
NUMERIC_CODE = re.compile(r"-?\d+(?:[.,]\d+)?")
MAX_CODE_LENGTH = 15  # float64 does not distinguish all longer codes


class CategoryParser:
    """Parser of one categorical or text column, chunk by chunk.

    With `add_categories`, unseen categories are appended to the column's categories. With
    `merge_missing`, missing values and the categories that pandas reads as missing are treated as
    equal, so that a DataFrame gives the same result as the file it was read from.
    """

    def __init__(
        self, column: Column, missing_tokens: list[str], add_categories: bool, merge_missing: bool
    ) -> None:
        self.column = column
        self.add_categories = add_categories
        self.merge_missing = merge_missing and (
            column.categories is not None or column.value_type == "text"
        )
        self.missing_tokens = pa.array(MISSING_CATEGORY_TOKENS + missing_tokens)
        categories = column.categories or list(column.value_labels)
        self.categories_by_key = dict(zip(self._compute_keys(categories), categories, strict=True))
        self.missing_keys = self._compute_keys(column.na_categories)
        # For each category, its spellings that differ only in letter case.
        self.case_variants: dict[str, set[str]] = {}
        # pandas and spreadsheets save the code 007 as 7.
        self.categories_by_code = {
            _parse_code(key): category
            for key, category in self.categories_by_key.items()
            if NUMERIC_CODE.match(key)
        }

    def read(self, values: pa.Array) -> pa.Array:
        """Return the category or normalized text of each value, with null for missing values."""
        encoded = values.fill_null("").dictionary_encode()
        spellings = normalize_integer_codes(normalize_text(encoded.dictionary, "NFC"))
        keys = compute_category_keys(spellings)
        missing_mask = to_bool_mask(pc.is_in(keys, self.missing_tokens))
        if self.column.value_type == "text":
            if self.merge_missing:
                pandas_na_mask = to_bool_mask(pc.is_in(spellings, pa.array(PANDAS_NA_VALUES)))
                missing_mask = missing_mask | pandas_na_mask
            return pc.if_else(missing_mask, None, spellings).take(encoded.indices)
        if self.column.categories is None:
            spellings = keys
        if self.column.case_sensitive:
            keys = compute_category_keys(spellings, case_sensitive=True)

        categories: list[str | None] = [None] * len(keys)
        keys_and_spellings = list(zip(keys.to_pylist(), spellings.to_pylist(), strict=True))
        # The most frequent spelling is resolved first, and so becomes the canonical one.
        counts = np.bincount(encoded.indices.to_numpy(), minlength=len(keys))
        for index in np.argsort(-counts, kind="stable").tolist():
            if missing_mask[index]:
                categories[index] = self._missing_category
            else:
                categories[index] = self._resolve_category(*keys_and_spellings[index])
        return pa.array(categories, pa.string()).take(encoded.indices)

    @property
    def _missing_category(self) -> str | None:
        """The category that missing values are merged into, if any."""
        if self.merge_missing and self.column.na_categories:
            return self.column.na_categories[0]
        return None

    def _resolve_category(self, key: str, spelling: str) -> str | None:
        """Return the category of `key`. With `add_categories`, record an unseen `spelling`."""
        category = self.categories_by_key.get(key)
        if self.merge_missing:
            is_pandas_na = not category and spelling in PANDAS_NA_VALUES
            if key in self.missing_keys or is_pandas_na:
                return self._missing_category
        if not self.add_categories:
            return category or self.categories_by_code.get(_parse_code(key), spelling)
        if category is None and self.column.categories is not None:
            self.categories_by_key[key] = spelling
            self.column.categories.append(spelling)
        elif category and category != spelling and category.lower() == spelling.lower():
            self.case_variants.setdefault(category, set()).add(spelling)
        return category or spelling

    def _compute_keys(self, categories: list[str]) -> list[str]:
        return compute_category_keys(
            pa.array(categories, pa.string()), self.column.case_sensitive
        ).to_pylist()


def _parse_code(key: str) -> float | str:
    """Return a numeric code as a float, and any other `key` unchanged."""
    if NUMERIC_CODE.fullmatch(key) and len(key) <= MAX_CODE_LENGTH:
        return float(key.replace(",", "."))
    return key
