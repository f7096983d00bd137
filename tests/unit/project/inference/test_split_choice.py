"""The split that `tabfit new` infers from the dependence between rows, and its flags."""

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import infer_study
from tests.support.tables import make_panel, make_site_table, make_table, make_triplicated_noise

pytestmark = pytest.mark.usefixtures("study")


def shuffle_rows(table):
    return table.sample(frac=1, random_state=0)


def name_levels(codes):
    """Replace integer codes with words that have no number in them."""
    return codes.map(lambda code: "".join(chr(97 + code * step % 23) for step in (1, 5, 7)))


def make_random_walk(row_count):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=row_count), "y": rng.normal(size=row_count).cumsum()})


@pytest.mark.parametrize(
    ("transform", "evidence"),
    [
        (lambda table: table.drop(columns="altitude"), "the rows of each are adjacent"),
        (shuffle_rows, "'altitude' is constant within each"),
        (
            lambda table: shuffle_rows(
                table.drop(columns="altitude").assign(visit=table.index % 15)
            ),
            "each has one row per 'visit'",
        ),
    ],
)
@pytest.mark.parametrize("use_words", [False, True])
def test_groups_are_found_without_a_hint_in_the_name(transform, evidence, use_words):
    table = transform(make_site_table()).rename(columns={"site": "k"})
    study = infer_study(table.assign(k=name_levels(table["k"])) if use_words else table)
    assert study.split_method_and_column == ("group", "k")
    assert "k" not in study.feature_names
    assert evidence in study.stdout


@pytest.mark.parametrize(("name", "shuffle"), [("k", True), ("brand", True), ("brand", False)])
def test_an_ordinary_category_keeps_the_hash_split(name, shuffle):
    table = make_site_table().drop(columns="altitude")
    table[name] = name_levels(table.pop("site"))
    study = infer_study(shuffle_rows(table) if shuffle else table)
    assert study.split_method_and_column == ("hash", None)
    assert name in study.params["data"]["categorical"]


def test_rows_sorted_by_an_integer_quantity_keep_the_hash_split():
    table = make_site_table().drop(columns="altitude").rename(columns={"site": "floors"})
    study = infer_study(table.assign(y=table["floors"] + table["y"] / 4, area=table["floors"] ** 2))
    assert study.split_method_and_column == ("hash", None)
    assert "floors" in study.params["data"]["numeric"]


def test_integers_with_an_unordered_effect_are_categories():
    table = shuffle_rows(make_site_table().drop(columns="altitude")).rename(columns={"site": "k"})
    study = infer_study(table)
    assert study.split_method_and_column == ("hash", None)
    assert study.params["data"]["categorical"] == ["k"]


def test_the_explanation_names_the_question_and_the_alternatives():
    stdout = infer_study(make_site_table().rename(columns={"site": "study"})).stdout
    assert "Split: group, by 'study'" in stdout
    assert "error on new studies" in stdout
    assert "--split hash" in stdout
    stdout = infer_study(make_table(120)).stdout
    assert "Split: hash" in stdout
    assert "--group COL" in stdout
    assert "--time COL" in stdout


def test_yyyymmdd_integers_are_dates_whatever_their_name():
    days = pd.date_range("2022-01-01", periods=90)
    study = infer_study(make_random_walk(90).assign(stamp=days.strftime("%Y%m%d")))
    assert study.split_method_and_column == ("time", "stamp")
    assert list(study.rows["stamp"]) == list(days)


def test_other_eight_digit_integers_stay_numbers():
    table = make_random_walk(90).assign(population=20_220_101 + 7 * np.arange(90))
    assert "population" in infer_study(table).params["data"]["numeric"]


@pytest.mark.parametrize("month_format", ["%m", "%b"])
def test_separate_year_month_and_day_columns_are_one_time(month_format):
    days = pd.date_range("2021-11-01", periods=120)
    table = make_random_walk(120).assign(
        Day=days.day, Month=days.strftime(month_format), Yr=days.year
    )
    assert infer_study(table).split_method_and_column == ("time", ["Yr", "Month", "Day"])


def test_an_incomplete_shuffled_panel_is_split_by_time_with_its_series_as_categories():
    panel = pd.concat(
        [make_panel().assign(product="tea"), make_panel(seed=1).assign(product="jam")]
    )
    study = infer_study(panel.sample(frac=0.7, random_state=0))
    assert study.split_method_and_column == ("time", "date")
    assert (
        set(study.schema.series)
        == set(study.params["data"]["categorical"])
        == {"outlet", "product"}
    )
    assert "--group" in study.stdout


def test_a_panel_of_subjects_is_split_by_subject():
    study = infer_study(make_panel(12, 12).rename(columns={"outlet": "patient"}))
    assert study.split_method_and_column == ("group", "patient")
    assert "--time date" in study.stdout


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--group", "OUTLET"], ("group", "outlet")),
        (["--split", "group"], ("group", "outlet")),
        (["--split", "hash"], ("hash", None)),
        (["--split", "ordered"], ("ordered", None)),
        (["--time", "x"], ("time", "x")),
        (["--series", "outlet"], ("time", "date")),
    ],
)
def test_flags_override_the_inferred_split(flags, expected):
    study = infer_study(make_panel(), *flags)
    assert study.split_method_and_column == expected
    assert "as requested" in study.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--group", "label", "--time", "a"], "choose different splits"),
        (["--group", "y"], "--group cannot name the target"),
        (["--group", "labl"], "did you mean 'label'"),
        (["--group", "label"], "has 2 groups"),
        (["--time", "label"], "must contain dates or numbers"),
        (["--time", "partial"], "missing or invalid in data row 3"),
        (["--split", "time"], "name it with --time"),
        (["--split", "group"], "name it with --group"),
        (["--series", "y"], "--series cannot name the target"),
    ],
)
def test_an_unusable_split_flag_is_rejected(flags, message):
    table = make_table(120).assign(label=["p", "q"] * 60)
    table["partial"] = table["a"].abs().mask(table.index == 2)
    with pytest.raises(TabfitError, match=message):
        infer_study(table, *flags)


def test_near_duplicates_are_merged_only_where_they_occur():
    table, records = make_triplicated_noise(jitter=0.005)
    assert infer_study(table).params["split"]["near_duplicates"]
    distinct_rows = table.iloc[np.unique(records, return_index=True)[1]]
    assert not infer_study(distinct_rows).params["split"]["near_duplicates"]


def test_the_only_feature_is_never_the_group():
    study = infer_study(make_site_table()[["site", "y"]])
    assert study.split_method_and_column == ("hash", None)
    assert study.feature_names == ["site"]


def test_the_target_is_never_part_of_the_time():
    months = pd.date_range("2015-01-01", periods=60, freq="MS")
    table = make_random_walk(60).assign(year=months.year, month=months.month)
    assert infer_study(table, target="month").split_method_and_column == ("hash", None)


def test_extreme_values_do_not_break_the_search_for_near_duplicates():
    table = make_table(120)
    table.loc[:1, "a"] = [1e300, -1e300]
    assert infer_study(table).split_method_and_column == ("hash", None)
