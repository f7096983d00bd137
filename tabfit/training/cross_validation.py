"""The cross-validation plan: the rows that each fit trains on, and the rows that score it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabfit.models.training_record import ValidationMethod
from tabfit.prepare.splitting import Fold, Splitter

FINAL_FOLD = 0  # the fold number of the saved fit; scored folds are numbered from 1


@dataclass(frozen=True)
class CrossValidationPlan:
    """The fold of the final fit, and the folds that are scored.

    With the method "validation", `folds` contains one fold, which scores the validation rows.
    """

    method: ValidationMethod
    final_fold: Fold
    folds: list[Fold]

    @classmethod
    def from_splitter(
        cls,
        splitter: Splitter,
        split_keys: np.ndarray,
        validation_count: int,
        fold_count: int,
        repeat_count: int,
    ) -> Self:
        """Build the plan. The last `validation_count` of `split_keys` are the validation rows'."""
        indices = np.arange(len(split_keys), dtype=np.int32)
        train, validation = np.split(indices, [len(split_keys) - validation_count])
        final_fold = Fold(train, validation, eval_indices=validation[:0])
        folds = splitter.make_folds(split_keys, fold_count, repeat_count) if fold_count else []
        if folds:
            return cls("cross-validation", final_fold, folds)
        if validation_count:
            final_fold = replace(final_fold, eval_indices=validation)
            return cls(
                "validation", final_fold, [splitter.make_fold(train, validation, split_keys)]
            )
        return cls("none", final_fold, [])

    def __getitem__(self, fold_number: int) -> Fold:
        return self.final_fold if fold_number == FINAL_FOLD else self.folds[fold_number - 1]

    def filter_fit_rows(self, row_filter: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Restrict each fold's fit rows to the indices that `row_filter` returns for them.

        Evaluation rows are never filtered.
        """

        def filter_fold(fold: Fold) -> Fold:
            fit_indices = fold.fit_indices
            retained = row_filter(fit_indices)
            if len(retained) == len(fit_indices):
                return fold
            train = np.sort(fold.train_indices[np.isin(fold.train_indices, retained)])
            validation = np.sort(
                fold.validation_indices[np.isin(fold.validation_indices, retained)]
            )
            if not len(train):  # train on the validation rows instead
                return replace(fold, train_indices=validation, validation_indices=train)
            return replace(fold, train_indices=train, validation_indices=validation)

        return replace(
            self, final_fold=filter_fold(self.final_fold), folds=list(map(filter_fold, self.folds))
        )
