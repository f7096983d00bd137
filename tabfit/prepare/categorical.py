"""One-hot encoding and target encoding of categorical columns."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Self, override

import numpy as np
import pandas as pd
from pydantic import Field

from tabfit.core.schema import Column
from tabfit.prepare.column_encoder import ColumnEncoder, EncoderOptions
from tabfit.prepare.cross_fitting import cross_fit

MAX_CATEGORIES = 32  # one-hot inputs per column; a column with more is also target-encoded
MAX_TOTAL_ONE_HOT_COUNT = 2048  # over all columns
SMOOTHING_ROW_COUNT = 5  # the weight of the global mean in each target encoding, in rows
MISSING_CATEGORY = ""  # the category of a missing value
PADDING_CODE = -2  # matches no row, not even one of an unknown category


class CategoricalEncoder(ColumnEncoder):
    """One-hot inputs for the most frequent categories, and optionally a target encoding."""

    # None pads the list to the length of the reference encoder's, and gives an input of zeros.
    frequent_categories: Annotated[list[str | None], Field(alias="common")]
    # Contains every training category. The position of a category is its code.
    target_encodings: Annotated[dict[str, float], Field(alias="effects")]
    use_target_encoding: Annotated[bool, Field(alias="averaged")]

    @classmethod
    @override
    def fit(
        cls,
        rows: pd.DataFrame,
        column: Column,
        y: np.ndarray,
        options: EncoderOptions,
        reference: Self | None,
    ) -> Self:
        codes, categories = pd.factorize(rows[column.name].fillna(MISSING_CATEGORY))
        alphabetical_order = np.argsort(np.asarray(categories.str.lower()), kind="stable")
        codes = np.argsort(alphabetical_order)[codes]
        categories = categories[alphabetical_order]

        counts = np.bincount(codes)
        top_codes = np.argsort(-counts, kind="stable")[: options.max_categories]
        # A category that occurs once can only be memorized, and may be a person's name.
        top_categories = [categories[code] for code in top_codes if counts[code] > 1]
        one_hot_count = len(reference.frequent_categories) if reference else len(top_categories)
        padding = [None] * one_hot_count
        encodings = _compute_target_encodings(codes, y, len(categories))
        return cls(
            column=column.name,
            frequent_categories=[*top_categories, *padding][:one_hot_count],
            target_encodings=dict(zip(categories.tolist(), encodings, strict=True)),
            use_target_encoding=reference.use_target_encoding
            if reference
            else len(categories) > options.max_categories,
        )

    @property
    @override
    def input_names(self) -> list[str]:
        one_hot_names = [
            f"{self.column} = {category or '(blank)'}" for category in self.frequent_categories
        ]
        return one_hot_names + self.value_names[1:]

    @property
    @override
    def value_names(self) -> list[str]:
        return (
            [self.column, f"{self.column} target mean"]
            if self.use_target_encoding
            else [self.column]
        )

    @property
    @override
    def is_categorical(self) -> bool:
        return True

    @cached_property
    def _category_index(self) -> pd.Index:
        return pd.Index(list(self.target_encodings), str)

    @cached_property
    def _encodings_by_code(self) -> np.ndarray:
        """The target encodings, followed by 0 for code -1."""
        return np.array([*self.target_encodings.values(), 0.0])

    def get_category_codes(self, rows: pd.DataFrame) -> np.ndarray:
        """Return each row's category code, or -1 for a category that is unknown from training."""
        local_codes, categories = pd.factorize(rows[self.column].fillna(MISSING_CATEGORY))
        return self._category_index.get_indexer(categories)[local_codes]

    @override
    def transform_to_inputs(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        codes = self.get_category_codes(rows)
        for category in self.frequent_categories:
            code = PADDING_CODE if category is None else self._category_index.get_loc(category)
            yield (codes == code).astype(float)
        if self.use_target_encoding:
            yield self._encodings_by_code[codes]

    @override
    def transform_to_values(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        codes = self.get_category_codes(rows)
        yield np.where((codes < 0) | rows[self.column].isna().to_numpy(), np.nan, codes)
        if self.use_target_encoding:
            yield self._encodings_by_code[codes]

    @override
    def align_inputs(self, reference: Self) -> None:
        indices = {category: index for index, category in enumerate(reference.frequent_categories)}
        self.frequent_categories.sort(key=lambda category: indices.get(category, len(indices)))

    @override
    def cross_fit_outputs(
        self, rows: pd.DataFrame, y: np.ndarray, keys: np.ndarray
    ) -> dict[str, np.ndarray]:
        if not self.use_target_encoding:
            return {}
        codes = self.get_category_codes(rows)

        def encode_fold(fold_mask: np.ndarray) -> np.ndarray:
            fit_mask = ~fold_mask
            encodings = _compute_target_encodings(
                codes[fit_mask], y[fit_mask], len(self.target_encodings)
            )
            return encodings[codes[fold_mask]]

        return {self.value_names[1]: cross_fit(keys, encode_fold)}


def compute_max_categories(columns: list[pd.Series]) -> int:
    """Return the largest per-column one-hot limit that respects `MAX_TOTAL_ONE_HOT_COUNT`."""
    if len(columns) * MAX_CATEGORIES <= MAX_TOTAL_ONE_HOT_COUNT:
        return MAX_CATEGORIES
    cardinalities = np.array([values.nunique(dropna=False) for values in columns])
    return max(
        limit
        for limit in range(MAX_CATEGORIES + 1)
        if np.minimum(cardinalities, limit).sum() <= MAX_TOTAL_ONE_HOT_COUNT
    )


def _compute_target_encodings(codes: np.ndarray, y: np.ndarray, category_count: int) -> np.ndarray:
    """Compute each category's mean of `y` minus the global mean, shrunk to 0 for rare ones."""
    sums = np.bincount(codes, y - y.mean() if len(y) else None, category_count)
    return sums / (np.bincount(codes, minlength=category_count) + SMOOTHING_ROW_COUNT)
