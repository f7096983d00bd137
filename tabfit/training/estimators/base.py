"""The estimator interface, and the context that an estimator receives for one fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from tabfit.core import custom
from tabfit.core.custom import is_custom
from tabfit.core.errors import TabfitError
from tabfit.core.params import Section
from tabfit.models.model import Model, TrainingHistory
from tabfit.models.target_transform import TargetTransform
from tabfit.models.training_record import HistoryRecord
from tabfit.models.weighted_mean import WeightedMeanModel
from tabfit.prepare.feature_matrices import FeatureMatrices
from tabfit.prepare.splitting import INNER_SPLIT_SALT, Fold, assign_equal_bins, compute_random_ranks

MAX_INSPECTED_KEYS = 100_000
MIN_DISTINCT_KEY_FRACTION = 0.75  # with fewer distinct keys, the rows count as dependent
MIN_SKEWNESS_REDUCTION = 0.3  # that a log transform must achieve
MAX_RELATIVE_MSE = 1e4  # no untrained model has a larger error, relative to the squared targets

ProgressCallback = Callable[[float], object]  # receives the fraction of a fit just completed


class DivergenceError(TabfitError):
    """The training loss became infinite, NaN or implausibly large."""


class TrainingRows(NamedTuple):
    """The inputs, targets and sample weights of one fit."""

    x: FeatureMatrices
    y: np.ndarray
    weights: np.ndarray | None


@dataclass
class FitContext:
    """The data and settings of one fit, exported as `tabfit.Task`.

    The arrays contain every training row, so that all folds share one compiled shape.
    """

    x: FeatureMatrices
    y: np.ndarray  # NaN outside the fold's fit rows; a logarithm under train.log_target
    sample_weight: np.ndarray | None  # normalized to a mean of 1
    split_keys: np.ndarray  # rows that share a key must not be split
    is_sequential: bool  # whether split_keys increase with time
    fold: Fold
    seed: list[int]
    is_final: bool = True  # whether the model is saved, and not only scored
    on_progress: ProgressCallback = lambda fraction: None

    def rows(self) -> TrainingRows:
        """Return the inputs, targets and sample weights to fit on."""
        indices = np.sort(self.fold.fit_indices)
        return TrainingRows(self.x[indices], self.y[indices], self.get_sample_weight(indices))

    def get_sample_weight(self, indices: np.ndarray) -> np.ndarray | None:
        return None if self.sample_weight is None else self.sample_weight[indices]

    def get_weights_or_ones(self) -> np.ndarray:
        """Return every row's sample weight, or ones if the study has no weights."""
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @property
    def has_dependent_rows(self) -> bool:
        """Whether the fit rows are ordered in time, or many of them share a key."""
        keys = self.split_keys[self.fold.fit_indices[:MAX_INSPECTED_KEYS]]
        return self.is_sequential or len(np.unique(keys)) < MIN_DISTINCT_KEY_FRACTION * len(keys)

    def make_inner_folds(self, fold_count: int) -> list[Fold]:
        """Divide the fit rows as the study's split does: by key, or in expanding windows."""
        indices = self.fold.fit_indices
        keys = self.split_keys[indices]
        if self.is_sequential:
            bins = assign_equal_bins(keys, 2 * fold_count)
            # Only the second half is scored, since a short history needs a different model.
            scored_bins = range(bins.max() // 2 + 1, bins.max() + 1)
            masks = [(bins < index, bins == index) for index in scored_bins]
        else:
            ranks = compute_random_ranks(keys, self.seed[0], INNER_SPLIT_SALT)
            bins = assign_equal_bins(ranks, fold_count)
            masks = [(bins != index, bins == index) for index in range(bins.max() + 1)]
        return [
            Fold(indices[fit_mask], indices[:0], indices[eval_mask])
            for fit_mask, eval_mask in masks
            if fit_mask.sum() > 1
        ]

    @property
    def random_state(self) -> int:
        """The seed as a single integer."""
        return int(np.random.default_rng(self.seed).integers(2**30))

    @property
    def is_target_skewed(self) -> bool:
        """Whether the target is positive and its logarithm is much less skewed."""
        y = self.y[self.fold.fit_indices]
        if not y.min() > 0:
            return False
        return _compute_abs_skewness(np.log(y)) < _compute_abs_skewness(y) - MIN_SKEWNESS_REDUCTION

    def check_poisson_target(self) -> None:
        """Raise if a target is negative or all targets are 0."""
        if np.nanmin(self.y) < 0 or not np.nanmax(self.y):
            raise TabfitError("the Poisson loss needs targets of 0 or more, without log_target")

    def transform_target(
        self, scale: bool = True, center: bool = True, log: bool = False
    ) -> tuple[TargetTransform, np.ndarray]:
        """Fit a target transform on the fit rows, and return it with the float32 targets.

        Rows outside the fit get 0. With `scale`, the targets are standardized, or without
        `center` divided by their largest magnitude.
        """
        fit_indices = self.fold.fit_indices
        values = np.log(self.y[fit_indices]) if log else self.y[fit_indices]
        offset = 0.0
        divisor = 1.0
        if scale and center:
            offset = float(values.mean())
            divisor = float(values.std()) or 1.0
        elif scale:
            divisor = float(np.abs(values).max()) or 1.0
        y = np.zeros(len(self.y), np.float32)
        y[fit_indices] = (values - offset) / divisor
        return TargetTransform(offset, divisor, log), y


class EstimatorConfig(Section):
    """A model's params and the code that fits it, exported as `tabfit.Kind`.

    Most estimators define only `fit`. An estimator may instead have several variants, which are
    cross-validated separately and weighted by their out-of-fold errors. It then overrides
    `get_variants`, `get_member_counts` and `fit_member`.
    """

    kind: str
    search_space: ClassVar[dict[str, Any]] = {}
    uses_unscaled_inputs: ClassVar[bool] = True  # False saves the memory of x.values

    def fit(self, context: FitContext) -> Model:
        """Fit a model on `context.rows()`."""
        raise TabfitError(f"the kind {self.kind} defines no method fit(self, task)")

    @property
    def uses_validation_rows(self) -> bool:
        """Whether the validation rows affect the fitted model, and so cannot score it."""
        return True

    def configure_refit(self, history: HistoryRecord | None) -> Self:
        """Return the params for a refit without validation rows, given the first fit's history."""
        return self

    def compute_code_hash(self) -> str:
        """Hash the custom code that defines this estimator; empty for a built-in one."""
        return custom.compute_directory_digest() if is_custom(self) else ""

    def get_variants(self, row_count: int) -> list[str]:
        """Return the names of the variants to fit on `row_count` training rows."""
        return [self.kind]

    def get_member_counts(self, row_count: int, variant_weights: np.ndarray | None) -> list[int]:
        """Return the number of members per variant. `variant_weights` is None in a CV fold."""
        if variant_weights is None:
            return [1] * len(self.get_variants(row_count))
        return (variant_weights > 0).astype(int).tolist()

    def fit_member(self, context: FitContext, variant: str, member_index: int) -> Model:
        """Fit one member of `variant`."""
        return self.fit(context)

    def combine_members(self, members: list[Any], weights: list[float]) -> Model:
        """Return one model that predicts the weighted mean of `members`."""
        first = members[0]
        return (
            first.from_models(members, weights) if isinstance(first, WeightedMeanModel) else first
        )


def check_convergence(history: TrainingHistory, y: np.ndarray) -> None:
    """Raise DivergenceError if the last MSE is NaN, or too large even though it is finite."""
    max_mse = MAX_RELATIVE_MSE * (1 + np.mean(np.square(y, dtype=float)))
    if not history.get_metric("mse")[-1] <= max_mse:
        raise DivergenceError(
            f"training diverged by epoch {len(history.epoch_metrics)}; lower its learning_rate, "
            "or set scale_target: true or optimizer: adam"
        )


def _compute_abs_skewness(values: np.ndarray) -> float:
    return abs(float(np.mean((values - values.mean()) ** 3) / (values.std() ** 3 or 1)))
