"""The params of earlier releases run, and assign the same rows to each split and fold.

Never regenerate tests/data/format_1 or format_2, or change the tables that they were trained on.
"""

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from tests.support.tables import DATA_DIRECTORY, make_table


def make_format_1_table():
    table = make_table(120)
    table.insert(0, "day", pd.date_range("2024-01-01", periods=120))
    table.loc[::9, "a"] = None
    return table


def make_format_2_table():
    table = make_table(120)
    rng = np.random.default_rng(1)
    conditions = rng.choice(["new", "used", "broken"], 120)
    items = rng.choice(["lamp", "chair", "table", "shelf", "desk"], 120)
    table["note"] = [
        f"a {condition} {item} for sale" for condition, item in zip(conditions, items, strict=True)
    ]
    table["y"] += 4 * (conditions == "new") + 3 * table.a.abs()
    table.loc[::9, "a"] = None
    return table


@pytest.mark.parametrize(
    ("format_name", "make_source_table", "model_name", "relative_tolerance"),
    [
        # Format 1 encoded a yearly cycle even for four months of dates, so its scores differ.
        ("format_1", make_format_1_table, "linear", 0.1),
        ("format_2", make_format_2_table, "ridge", 1e-4),
    ],
    ids=["format_1", "format_2"],
)
def test_stored_params_reproduce_the_stored_folds(
    study, format_name, make_source_table, model_name, relative_tolerance
):
    stored_directory = DATA_DIRECTORY / format_name
    study.run(make_source_table(), **YAML(typ="safe").load(stored_directory / "params.yaml"))
    expected = study.read_json(stored_directory / "cv.json")
    actual = study.read_json("reports/cv.json")
    assert actual["rows"] == expected["rows"]
    assert actual["folds"] == expected["folds"]
    expected_maes = expected["mae"][model_name]
    assert actual["mae"][model_name] == pytest.approx(expected_maes, rel=relative_tolerance)
