"""The rule that orders a study's models."""

from collections.abc import Mapping, Sequence
from statistics import fmean


def rank_models(fold_errors: Mapping[str, Sequence[float]]) -> list[str]:
    """Order model names by their mean validation error over the folds, lowest first.

    Ties, and models without folds, keep the order of `fold_errors`.
    """
    return sorted(fold_errors, key=lambda name: fmean(fold_errors[name] or [0]))
