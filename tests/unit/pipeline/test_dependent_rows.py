"""Splits, scores and baselines of grouped, temporal and duplicated rows, through the stages."""

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.evaluation.metrics import Metrics
from tests.support.tables import make_panel, make_site_table, make_triplicated_noise

SPLIT_NAMES = ("train", "validation", "test")


def read_row_indices(study, name):
    return study.read_rows(name)["#row"].to_numpy() - 1


def test_near_duplicates_share_a_split_and_a_fold(study):
    table, records = make_triplicated_noise(jitter=0.002)
    study.run(table, split={"near_duplicates": True}, train={"folds": 4, "repeats": 1})
    record_counts = [len(set(records[read_row_indices(study, name)])) for name in SPLIT_NAMES]
    assert sum(record_counts) == len(set(records))
    out_of_fold = study.read_rows("held_out")
    assert out_of_fold.groupby(records[out_of_fold["#row"] - 1])["#fold"].nunique().max() == 1


def test_balanced_groups_give_the_requested_test_size(study):
    sizes = [150, 120, 60, *[10] * 22]
    table = make_site_table(1, sum(sizes)).assign(site=np.repeat(np.arange(len(sizes)), sizes))
    errors = {False: [], True: []}
    for seed in range(6):
        for balance in (False, True):
            split = {"method": "group", "column": "site", "seed": seed, "balance_groups": balance}
            study.run(
                table, until="split", start="split" if errors[False] else "download", split=split
            )
            test_sites = table["site"][read_row_indices(study, "test")]
            assert table["site"].isin(test_sites).sum() == len(test_sites)
            errors[balance].append(abs(len(test_sites) / len(table) - 0.2))
    assert max(errors[True]) <= 0.05 < max(errors[False])


def test_a_time_split_on_date_parts_holds_out_the_latest_rows(study):
    months = (
        pd.date_range("2015-01-01", periods=60, freq="MS")
        .to_series()
        .sample(frac=1, random_state=0)
    )
    table = pd.DataFrame({"year": months.dt.year, "month": months.dt.month})
    table["y"] = np.random.default_rng(0).normal(size=12)[table["month"] - 1]
    split = {"method": "time", "column": ["year", "month"]}
    metrics = study.run(table, split=split)
    assert set(study.read_rows("test")["year"]) == {2019}
    assert metrics["same_season_baseline"]["test"]["mae"] == pytest.approx(0, abs=1e-9)
    with pytest.raises(TabfitError, match="data row 1: the value is missing or not a date"):
        study.run(table.assign(month=[13, *table["month"][1:]]), until="split", split=split)


def test_baselines_are_per_series_and_a_better_baseline_is_reported(study):
    panel = make_panel()
    data = {"series": ["outlet"], "ignore": ["outlet"]}
    metrics = study.run(panel, data=data, split={"method": "time", "column": "date"})
    test = panel.iloc[read_row_indices(study, "test")]
    last_values = panel.drop(test.index).groupby("outlet")["y"].last()
    expected_mae = (test["y"] - test["outlet"].map(last_values)).abs().mean()
    assert metrics["last_value_baseline"]["test"]["mae"] == pytest.approx(expected_mae)

    scores = Metrics.read("reports/metrics.json")
    scores.scores["linear"].test.mae = 0
    (warning,) = [text for text in scores.collect_warnings() if "last_value_baseline" in text]
    assert "RMSE" in warning
    assert "MAE" not in warning


def test_cv_rmse_is_pooled_over_weighted_rows(study):
    table = make_site_table().assign(w=lambda table: table["site"] % 4 + 1)
    split = {"method": "group", "column": "site"}
    metrics = study.run(table, data={"weight": "w"}, split=split, train={"folds": 4})
    rows = study.read_rows("held_out")
    source = table.iloc[rows["#row"] - 1]
    mse = np.average((rows["linear"].to_numpy() - source["y"]) ** 2, weights=source["w"])
    assert metrics["linear"]["cv"]["rmse"] == pytest.approx(mse**0.5)


@pytest.mark.parametrize("kind", ["ridge", "gaussian_process"])
def test_models_do_not_fit_site_offsets_through_site_level_noise(study, kind):
    table = make_site_table(site_count=25, rows_per_site=8)
    rng = np.random.default_rng(1)
    for index in range(12):
        table[f"noise{index}"] = rng.normal(size=25)[table["site"] - 1]
    split = {"method": "group", "column": "site"}
    models = {"linear": {"kind": "linear"}, "model": {"kind": kind}}
    metrics = study.run(table, split=split, train={"folds": 3, "repeats": 1}, models=models)
    assert metrics["model"]["cv"]["rmse"] < 1.2 * table["y"].std() < metrics["linear"]["cv"]["rmse"]
