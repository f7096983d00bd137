"""Validation of the user's `add_features`."""

import numpy as np
import pytest

from tabfit.core.errors import TabfitError
from tests.support.studies import write_custom_module
from tests.support.tables import make_table


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("rows.assign(c=rows.a - rows.a.mean())", "'c' depends on the other rows"),
        ("rows.assign(c=rows.a.shift())", "'c' depends on the other rows"),
        ("rows.assign(a=rows.a.fillna(rows.a.median()))", "'a' depends on the other rows"),
        ("rows.assign(b=rows.b.clip(upper=rows.b.quantile(0.999)))", "'b' depends on the other"),
        ("rows.assign(c=rows.groupby('colour').b.transform('max'))", "'c' depends on the other"),
        ("rows.assign(c=rows.index)", "'c' depends on the other rows"),
        ("rows[rows.b > 71]", "the same rows in the same order"),
        ("rows.assign(y=1)", "cannot name a column 'y'"),
        ("rows.assign(c=rows['y'])", r"(?s)features.py\", line 2.*cannot read the target"),
        ("1 / 0", r"(?s)line 2, in add_features\n    return 1 / 0.*ZeroDivisionError"),
        ("rows rows", r"(?s)features.py\", line 2.*SyntaxError"),
    ],
)
def test_invalid_feature_function_is_rejected(study, expression, message):
    write_custom_module("features", f"def add_features(rows):\n    return {expression}")
    table = make_table()
    table.loc[150, "a"] = np.nan
    with pytest.raises(TabfitError, match=message):
        study.run(table, until="encode")
