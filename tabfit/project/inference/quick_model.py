"""A small gradient boosting model, which measures how much a row-wise split flatters the error."""

import numpy as np
import pandas as pd

from tabfit.models.boosted_trees import import_lightgbm
from tabfit.prepare.sampling import select_sample_indices
from tabfit.prepare.times import convert_to_days

MAX_ROW_COUNT = 3000
MAX_FEATURE_COUNT = 40
FOLD_COUNT = 3
ROUND_COUNT = 30
PARAMS = {
    "learning_rate": 0.25,
    "num_leaves": 16,
    "min_data_in_leaf": 3,
    "min_data_per_group": 3,
    "cat_smooth": 1,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


def compute_validation_gap(features: pd.DataFrame, y: np.ndarray, group_column: str) -> float:
    """Return the cross-validated MAE on unseen groups, divided by that on unseen rows."""
    rng = np.random.default_rng(0)
    groups = pd.factorize(features[group_column], use_na_sentinel=False)[0]
    # Small groups are sampled whole, since the gap comes from the rows that share one.
    shuffled_groups = rng.permutation(groups.max() + 1)[groups]
    indices = np.flatnonzero(shuffled_groups < MAX_ROW_COUNT // 10)
    indices = indices[select_sample_indices(len(indices), MAX_ROW_COUNT)]
    names = list(dict.fromkeys([group_column, *features]))[:MAX_FEATURE_COUNT]
    columns = [features[name].iloc[indices] for name in names]
    x = np.column_stack(
        [
            convert_to_days(values) if values.dtype.kind in "fM" else pd.factorize(values)[0]
            for values in columns
        ]
    ).astype(float)
    categorical = [index for index, values in enumerate(columns) if values.dtype.kind not in "fM"]
    ranks = pd.Series(y[indices]).rank(pct=True).to_numpy()

    def compute_mae(folds: np.ndarray) -> float:
        lightgbm = import_lightgbm()
        errors = []
        for fold in np.unique(folds):
            mask = folds == fold
            dataset = lightgbm.Dataset(
                x[~mask], ranks[~mask], categorical_feature=categorical, params=PARAMS
            )
            y_pred = lightgbm.train(PARAMS, dataset, ROUND_COUNT).predict(x[mask], num_threads=1)
            errors.append(np.abs(y_pred - ranks[mask]))
        return float(np.concatenate(errors).mean())

    row_mae = compute_mae(rng.permutation(len(indices)) % FOLD_COUNT)
    return compute_mae(shuffled_groups[indices] % FOLD_COUNT) / row_mae if row_mae else 1.0
