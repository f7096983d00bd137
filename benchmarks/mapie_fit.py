"""Fit MAPIE's conformalized quantile regression with LightGBM on the Parquet file FILE.

Prints the predictions and 90% intervals of the test rows as JSON.
"""

import json
import sys

import pandas as pd
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor

COVERAGE_LEVEL = 0.9


def main(table_path: str) -> None:
    table = pd.read_parquet(table_path)
    is_test = table.pop("part") == "test"
    y = table.pop("y")
    x = pd.get_dummies(table).to_numpy(float)
    train_indices = y[~is_test].sample(frac=1, random_state=0).index
    calibration_row_count = len(train_indices) // 4
    calibration_indices = train_indices[:calibration_row_count]
    fit_indices = train_indices[calibration_row_count:]

    model = ConformalizedQuantileRegressor(
        LGBMRegressor(objective="quantile", alpha=0.5, verbose=-1), COVERAGE_LEVEL
    )
    model.fit(x[fit_indices], y[fit_indices]).conformalize(
        x[calibration_indices], y[calibration_indices]
    )
    predictions, bounds = model.predict_interval(x[is_test], symmetric_correction=True)
    lower, upper = bounds[:, :, 0].T.tolist()
    print(json.dumps({"prediction": predictions.tolist(), "lower": lower, "upper": upper}))


if __name__ == "__main__":
    main(sys.argv[1])
