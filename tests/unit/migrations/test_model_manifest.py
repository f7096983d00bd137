"""Models stored by earlier releases load, and predict the same values.

Never regenerate tests/data/format_1 or format_2: if a test fails, add a migration.
"""

import pandas as pd
import pytest

from tabfit.prediction import predict
from tests.support.tables import DATA_DIRECTORY

OUTPUT_COLUMNS = ["prediction", "lower", "upper"]


@pytest.mark.parametrize(
    ("format_name", "model_name"),
    [
        *(("format_1", name) for name in ("linear", "net", "mix")),
        *(("format_2", name) for name in ("ridge", "trees", "process", "net", "blend")),
    ],
)
def test_stored_model_reproduces_its_stored_predictions(format_name, model_name):
    study_directory = DATA_DIRECTORY / format_name
    expected = pd.read_csv(study_directory / "predicted.csv").query("model == @model_name")
    assert not expected.empty
    rows = expected.drop(columns=[*OUTPUT_COLUMNS, "model"])
    result = predict(rows, model_name, study_directory)
    for column in OUTPUT_COLUMNS:
        assert list(result[column]) == pytest.approx(list(expected[column]), abs=1e-3)
