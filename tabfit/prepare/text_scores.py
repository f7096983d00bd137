"""The ridge text score: the part of the target that only a text column's n-grams explain.

One ridge regression is fitted on the TF-IDF vectors of all text columns and on the inputs of all
other columns. The score of a text column is its term of the linear prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tabfit.core.parquet import TableLike
from tabfit.prepare.categorical import MISSING_CATEGORY
from tabfit.prepare.column_encoder import ColumnEncoder
from tabfit.prepare.cross_fitting import cross_fit
from tabfit.prepare.linalg import round_array
from tabfit.prepare.text import PROJECTION_DECIMALS, TextEncoder, subsample_indices

RIDGE_ALPHA = 0.5


@dataclass
class _VectorizedColumn:
    """The TF-IDF vectors of one text column, stored once per distinct text."""

    encoder: TextEncoder
    codes: np.ndarray  # (rows,) indices into tfidf
    tfidf: Any  # CSR array with shape (distinct texts, n-grams)

    @classmethod
    def from_rows(cls, encoder: TextEncoder, rows: pd.DataFrame) -> Self:
        codes, unique_texts = pd.factorize(rows[encoder.column].fillna(MISSING_CATEGORY))
        return cls(encoder, codes, encoder.compute_tfidf(unique_texts))

    def compute_scores(self, coefficients: np.ndarray) -> np.ndarray:
        return (self.tfidf @ coefficients)[self.codes]


def fit_text_scores(
    encoders: Sequence[ColumnEncoder],
    rows: TableLike,
    fit_indices: np.ndarray | slice,
    y: np.ndarray,
    keys: np.ndarray,
) -> dict[str, np.ndarray]:
    """Fit the score of each text encoder in place. Return the cross-fitted scores, by input name.

    `y`, `keys` and the returned arrays cover only the rows at `fit_indices`.
    """
    text_encoders = [
        encoder for encoder in encoders if isinstance(encoder, TextEncoder) and encoder.idf_by_ngram
    ]
    if not text_encoders or not np.ptp(y):
        return {}
    other_encoders = [encoder for encoder in encoders if not isinstance(encoder, TextEncoder)]
    fit_rows = rows[list(rows)].iloc[fit_indices]
    text_columns = [_VectorizedColumn.from_rows(encoder, fit_rows) for encoder in text_encoders]
    y = (y - y.mean()) / y.std()

    def fit_coefficients(indices: np.ndarray) -> list[np.ndarray]:
        return _fit_ridge(text_columns, other_encoders, fit_rows, y, indices)

    def score_fold(fold_mask: np.ndarray) -> np.ndarray:
        train_indices = subsample_indices(np.flatnonzero(~fold_mask))
        if len(train_indices) < 2:
            return np.zeros((fold_mask.sum(), len(text_columns)))
        fold_coefficients = fit_coefficients(train_indices)
        scores = [
            column.compute_scores(coefficients)
            for column, coefficients in zip(text_columns, fold_coefficients, strict=True)
        ]
        return np.column_stack([score[fold_mask] - score.mean() for score in scores])

    final_coefficients = fit_coefficients(subsample_indices(np.arange(len(y))))
    for column, coefficients in zip(text_columns, final_coefficients, strict=True):
        column.encoder.projection[-1] = round_array(coefficients, PROJECTION_DECIMALS).tolist()
        column.encoder.mean_text_score = float(column.compute_scores(coefficients).mean())

    score_names = [encoder.value_names[-1] for encoder in text_encoders]
    return dict(zip(score_names, cross_fit(keys, score_fold, len(text_columns)).T, strict=True))


def _fit_ridge(
    text_columns: list[_VectorizedColumn],
    other_encoders: Sequence[ColumnEncoder],
    rows: pd.DataFrame,
    y: np.ndarray,
    indices: np.ndarray,
) -> list[np.ndarray]:
    """Fit on the rows at `indices`, and return the n-gram coefficients of each text column."""
    from scipy.sparse import csr_array, hstack
    from sklearn.linear_model import Ridge

    matrices = [column.tfidf[column.codes[indices]] for column in text_columns]
    split_offsets = np.cumsum([matrix.shape[1] for matrix in matrices])
    for encoder in other_encoders:
        for values in encoder.transform_to_inputs(rows.iloc[indices]):
            # Binary inputs are not standardized, so that they remain sparse.
            if not np.isin(values, (0, 1)).all():
                values = (values - values.mean()) / (values.std() or 1)
            matrices.append(csr_array(values[:, None]))
    ridge = Ridge(RIDGE_ALPHA, solver="sparse_cg").fit(hstack(matrices, "csr"), y[indices])
    return np.split(ridge.coef_, split_offsets)[:-1]
