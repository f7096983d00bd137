"""The feature matrices that the train stage builds from the outputs of normalize."""

import numpy as np
import pandas as pd
import pytest

from tabfit.prepare.preprocessing import Preprocessor
from tests.support.studies import load_study_data, write_custom_module
from tests.support.tables import make_table

TRAINING_FILTER = """
    def keep_for_training(rows):
        return rows.a < 1
"""
WORDS = ["bright", "quiet", "large", "damp", "modern", "central", "narrow", "renovated"]


def make_table_with_category_and_text():
    """Return rows whose target depends on `shop`, with 45 categories, and on the text `note`."""
    table = make_table(300)
    rng = np.random.default_rng(1)
    shop_indices = rng.integers(45, size=300)
    notes = pd.Series([" ".join(rng.choice(WORDS, 5)) for _ in range(300)])
    return table.assign(
        shop=[f"s{index}" for index in shop_indices],
        note=notes,
        y=table.y + shop_indices % 7 + 5 * notes.str.count("modern"),
    )


# With cross-validation the rows are loaded into memory; without it they are read from disk.
@pytest.mark.parametrize("fold_count", [0, 5])
@pytest.mark.parametrize("has_filter", [False, True])
def test_values_from_stored_cross_fitted_outputs_match_fit_transform(study, has_filter, fold_count):
    if has_filter:
        write_custom_module("features", TRAINING_FILTER)
    data_params = {"categorical": ["shop"], "text": ["note"]}
    study.run(make_table_with_category_and_text(), until="normalize", data=data_params)
    training_data = load_study_data({"trees": {"kind": "trees"}}, folds=fold_count)

    rows = pd.concat(map(study.read_rows, ("train", "validation")), ignore_index=True)
    fit_mask = (rows.a < 1).to_numpy() if has_filter else np.ones(len(rows), bool)
    assert fit_mask.all() != has_filter
    preprocessor = Preprocessor()
    expected = preprocessor.fit_transform(
        rows, training_data.features, "y", np.flatnonzero(fit_mask), with_values=True
    )
    np.testing.assert_array_equal(training_data.x.values, expected.values)
    np.testing.assert_array_equal(training_data.x.z_scores, expected.z_scores)

    # Cross-fitting changes outputs of both columns, and only in the fit rows.
    is_cross_fitted = ~np.isclose(
        training_data.x.values, preprocessor.transform_to_values(rows), equal_nan=True
    )
    layout = expected.layout
    source_indices = layout.value_source_indices[is_cross_fitted.any(axis=0)]
    assert {layout.source_names[index] for index in source_indices} == {"shop", "note"}
    np.testing.assert_array_equal(is_cross_fitted.any(axis=1), fit_mask)
