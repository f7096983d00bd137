"""Prediction intervals on data with a known noise distribution."""

import numpy as np
import pandas as pd
import pytest

from tabfit.prediction import predict
from tests.support.studies import FAST_MLP
from tests.support.tables import make_table


def is_covered(rows):
    return (rows.lower <= rows.y) & (rows.y <= rows.upper)


def make_lognormal_table(row_count, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, row_count)
    return pd.DataFrame({"x": x, "y": np.exp(1 + x + rng.normal(0, 0.4, row_count))})


def make_heteroscedastic_table(seed):
    """Return rows in which the column `noisy` changes the variance of y, but not its mean."""
    table = make_table(3000, seed).assign(noisy=np.arange(3000) % 2)
    noise = np.random.default_rng(seed + 9).normal(0, 3, 3000)
    return table.assign(y=table.y + table.noisy * noise)


@pytest.mark.parametrize(
    ("fold_count", "coverage_level", "z_score"),
    [(0, 0.9, 1.645), (5, 0.9, 1.645), (5, 0.5, 0.674)],
)
def test_coverage_and_width_match_normal_noise(study, fold_count, coverage_level, z_score):
    metrics = study.run(make_table(5000), train={"folds": fold_count, "level": coverage_level})
    scores = metrics["linear"]["test"]
    assert scores["coverage"] == pytest.approx(coverage_level, abs=0.04)
    assert scores["interval_width"] == pytest.approx(2 * z_score * 0.5, rel=0.07)


def test_skewed_target_has_uniform_coverage_and_nonnegative_bounds(study):
    study.run(make_lognormal_table(1000, 0), train={})
    result = predict(make_lognormal_table(10_000, 1))
    assert result.lower.min() >= 0
    assert result.prediction.min() == 0
    assert is_covered(result).mean() == pytest.approx(0.905, abs=0.025)
    assert is_covered(result).groupby(pd.qcut(result.x, 5)).mean().min() > 0.85

    study.run(train={"nonnegative": False})
    assert predict(make_lognormal_table(100, 1)).prediction.min() < 0


def test_width_adapts_to_a_column_that_affects_only_the_variance(study):
    study.run(make_heteroscedastic_table(0), train={})
    result = predict(make_heteroscedastic_table(1))
    coverages = is_covered(result).groupby(result.noisy).mean()
    assert list(coverages) == pytest.approx([0.9, 0.9], abs=0.04)


def test_calibration_on_five_groups_covers_unseen_groups(study):
    def measure_coverage(seed):
        rng = np.random.default_rng(seed)
        table = make_table(200, seed).assign(site=np.arange(200) % 5)
        table["y"] += rng.normal(0, 1, 5)[table.site]
        study.run(
            table, until="train", train={"repeats": 1}, split={"method": "group", "column": "site"}
        )
        new_rows = make_table(2000, 99)
        new_rows["y"] += rng.normal(0, 1, 2000)  # each row has the offset of a new site
        return is_covered(predict(new_rows)).mean()

    assert 0.87 < np.mean([measure_coverage(seed) for seed in range(25)]) < 0.96


def test_poisson_loss_and_log_target_fit_counts_with_zeros(study):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1500)
    rate = np.exp(x)
    table = pd.DataFrame({"x": x, "y": rng.poisson(rate)})
    models = {"net": FAST_MLP | {"loss": "poisson"}, "trees": {"kind": "trees", "loss": "poisson"}}
    study.run(table, models=models)
    for name in models:
        assert np.median(np.abs(predict(table, name).prediction / rate - 1)) < 0.2

    assert study.run(train={"log_target": True})["linear"]["test"]["r2"] > 0.4
    assert predict(table).lower.min() == 0
