"""The train, validation and test sets, and the folds, under each `split.method`."""

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.prepare.splitting import SPLIT_NAMES
from tests.support.studies import load_study_data
from tests.support.tables import make_table


def run_split(study, table, column="y", **sections):
    """Run the stages up to split, and return the set of `column` values in each split."""
    study.run(table, until="split", **sections)
    return {
        name: set(table[column].iloc[study.read_rows(name)["#row"] - 1]) for name in SPLIT_NAMES
    }


def test_hash_assignments_are_stable_when_the_table_and_column_roles_change(study):
    table = make_table(1000)
    original = run_split(study, table)
    assert [len(original[name]) for name in SPLIT_NAMES] == pytest.approx([640, 160, 200], abs=45)

    edited_table = pd.concat([table[1:], table[100:300], make_table(50, seed=1)])
    edited_table = edited_table.sort_values("a")[["y", "colour", "b", "a"]]
    edited = run_split(study, edited_table, data={"ignore": ["colour"], "categorical": ["b"]})
    for name in SPLIT_NAMES:
        assert edited[name] & set(table.y[1:]) == original[name] - {table.y[0]}


@pytest.mark.parametrize("method", ["group", "time", "ordered"])
def test_splits_and_folds_keep_groups_disjoint_and_sequences_ordered(study, method):
    units = np.arange(200) if method == "ordered" else np.random.default_rng(0).integers(0, 40, 200)
    split = {"method": method, "column": None if method == "ordered" else "unit"}
    split_units = run_split(study, make_table().assign(unit=units), "unit", split=split)
    study.run(start="normalize", until="normalize", split=split)
    training_data = load_study_data()
    assert ("unit" in training_data.preprocessor.input_names) == (method != "group")

    training_units = units[training_data.encoded_rows["#row"] - 1]
    fold_units = [
        [
            set(training_units[indices])
            for indices in (fold.train_indices, fold.validation_indices, fold.eval_indices)
        ]
        for fold in training_data.plan.folds
    ]
    assert len(fold_units) == (10 if method == "group" else 5)
    for train, validation, test in [split_units.values(), *fold_units]:
        assert not (train & validation or validation & test or train & test)
        assert method == "group" or max(train) < min(validation) <= max(validation) < min(test)


def test_a_split_column_assigns_the_rows_and_rejects_other_values(study):
    table = make_table().assign(subset=["Train"] * 150 + ["test "] * 50)
    split = {"method": "column", "column": "subset"}
    assert run_split(study, table, split=split)["test"] == set(table.y[150:])
    with pytest.raises(TabfitError, match="data row 151: the value is 'holdout'"):
        study.run(table.replace("test ", "holdout"), split=split)


def test_duplicate_rows_with_different_ids_are_in_the_same_split(study):
    table = pd.concat([make_table(100)] * 2, ignore_index=True).assign(id=range(200))
    split_targets = run_split(
        study, table, data={"id": "id", "identity": ["a", "b", "colour", "y"]}
    )
    assert sum(map(len, split_targets.values())) == 100
