"""The fitted transform from encoded rows to feature matrices."""

import numpy as np
import pandas as pd
import pytest

from tabfit.core.parquet import ParquetTable, write_parquet
from tabfit.core.schema import SPLIT_KEY, Column
from tabfit.prediction import predict
from tabfit.prepare.preprocessing import Preprocessor
from tests.support.tables import make_table


def test_a_threaded_fit_on_parquet_files_matches_a_serial_fit_in_memory(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(900, 3)), columns=["a", "b", "y"])
    rows["shop"] = rng.integers(50, size=900).astype(str)
    rows[SPLIT_KEY] = np.arange(900, dtype=np.uint64)
    rows.loc[::7, "a"] = np.nan
    roles = {"a": "number", "shop": "category", "b": "number"}
    features = [Column(name=name, role=role) for name, role in roles.items()]
    fit_indices = np.arange(0, 900, 2)
    serial_preprocessor = Preprocessor()
    expected = serial_preprocessor.fit_transform(rows, features, "y", fit_indices, with_values=True)

    monkeypatch.setattr("tabfit.prepare.preprocessing.MIN_ROW_COUNT_FOR_THREADS", 1)
    monkeypatch.setattr("tabfit.core.parquet.MAX_CACHED_VALUE_COUNT", 1)
    paths = [tmp_path / "first.parquet", tmp_path / "second.parquet"]
    write_parquet(paths[0], rows[:500])
    write_parquet(paths[1], rows[500:])
    table = ParquetTable(*paths)
    preprocessor = Preprocessor()
    actual = preprocessor.fit_transform(table, features, "y", fit_indices, with_values=True)
    assert preprocessor.model_dump() == serial_preprocessor.model_dump()
    np.testing.assert_array_equal(actual.z_scores, expected.z_scores)
    np.testing.assert_array_equal(actual.values, expected.values)
    indices = np.array([899, 0, 500, 499, 0])
    assert table.take(indices).equals(rows.iloc[indices].reset_index(drop=True))


@pytest.mark.parametrize("perturbed_value", [0.1 + 0.2, float(np.float32(0.3)), 0.30001])
def test_a_nearly_constant_column_does_not_distort_predictions(study, perturbed_value):
    table = make_table().assign(rate=[0.3, 0.3, 0.3, perturbed_value] * 50)
    study.run(table, clean={"wild": "gap"})
    outputs = predict(table[:1].assign(rate=0.31))
    assert outputs["prediction"][0] == pytest.approx(table.y[0], abs=2)
    assert "rate is far outside" in outputs["warning"][0]
