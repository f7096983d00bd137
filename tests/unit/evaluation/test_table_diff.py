"""Drift between two versions of a table."""

import numpy as np

from tabfit.evaluation.table_diff import diff_tables
from tests.support.tables import make_table


def find_drifted_columns(old, new):
    tables = (
        dict(table.assign(**{"#row": range(len(table))}).reset_index(drop=True))
        for table in (old, new)
    )
    return [drift.column for drift in diff_tables(*tables).drifts]


def test_random_halves_of_a_table_rarely_differ():
    table = make_table(600)
    masks = [np.random.default_rng(seed).permutation(600) < 300 for seed in range(100)]
    assert sum(bool(find_drifted_columns(table[mask], table[~mask])) for mask in masks) <= 5


def test_a_change_in_mean_scale_missing_rate_or_categories_is_detected():
    table = make_table(600)
    old = table[:300]
    new = table[300:]
    assert find_drifted_columns(old, new.assign(a=new.a + 0.5)) == ["a"]
    assert find_drifted_columns(old, new.assign(a=new.a * 3)) == ["a"]
    assert find_drifted_columns(old, new.assign(a=new.a.mask(new.index % 4 == 0))) == ["a"]
    assert find_drifted_columns(old, new.replace("blue", "teal")) == ["colour"]
