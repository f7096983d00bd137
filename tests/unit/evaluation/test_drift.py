"""The p-values of the drift tests."""

import pytest
from scipy.stats import chi2

from tabfit.evaluation.drift import _compute_chi_squared_p_value


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 7, 30])
def test_the_chi_squared_p_value_matches_scipy(degrees_of_freedom):
    expected = chi2.sf(25, degrees_of_freedom)
    assert _compute_chi_squared_p_value(degrees_of_freedom, 25) == pytest.approx(expected)
