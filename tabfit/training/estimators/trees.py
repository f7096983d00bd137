"""Gradient boosting with LightGBM, which handles categories and missing values natively."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from tabfit.models.boosted_trees import BoostedTrees, BoostedTreesModel, import_lightgbm
from tabfit.models.model import Model
from tabfit.models.target_transform import TargetTransform
from tabfit.prepare.sampling import select_sample_indices
from tabfit.prepare.splitting import INNER_SPLIT_SALT, assign_equal_bins, compute_random_ranks
from tabfit.training.estimators.base import EstimatorConfig, FitContext

# Variant names are stored in model files.
DEEP = "deep"
SHALLOW = "shallow"
EXTRA_TREES = "random cuts"

SMALL_TABLE_ROWS = 3000  # below this, random thresholds overfit less than optimal ones
EXTRA_TREES_LR_MULTIPLIER = 1.4  # a tree with random thresholds reduces the loss less
SHALLOW_LEAF_COUNT = 6
MAX_SAMPLE_VALUES = 5_000_000
MIN_ROW_LIMIT = 20_000  # MAX_SAMPLE_VALUES never lowers the row limit below this

# Early stopping holds out one of at least MIN_SLICE_COUNT slices, of about HOLDOUT_ROWS at most.
HOLDOUT_ROWS = 4000
MIN_SLICE_COUNT = 7
MIN_HOLDOUT_ROWS = 10
MIN_TRAIN_ROWS = 20
EARLY_STOPPING_ROUNDS = 40
MIN_ROUNDS = 30
MAX_ROUNDS = 700
DEFAULT_ROUNDS = 100  # with too few rows for early stopping
REFIT_ROUNDS_MULTIPLIER = 1.1  # the refit has more rows


class BoostedTreesEstimator(EstimatorConfig):
    """`kind: trees`. Without `rounds`, early stopping determines the number of trees."""

    learning_rate: float = Field(0.07, gt=0, le=1)
    leaves: int | None = Field(None, ge=2, le=4096)
    rounds: int | None = Field(None, ge=1, le=100_000)
    min_leaf_rows: int = Field(5, ge=1)
    loss: Literal["mse", "mae", "huber", "poisson"] = "mse"

    search_space: ClassVar = {
        "learning_rate": {"low": 0.02, "high": 0.2, "log": True},
        "leaves": {"low": 4, "high": 128, "log": True},
        "min_leaf_rows": {"low": 2, "high": 50, "log": True},
    }

    def get_variants(self, row_count: int) -> list[str]:
        import_lightgbm()  # import it before the fits start on other threads
        if self.leaves:
            return [DEEP]
        return [DEEP, SHALLOW, EXTRA_TREES] if row_count < SMALL_TABLE_ROWS else [DEEP, SHALLOW]

    def fit_member(self, context: FitContext, variant: str, member_index: int) -> Model:
        """Fit with early stopping. The final fit then refits, including the holdout rows."""
        fit_indices = np.sort(context.fold.fit_indices)
        max_rows = max(MAX_SAMPLE_VALUES // context.x.values.shape[1], MIN_ROW_LIMIT)
        fit_indices = fit_indices[select_sample_indices(len(fit_indices), max_rows)]
        use_log = variant == SHALLOW and self.loss == "mse" and context.is_target_skewed
        target_transform, y = context.transform_target(log=use_log)
        if self.loss == "poisson":
            context.check_poisson_target()
            target_transform = TargetTransform(0, 1, log=True)
            y = context.y
        params = self._build_lightgbm_params(context, variant, len(fit_indices))

        def build_dataset(indices: np.ndarray, reference: Any = None) -> Any:
            return import_lightgbm().Dataset(
                context.x.values[indices],
                y[indices],
                reference,
                context.get_sample_weight(indices),
                categorical_feature=context.x.categorical,
                params=params,
            )

        train_indices, holdout_indices = _split_holdout(context, fit_indices)
        has_enough_rows = (
            len(holdout_indices) >= MIN_HOLDOUT_ROWS and len(train_indices) >= MIN_TRAIN_ROWS
        )
        round_count = self.rounds or DEFAULT_ROUNDS
        booster = None
        if not self.rounds and has_enough_rows:
            train_set = build_dataset(train_indices)
            booster = import_lightgbm().train(
                params,
                train_set,
                MAX_ROUNDS,
                [build_dataset(holdout_indices, train_set)],
                callbacks=[import_lightgbm().early_stopping(EARLY_STOPPING_ROUNDS, verbose=False)],
            )
            round_count = max(round(REFIT_ROUNDS_MULTIPLIER * booster.best_iteration), MIN_ROUNDS)
        if context.is_final or booster is None:
            booster = import_lightgbm().train(params, build_dataset(fit_indices), round_count)
        context.on_progress(1)
        # The text after the trees lists the parameters, including a machine-specific thread count.
        model_text = booster.model_to_string().partition("\nfeature_importances:")[0]
        return BoostedTreesModel([BoostedTrees(model_text, target_transform)], [1.0])

    def _build_lightgbm_params(
        self, context: FitContext, variant: str, row_count: int
    ) -> dict[str, Any]:
        deep_leaf_count = int(np.clip(row_count**0.5 / 2, 12, 96))
        leaf_count = SHALLOW_LEAF_COUNT if variant == SHALLOW else deep_leaf_count
        lr_multiplier = EXTRA_TREES_LR_MULTIPLIER if variant == EXTRA_TREES else 1
        return {
            "objective": self.loss,
            "extra_trees": variant == EXTRA_TREES,
            "learning_rate": self.learning_rate * lr_multiplier,
            "num_leaves": self.leaves or leaf_count,
            "min_data_in_leaf": min(self.min_leaf_rows, max(row_count // 5, 1)),
            "min_data_in_bin": 1,
            # On a small table, the number of bins dominates the training time.
            "max_bin": int(np.clip(row_count // 12, 63, 255)),
            "feature_fraction": float(np.clip(5 / context.x.values.shape[1] ** 0.5, 0.15, 0.7)),
            "bagging_fraction": 0.8,
            "bagging_freq": int(row_count >= 20),
            "lambda_l2": 3,
            "max_cat_to_onehot": 8,
            "cat_smooth": 20,
            "min_data_per_group": 20,
            "seed": context.random_state,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }


def _split_holdout(context: FitContext, fit_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split by key into train and early-stopping rows. Sequential data holds out the last rows."""
    sort_keys = context.split_keys[fit_indices]
    if not context.is_sequential:
        sort_keys = compute_random_ranks(sort_keys, context.seed[0], INNER_SPLIT_SALT)
    slice_ids = assign_equal_bins(sort_keys, max(MIN_SLICE_COUNT, len(fit_indices) // HOLDOUT_ROWS))
    holdout_mask = slice_ids == slice_ids.max()
    return fit_indices[~holdout_mask], fit_indices[holdout_mask]
