"""Text encoding by TF-IDF and truncated SVD, after skrub's StringEncoder.

Fitting uses scikit-learn. Importing it takes a second, so transforming applies the stored
projection without it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self, override

import numpy as np
import pandas as pd
from pydantic import Field

from tabfit.core.schema import Column
from tabfit.prepare.categorical import MISSING_CATEGORY, CategoricalEncoder
from tabfit.prepare.column_encoder import EncoderOptions
from tabfit.prepare.linalg import round_array
from tabfit.prepare.sampling import select_sample_indices

COMPONENT_COUNT = 12
TEXTS_PER_COMPONENT = 4  # with about one component per distinct text, each would encode a rare one
MIN_SINGULAR_VALUE = 1e-6
PROJECTION_DECIMALS = 6
NUMBER_FEATURES = ("first", "last", "largest")
LETTER_OR_DIGIT_RUN_PATTERN = re.compile(r"[^\W\d]+|[\d.]+")
NUMBER_PATTERN = re.compile(r"\d{1,12}(?:[.,]\d{1,2}(?!\d))?")
NGRAM_LENGTH = 4
MAX_NGRAM_COUNT = 3000
MAX_TEXT_LENGTH = 2000  # characters; the rest of a value is ignored
MAX_FIT_ROW_COUNT = 10_000


class TextEncoder(CategoricalEncoder):
    """A target encoding of the whole text, and an embedding of its content.

    The embedding has the SVD components ("topic"), the numbers in the text and a ridge text score
    ("wording"). `fit` leaves the score at 0; `fit_text_scores` fits it for all columns jointly.
    """

    # The inverse document frequency of each n-gram in the vocabulary.
    idf_by_ngram: Annotated[dict[str, float], Field(alias="grams")]
    # (components + 1, n-grams): the SVD components, then the coefficients of the text score.
    projection: list[list[float]]
    mean_text_score: Annotated[float, Field(alias="usual_wording")] = 0.0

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
        from sklearn.decomposition import TruncatedSVD
        from sklearn.feature_extraction.text import TfidfVectorizer

        # One-hot inputs would add no information to the SVD components, only capacity to overfit.
        categorical = CategoricalEncoder.fit(
            rows, column, y, replace(options, max_categories=0), reference
        )
        encoder = cls(**dict(categorical), idf_by_ngram={}, projection=[])
        sample_indices = subsample_indices(np.arange(len(y)))
        texts = rows[column.name].iloc[sample_indices].fillna(MISSING_CATEGORY).tolist()
        vectorizer = TfidfVectorizer(
            analyzer=_extract_text_ngrams, min_df=2, max_features=MAX_NGRAM_COUNT
        )
        try:
            tfidf = vectorizer.fit_transform(texts)
        except ValueError:  # no n-gram occurs in two texts
            return encoder

        component_count = min(
            COMPONENT_COUNT, *tfidf.shape, 1 + len(set(texts)) // TEXTS_PER_COMPONENT
        )
        svd = TruncatedSVD(component_count, random_state=0)
        with np.errstate(invalid="ignore", divide="ignore"):  # all texts may be equal
            svd.fit(tfidf)
        projection = np.zeros((COMPONENT_COUNT + 1, tfidf.shape[1]))
        nonzero_indices = np.flatnonzero(svd.singular_values_ > MIN_SINGULAR_VALUE)
        projection[nonzero_indices] = svd.components_[nonzero_indices]
        ngrams = vectorizer.get_feature_names_out()
        encoder.idf_by_ngram = dict(zip(ngrams, vectorizer.idf_, strict=True))
        encoder.projection = round_array(projection, PROJECTION_DECIMALS).tolist()
        return encoder

    @property
    def embedding_names(self) -> list[str]:
        """The name of each column of `embed_texts`."""
        component_names = [f"{self.column} topic {index + 1}" for index in range(COMPONENT_COUNT)]
        number_names = [f"{self.column} {feature} number" for feature in NUMBER_FEATURES]
        return [*component_names, *number_names, f"{self.column} wording"]

    @property
    @override
    def value_names(self) -> list[str]:
        return super().value_names + self.embedding_names

    @property
    @override
    def std_multipliers(self) -> dict[str, float]:
        """Factors for a total variance of 1 in the components (as in skrub) and in the numbers."""
        group_sizes = (COMPONENT_COUNT, len(NUMBER_FEATURES))
        multipliers = [size**0.5 for size in group_sizes for _ in range(size)]
        return dict(zip(self.embedding_names[:-1], multipliers, strict=True))

    @override
    def transform_to_inputs(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        yield from super().transform_to_inputs(rows)
        yield from self.embed_texts(rows[self.column]).T

    @override
    def transform_to_values(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        yield from super().transform_to_values(rows)
        yield from self.embed_texts(rows[self.column]).T

    def embed_texts(self, texts: pd.Series) -> np.ndarray:
        """Compute the embedding, with shape (rows, components + number features + 1)."""
        codes, unique_texts = pd.factorize(texts.fillna(MISSING_CATEGORY))
        projected = np.zeros((len(unique_texts), COMPONENT_COUNT + 1))
        if self.idf_by_ngram:
            projected = self.compute_tfidf(unique_texts) @ np.transpose(self.projection)
        numbers = np.array([_extract_numbers(text) for text in unique_texts])
        numbers = numbers.reshape(-1, len(NUMBER_FEATURES))
        text_scores = projected[:, -1:] - self.mean_text_score
        return np.hstack([projected[:, :-1], numbers, text_scores])[codes]

    def compute_tfidf(self, texts: pd.Index) -> Any:
        """Compute the L2-normalized TF-IDF vectors, as a CSR array with shape (texts, n-grams)."""
        from scipy.sparse import diags_array

        # Counting words first means that each distinct word is split into n-grams only once.
        word_indices: dict[str, int] = {}
        words_by_text = [
            [word_indices.setdefault(word, len(word_indices)) for word in _split_words(text)]
            for text in texts
        ]
        ngram_indices = {ngram: index for index, ngram in enumerate(self.idf_by_ngram)}
        ngrams_by_word = [
            [ngram_indices[ngram] for ngram in _extract_word_ngrams(word) if ngram in ngram_indices]
            for word in word_indices
        ]
        word_counts = _build_count_matrix(words_by_text, len(word_indices))
        ngram_counts = word_counts @ _build_count_matrix(ngrams_by_word, len(ngram_indices))
        tfidf = ngram_counts @ diags_array(list(self.idf_by_ngram.values()))
        norms = np.sqrt(tfidf.power(2).sum(axis=1))
        return (diags_array(1 / np.where(norms > 0, norms, 1)) @ tfidf).tocsr()


def subsample_indices(indices: np.ndarray) -> np.ndarray:
    """Return a sample of at most `MAX_FIT_ROW_COUNT` indices."""
    return indices[select_sample_indices(len(indices), MAX_FIT_ROW_COUNT)]


def _extract_numbers(text: str) -> list[float]:
    """Return log1p of each of `NUMBER_FEATURES`. N-grams cannot express that 512GB > 256GB."""
    matches = NUMBER_PATTERN.findall(text[:MAX_TEXT_LENGTH])
    numbers = [float(match.replace(",", ".")) for match in matches]
    if not numbers:
        return [0.0] * len(NUMBER_FEATURES)
    return np.log1p([numbers[0], numbers[-1], max(numbers)]).tolist()


def _split_words(text: str) -> list[str]:
    return text[:MAX_TEXT_LENGTH].lower().split()


def _extract_word_ngrams(word: str) -> list[str]:
    """Return the word, its runs of letters and of digits, and its character n-grams."""
    padded = f" {word} "
    runs = [f"<{run}>" for run in LETTER_OR_DIGIT_RUN_PATTERN.findall(word)]
    starts = range(len(padded) - NGRAM_LENGTH + 1)
    return [padded, *runs, *[padded[start : start + NGRAM_LENGTH] for start in starts]]


def _extract_text_ngrams(text: str) -> list[str]:
    return [ngram for word in _split_words(text) for ngram in _extract_word_ngrams(word)]


def _build_count_matrix(indices_by_row: list[list[int]], column_count: int) -> Any:
    """Build a CSR array that counts how often each column index occurs in each row."""
    from scipy.sparse import csr_array

    indices = np.array([index for row in indices_by_row for index in row], np.int64)
    row_offsets = np.cumsum([0, *map(len, indices_by_row)])
    shape = (len(indices_by_row), column_count)
    return csr_array((np.ones(len(indices)), indices, row_offsets), shape)
