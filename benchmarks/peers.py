"""Fit CatBoost and RealMLP with their default settings. The arguments are DIRECTORY TABLE.

Prints each library's mean test RMSE over the table's splits as JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
from catboost import CatBoostRegressor
from pytabkit import RealMLP_TD_Regressor

from benchmarks.tables import iter_splits

MODEL_FACTORIES = {
    "CatBoost": lambda categorical_columns: CatBoostRegressor(
        cat_features=categorical_columns, verbose=0, allow_writing_files=False
    ),
    "RealMLP": lambda categorical_columns: RealMLP_TD_Regressor(device="cpu", random_state=0),
}


def main(table_directory: str, table_name: str) -> None:
    rmses: dict[str, list[float]] = {peer: [] for peer in MODEL_FACTORIES}
    for table in iter_splits(Path(table_directory), table_name):
        is_test = table.pop("part") == "test"
        y = table.pop("y")
        categorical_columns = list(table.select_dtypes(exclude="number"))
        table[categorical_columns] = table[categorical_columns].astype("category")
        for peer, create_model in MODEL_FACTORIES.items():
            model = create_model(categorical_columns)
            model.fit(table[~is_test], y[~is_test])
            errors = model.predict(table[is_test]) - y[is_test]
            rmses[peer].append(np.sqrt(np.mean(errors**2)))
    print(json.dumps({peer: float(np.mean(split_rmses)) for peer, split_rmses in rmses.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
