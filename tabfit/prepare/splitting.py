"""Assigns rows to the train, validation and test splits and to cross-validation folds.

Every row has a key, and rows that share a key stay together. Under `time` and `ordered` the keys
count upwards and the last rows are held out; under the other methods a hash of the key decides.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tabfit.core.hashing import splitmix64
from tabfit.core.params import Section
from tabfit.core.schema import DATE_PARTS, Schema

SPLIT_NAMES = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
# With fewer keys, a fixed threshold on their hashes could hold out most of them by chance.
MIN_KEY_COUNT_FOR_THRESHOLD = 20
MAX_SIZE_ERROR = 0.05  # of a holdout set under split.balance_groups, as a fraction of the rows
KEY_SAMPLE_SIZE = 1000  # usually has enough distinct keys, which avoids sorting all of them
# Each use of the keys hashes them with a different salt.
TEST_SALT, VALIDATION_SALT, INNER_SPLIT_SALT, FIRST_FOLD_SALT = range(4)


class SplitParams(Section):
    """The `split:` section of params.yaml."""

    method: Literal["hash", "sample", "ordered", "group", "time", "column"] = "hash"
    column: str | list[str] | None = None
    near_duplicates: bool = False
    balance_groups: bool = False
    test_size: float = Field(0.2, gt=0, lt=1)
    validation_size: float = Field(0.2, ge=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _check_column_matches_method(self) -> Self:
        if (self.method in ("group", "time", "column")) != bool(self.column):
            raise ValueError(
                "split.column is required for the methods group, time and column, and not allowed "
                f"for the others; split.method is {self.method}"
            )
        if len(self.columns) > (len(DATE_PARTS) if self.method == "time" else 1):
            raise ValueError(
                f"split.column is one column or, for the method time, the {', '.join(DATE_PARTS)} "
                "columns in that order"
            )
        return self

    @property
    def columns(self) -> list[str]:
        """The names in `column`."""
        return [self.column] if isinstance(self.column, str) else self.column or []

    @property
    def is_sequential(self) -> bool:
        """Whether the last rows are held out, instead of pseudorandom ones."""
        return self.method in ("ordered", "time")

    @property
    def excluded_column(self) -> str | None:
        """The column that only determines the split, and is excluded from the features."""
        return self.columns[0] if self.method in ("group", "column") else None


@dataclass(frozen=True)
class Fold:
    """The row indices of one fit: for training, for early stopping and for evaluation."""

    train_indices: np.ndarray
    validation_indices: np.ndarray
    eval_indices: np.ndarray

    @property
    def fit_indices(self) -> np.ndarray:
        """The indices of all rows that the fit may use: training, then validation."""
        return np.concatenate([self.train_indices, self.validation_indices])


@dataclass(frozen=True)
class Splitter:
    """Assigns rows to splits and folds by their keys.

    With `stable_assignment`, the assignment of a key depends only on that key wherever possible, so
    adding or removing other rows does not change it. The folds then have unequal sizes.
    """

    params: SplitParams
    stable_assignment: bool

    @classmethod
    def from_schema(cls, params: SplitParams, schema: Schema) -> Self:
        """Create the splitter for the split version of `schema`."""
        return cls(params, stable_assignment=schema.split_version.has_stable_keys)

    def compute_holdout_mask(self, keys: np.ndarray, fraction: float, salt: int) -> np.ndarray:
        """Return a mask that holds out about `fraction` of the rows.

        It never selects all rows. It selects none only if `fraction` is 0 or all keys are equal.
        """
        if not fraction:
            return np.zeros(len(keys), bool)
        ranks = (
            keys
            if self.params.is_sequential
            else compute_random_ranks(keys, self.params.seed, salt)
        )
        holdout_mask = self._select_last_ranks(keys, ranks, fraction)
        if self.params.balance_groups and self.params.method == "group":
            return _balance_holdout(holdout_mask, ranks, fraction)
        return holdout_mask

    def _select_last_ranks(
        self, keys: np.ndarray, ranks: np.ndarray, fraction: float
    ) -> np.ndarray:
        """Return a mask of the rows with the highest `ranks`, about `fraction` of them."""
        has_enough_row_keys = (
            self.params.method in ("hash", "column") and len(keys) >= MIN_KEY_COUNT_FOR_THRESHOLD
        )
        if has_enough_row_keys or self._can_assign_by_key(keys):
            holdout_mask = ranks >= np.uint64(min((1 - fraction) * 2.0**64, 2**64 - 1))
            if holdout_mask.any() and not holdout_mask.all():
                return holdout_mask
        unique_ranks, counts = np.unique(ranks, return_counts=True)
        if len(unique_ranks) < 2:
            return np.zeros(len(keys), bool)
        if self.stable_assignment and not self.params.is_sequential:
            counts = np.ones_like(counts)  # so that adding rows to a group changes no assignment
        cutoff_index = np.abs(np.cumsum(counts)[:-1] - (1 - fraction) * counts.sum()).argmin()
        return ranks > unique_ranks[cutoff_index]

    def make_fold(
        self, fit_indices: np.ndarray, eval_indices: np.ndarray, keys: np.ndarray
    ) -> Fold:
        """Split validation rows off `fit_indices`, so early stopping never uses `eval_indices`."""
        validation_mask = self.compute_holdout_mask(
            keys[fit_indices], self.params.validation_size, VALIDATION_SALT
        )
        return Fold(
            train_indices=fit_indices[~validation_mask].astype(np.int32),
            validation_indices=fit_indices[validation_mask].astype(np.int32),
            eval_indices=eval_indices.astype(np.int32),
        )

    def make_folds(self, keys: np.ndarray, fold_count: int, repeat_count: int) -> list[Fold]:
        """Create repeated k-fold splits, or one expanding-window pass for sequential methods.

        Returns [] if there would be fewer than two folds, or a fold without training rows.
        """
        if self.params.is_sequential:
            bins = assign_equal_bins(keys, fold_count + 1)
            masks = [(bins < index, bins == index) for index in range(1, bins.max() + 1)]
        else:
            assignments = [
                self._assign_folds(keys, fold_count, FIRST_FOLD_SALT + repeat_index)
                for repeat_index in range(repeat_count)
            ]
            masks = [
                (fold_indices != index, fold_indices == index)
                for fold_indices in assignments
                for index in range(fold_indices.max() + 1)
            ]
        folds = [
            self.make_fold(np.flatnonzero(fit_mask), np.flatnonzero(eval_mask), keys)
            for fit_mask, eval_mask in masks
        ]
        return folds if len(folds) > 1 and all(len(fold.train_indices) for fold in folds) else []

    def _assign_folds(self, keys: np.ndarray, fold_count: int, salt: int) -> np.ndarray:
        """Return the index of the fold in which each row is evaluated."""
        ranks = compute_random_ranks(keys, self.params.seed, salt)
        if self._can_assign_by_key(keys):
            fold_indices = (ranks % np.uint64(fold_count)).astype(np.int32)
            if np.bincount(fold_indices, minlength=fold_count).all():
                return fold_indices
        return assign_equal_bins(ranks, fold_count)

    def _can_assign_by_key(self, keys: np.ndarray) -> bool:
        """Return whether each key can be assigned by its own hash, regardless of the others."""
        if not self.stable_assignment or self.params.is_sequential:
            return False
        return any(
            len(np.unique(sample)) >= MIN_KEY_COUNT_FOR_THRESHOLD
            for sample in (keys[:KEY_SAMPLE_SIZE], keys)
        )


def _balance_holdout(mask: np.ndarray, ranks: np.ndarray, fraction: float) -> np.ndarray:
    """Return `mask`, or other groups if it is not within MAX_SIZE_ERROR of `fraction` of the rows.

    Groups are added by descending rank, and one is skipped only if it would exceed the limit.
    """
    if abs(mask.mean() - fraction) <= MAX_SIZE_ERROR:
        return mask
    _, groups, sizes = np.unique(ranks, return_inverse=True, return_counts=True)
    is_held_out = np.zeros(len(sizes), bool)
    held_out_count = 0
    for group in reversed(range(len(sizes))):
        if held_out_count + sizes[group] <= (fraction + MAX_SIZE_ERROR) * len(ranks):
            is_held_out[group] = True
            held_out_count += sizes[group]
        if held_out_count >= fraction * len(ranks):
            break
    error = abs(held_out_count / len(ranks) - fraction)
    is_better = 0 < held_out_count < len(ranks) and error < abs(mask.mean() - fraction)
    return is_held_out[groups] if is_better else mask


def sample_splits(row_count: int, params: SplitParams) -> np.ndarray:
    """Return TRAIN, VALIDATION or TEST for each row, for the `sample` method.

    The fit rows are those that `DataFrame.sample` draws, and the last of them are used for
    validation, as in Keras's `fit`.
    """
    permutation = np.random.RandomState(params.seed).permutation(row_count)
    fit_indices = permutation[: round((1 - params.test_size) * row_count)]
    train_count = int(len(fit_indices) * (1 - params.validation_size))
    splits = np.full(row_count, TEST, np.int8)
    splits[fit_indices] = TRAIN
    splits[fit_indices[train_count:]] = VALIDATION
    return splits


def assign_equal_bins(ranks: np.ndarray, bin_count: int) -> np.ndarray:
    """Return each row's index among `bin_count` bins with equally many distinct `ranks`.

    There are fewer bins if there are fewer distinct ranks.
    """
    unique_ranks, dense_ranks = np.unique(ranks, return_inverse=True)
    return dense_ranks * min(bin_count, len(unique_ranks)) // len(unique_ranks)


def compute_random_ranks(keys: np.ndarray, seed: int, salt: int) -> np.ndarray:
    """Map `keys` to pseudorandom uint64 ranks. Equal keys get equal ranks."""
    return splitmix64(splitmix64(keys, seed), salt)
