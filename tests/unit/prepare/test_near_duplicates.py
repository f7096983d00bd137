"""Record linkage of rows that are copies of one record."""

import numpy as np
import pandas as pd
import pytest

from tabfit.prepare.near_duplicates import find_near_duplicates
from tests.support.tables import make_triplicated_noise


@pytest.mark.parametrize("jitter", [0, 0.002, 0.008])
def test_the_clusters_are_the_records(jitter):
    table, records = make_triplicated_noise(jitter)
    first_rows = np.unique(records, return_index=True)[1]
    np.testing.assert_array_equal(
        find_near_duplicates(table, list(table), "y"), first_rows[records]
    )


@pytest.mark.parametrize("kind", ["correlated", "binary", "constant"])
def test_independent_rows_are_not_linked(kind):
    rng = np.random.default_rng(0)
    values = {
        "correlated": rng.normal(size=(3000, 1)) + rng.normal(0, 0.02, (3000, 8)),
        "binary": rng.integers(2, size=(3000, 8)),
        "constant": np.ones((3000, 8)),
    }[kind]
    table = pd.DataFrame(values.astype(float), columns=[*"abcdefg", "y"])
    np.testing.assert_array_equal(find_near_duplicates(table, list(table), "y"), np.arange(3000))
