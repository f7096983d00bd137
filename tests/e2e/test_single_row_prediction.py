"""A single row in any CSV dialect is parsed and predicted as it is in the training table."""

import random

import pandas as pd
import pytest

from tests.support.dialects import (
    find_unambiguous_date_indices,
    make_ambiguous_table,
    serialize_in_dialect,
)
from tests.support.inference import infer_study, write_table

pytestmark = pytest.mark.usefixtures("study")


def assert_parses_as_table_row(inferred, content, index):
    expected = inferred.rows[inferred.feature_names][index : index + 1].set_axis([1])
    assert inferred.read_new_rows(content).equals(expected)


@pytest.mark.parametrize("seed", range(12))
def test_single_row_in_the_same_dialect_parses_as_in_the_table(seed):
    table = make_ambiguous_table(seed)
    inferred = infer_study(serialize_in_dialect(table, seed))
    for index in random.Random(seed).sample(range(len(table)), 3):
        content = serialize_in_dialect(table[index : index + 1].drop(columns="y"), seed)
        assert_parses_as_table_row(inferred, content, index)


@pytest.mark.parametrize("seed", range(12))
def test_single_row_in_another_dialect_parses_as_in_the_table(seed):
    table = make_ambiguous_table(seed)
    inferred = infer_study(serialize_in_dialect(table, seed))
    # A change of date order cannot be detected from a date such as 03/04.
    for index in random.Random(seed).sample(find_unambiguous_date_indices(table), 3):
        content = serialize_in_dialect(table[index : index + 1], f"{seed} {index}")
        assert_parses_as_table_row(inferred, content, index)


def test_single_row_in_another_dialect_gets_the_same_prediction_as_in_the_table(study):
    table = make_ambiguous_table(1)
    table_path = write_table(serialize_in_dialect(table, 1), "table.csv")
    study.run(data=infer_study(table_path).params["data"] | {"path": str(table_path)})

    def predict_file(path):
        study.run_command("predict", str(path), "-o", "out.csv")
        return pd.read_csv("out.csv")["prediction"].tolist()

    table_predictions = predict_file(table_path)
    for index in find_unambiguous_date_indices(table)[:8]:
        row_path = write_table(serialize_in_dialect(table[index : index + 1], index), "row.csv")
        assert predict_file(row_path) == [pytest.approx(table_predictions[index], abs=1e-5)]
