"""Fit AutoGluon's `medium` preset on the CSV file FILE, and print [test RMSE, fit seconds]."""

import json
import sys
import tempfile
import time

import pandas as pd
from autogluon.tabular import TabularPredictor


def main(table_path: str) -> None:
    table = pd.read_csv(table_path)
    is_test = table.pop("part") == "test"
    with tempfile.TemporaryDirectory() as model_directory:
        predictor = TabularPredictor(
            "y", problem_type="regression", path=model_directory, verbosity=0
        )
        start_time = time.perf_counter()
        predictor.fit(table[~is_test], presets="medium")
        fit_seconds = time.perf_counter() - start_time
        errors = predictor.predict(table[is_test]) - table["y"][is_test]
    rmse = float((errors**2).mean() ** 0.5)
    print(json.dumps([rmse, fit_seconds]))


if __name__ == "__main__":
    main(sys.argv[1])
