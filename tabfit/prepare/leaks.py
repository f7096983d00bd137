"""Detects target leakage: a formula of features that equals the target to within rounding error.

Each candidate formula is linear after a transform such as logarithms or products. A relation that
is merely strong has larger residuals than rounding would cause, and is not reported.
"""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.schema import normalize_name
from tabfit.prepare.formula_fitting import MIN_DEGREES_OF_FREEDOM, fit_formula
from tabfit.prepare.formula_terms import Term

LEAK_SAMPLE_SIZE = 2000  # the maximum number of rows that the search uses
MAX_PAIRWISE_FEATURE_COUNT = 12  # features whose products and ratios are tried
MAX_TRIPLE_FEATURE_COUNT = 8  # features whose three-way products are tried
MIN_COMPLETE_ROW_FRACTION = 0.7  # of the rows, which must have a value in all dense terms
MAX_SPARSE_FEATURE_COUNT = 5  # features with many missing values that are searched separately


def check_leaks(features: pd.DataFrame, target: pd.Series, allowed_names: list[str]) -> None:
    """Raise TabfitError if `find_leaking_features` finds any."""
    if leaking_names := find_leaking_features(features, target, allowed_names):
        raise TabfitError(
            f"{describe_leak(str(target.name), leaking_names)}. If a column is not known at "
            "prediction time, list it under data.ignore; if the formula is intended, list all of "
            "its columns under data.trusted"
        )


def describe_leak(target: str, feature_names: list[str]) -> str:
    """Return the sentence that reports a leak."""
    names = format_names(feature_names)
    return f"{target!r} is a function of {names}, to within the rounding of the digits"


def find_leaking_features(
    features: pd.DataFrame, target: pd.Series, allowed_names: list[str]
) -> list[str]:
    """Return the features of a formula for `target`, by decreasing absolute correlation with it.

    If all features of the formula are in `allowed_names`, search again without the allowed ones.
    """
    indices = np.flatnonzero(target.notna().to_numpy())
    if len(indices) > LEAK_SAMPLE_SIZE:
        indices = indices[np.linspace(0, len(indices) - 1, LEAK_SAMPLE_SIZE).astype(int)]
    if len(indices) < MIN_DEGREES_OF_FREEDOM + 2:
        return []
    target_term = Term.from_column(str(target.name), target.to_numpy(float)[indices])
    terms = [
        Term.from_column(str(name), values.to_numpy()[indices].astype(float))
        for name, values in features.items()
        if values.dtype.kind in "fiub"
    ]
    terms.sort(key=lambda term: -_compute_abs_correlation(term, target_term))
    names = [term.feature_names[0] for term in terms]
    allowed_features = {name for name in names if _is_leakage_allowed(name, allowed_names)}

    with np.errstate(all="ignore"):
        leaking_names = _search_formulas(terms, target_term)
        if leaking_names and leaking_names <= allowed_features:
            other_terms = [term for term in terms if term.feature_names[0] not in allowed_features]
            leaking_names = _search_formulas(other_terms, target_term)
    return [name for name in names if name in leaking_names]


def _is_leakage_allowed(feature_name: str, allowed_names: list[str]) -> bool:
    """Return whether the feature is in `allowed_names`. A date column includes its trend."""
    key = normalize_name(feature_name)
    return bool({key, key.removesuffix(" trend")} & set(map(normalize_name, allowed_names)))


def _search_formulas(features: list[Term], target: Term) -> set[str]:
    """Return the feature names of the first formula that fits, or an empty set."""
    for terms, transformed_target in _iter_candidate_terms(features, target):
        for complete_terms, row_mask in _iter_complete_cases(terms, transformed_target):
            if formula := fit_formula(complete_terms, transformed_target, row_mask):
                return {name for term in formula for name in term.feature_names}
    return set()


def _iter_candidate_terms(features: list[Term], target: Term) -> Iterator[tuple[list[Term], Term]]:
    """Yield the terms and the transformed target of each family of formulas, simplest first.

    `features` are sorted by decreasing absolute correlation with `target`.
    """
    log_features = [term.apply_log() for term in features]
    yield features, target
    yield log_features, target.apply_log()
    yield log_features, target
    yield features, target.apply_log()
    top_features = features[:MAX_PAIRWISE_FEATURE_COUNT]
    yield top_features, target.apply_log(offset=1)
    yield [term.apply_log(offset=1) for term in top_features], target
    products = [a * b for a, b in combinations(top_features, 2)]
    yield top_features + products, target
    ratios = [a * b.apply_reciprocal() for a, b in permutations(top_features, 2)]
    reciprocals = [term.apply_reciprocal() for term in top_features]
    yield top_features + ratios + reciprocals, target
    # For example, quantity * price * (1 - discount).
    triples = [a * b * c for a, b, c in combinations(top_features[:MAX_TRIPLE_FEATURE_COUNT], 3)]
    yield products + triples, target


def _iter_complete_cases(
    terms: list[Term], target: Term
) -> Iterator[tuple[list[Term], np.ndarray]]:
    """Yield subsets of `terms`, each with the mask of the rows where all of them are finite.

    The first subset has the dense terms. Each later one combines one sparse term with some of them.
    """
    row_mask = np.isfinite(target.values)
    min_dense_row_count = row_mask.sum() * MIN_COMPLETE_ROW_FRACTION
    missing_counts = [(~np.isfinite(term.values)).sum() for term in terms]
    dense_indices = set()
    for index in np.argsort(missing_counts, kind="stable"):
        complete_mask = row_mask & np.isfinite(terms[index].values)
        if complete_mask.sum() >= min_dense_row_count:
            row_mask = complete_mask
            dense_indices.add(index)
    dense_terms = [terms[index] for index in sorted(dense_indices)]
    yield dense_terms, row_mask

    sparse_terms = [
        term
        for index, term in enumerate(terms)
        if index not in dense_indices and len(term.feature_names) == 1
    ]
    min_sparse_row_count = max(3 * MIN_DEGREES_OF_FREEDOM, min_dense_row_count / 10)
    for term in sparse_terms[:MAX_SPARSE_FEATURE_COUNT]:
        complete_mask = row_mask & np.isfinite(term.values)
        if complete_mask.sum() >= min_sparse_row_count:
            yield [term, *dense_terms[:MAX_PAIRWISE_FEATURE_COUNT]], complete_mask


def _compute_abs_correlation(term: Term, target: Term) -> float:
    """Compute the absolute Pearson correlation where `term` is finite, or 0 if it is undefined."""
    finite_mask = np.isfinite(term.values)
    x = term.values[finite_mask]
    y = target.values[finite_mask]
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return 0.0
    return abs(np.corrcoef(x, y)[0, 1])
