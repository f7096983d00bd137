"""Test tables."""

from pathlib import Path

import numpy as np
import pandas as pd

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


def make_table(row_count=200, seed=0):
    """Return rows with y = 3a - 2b + an offset by colour + noise of standard deviation 0.5."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "a": rng.normal(size=row_count).round(4),
            "b": rng.uniform(70, 82, row_count).round(4),
            "colour": rng.choice(["red", "green", "blue"], row_count),
        }
    )
    offset = table["colour"].map({"red": 0, "green": 2, "blue": 5})
    noise = rng.normal(0, 0.5, row_count)
    return table.assign(y=(3 * table.a - 2 * table.b + offset + 200 + noise).round(4))


def make_site_table(site_count=20, rows_per_site=15, seed=0):
    """Return rows in blocks by `site`, each with its own offset of `y` and its own `altitude`."""
    rng = np.random.default_rng(seed)
    sites = np.repeat(np.arange(site_count), rows_per_site)
    x = rng.normal(size=len(sites))
    y = x + rng.normal(0, 2, site_count)[sites] + rng.normal(0, 0.5, len(sites))
    altitudes = rng.uniform(0, 900, site_count).round(1)
    return pd.DataFrame({"site": sites + 1, "altitude": altitudes[sites], "x": x, "y": y}).round(3)


def make_panel(series_count=6, week_count=60, seed=0):
    """Return a weekly series for each `outlet`, each at its own level."""
    rng = np.random.default_rng(seed)
    outlets = np.repeat(np.arange(series_count), week_count)
    dates = np.tile(pd.date_range("2021-01-04", periods=week_count, freq="7D"), series_count)
    y = rng.uniform(100, 900, series_count)[outlets] + rng.normal(0, 5, len(outlets))
    x = rng.normal(size=len(outlets))
    return pd.DataFrame({"outlet": outlets + 1, "date": dates, "x": x.round(3), "y": y.round(1)})


def make_triplicated_noise(jitter=0.0, record_count=150):
    """Return three copies of each record of pure noise, and the record of each row."""
    rng = np.random.default_rng(0)
    records = rng.permutation(np.repeat(np.arange(record_count), 3))
    values = rng.normal(size=(record_count, 7))[records] + rng.normal(0, jitter, (len(records), 7))
    table = pd.DataFrame(values.round(4), columns=[*"abcdef", "y"])
    return table.assign(exporter=rng.choice(["app", "web", "mail", "phone"], len(records))), records
