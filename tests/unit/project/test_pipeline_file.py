import copy

import pytest

from tabfit.project.pipeline_file import (
    cache_plots,
    depend_on_wheel,
    dump_pipeline,
    merge_pipelines,
    parse_pipeline,
)
from tests.support.studies import ROOT

COMMENTED_PIPELINE = b"""\
# file comment
stages:
  train:  # stage comment
    cmd: python -m stages.train
    deps:
      - ${data.path}
      - tabfit/core
      - NOTES  # entry comment
    params: [train, models]
    plots:
      - reports/figures: {cache: false, x: "true"}
"""


def make_pipeline(**definition):
    return {"stages": {"train": copy.deepcopy(definition)}}


def merge_stage(edited, original, updated):
    """Merge three definitions of the stage train. Return the result and the conflicting keys."""
    pipeline = make_pipeline(**edited)
    conflicts = merge_pipelines(pipeline, make_pipeline(**original), make_pipeline(**updated))
    return pipeline["stages"]["train"], conflicts


@pytest.mark.parametrize(
    "content", [COMMENTED_PIPELINE, (ROOT / "dvc.yaml").read_bytes()], ids=["inline", "repository"]
)
def test_a_round_trip_preserves_the_bytes(content):
    assert dump_pipeline(parse_pipeline(content)) == content


def test_edits_preserve_comments_quotes_and_flow_style():
    pipeline = parse_pipeline(COMMENTED_PIPELINE)
    original = make_pipeline(params=["train"])
    assert merge_pipelines(pipeline, original, make_pipeline(params=["train", "split"])) == []
    depend_on_wheel(pipeline)
    cache_plots(pipeline)
    expected = (
        COMMENTED_PIPELINE.replace(b"      - tabfit/core\n", b"")
        .replace(b"# entry comment\n", b"# entry comment\n      - vendor\n")
        .replace(b"models]", b"models, split]")
        .replace(b"cache: false", b"cache: true")
    )
    assert dump_pipeline(pipeline) == expected


@pytest.mark.parametrize(
    ("command", "dependencies", "expected"),
    [
        ("python -m stages.train", ["tabfit/core", "a", "tabfit/stage.py"], ["a", "vendor"]),
        ("python script.py", ["tabfit", "script.py"], ["script.py", "vendor"]),
        ("python -m stages.count", ["a"], ["a", "vendor"]),
        (["mkdir -p out", "python -m stages.count"], ["a"], ["a", "vendor"]),
        ("python -m stages.count", ["vendor", "tabfit"], ["vendor"]),
        (
            "Rscript plot.R",
            ["tabfit_notes.txt", "docs/tabfit"],
            ["tabfit_notes.txt", "docs/tabfit"],
        ),
    ],
)
def test_stages_that_run_tabfit_depend_on_the_wheel(command, dependencies, expected):
    pipeline = make_pipeline(cmd=command, deps=dependencies)
    for _ in range(2):  # every upgrade applies it again
        depend_on_wheel(pipeline)
        assert pipeline == make_pipeline(cmd=command, deps=expected)


def test_deps_is_created_only_for_a_stage_that_runs_tabfit():
    pipeline = {"stages": {"count": {"cmd": "python -m stages.count"}, "note": {"cmd": "echo"}}}
    depend_on_wheel(pipeline)
    assert pipeline["stages"]["count"]["deps"] == ["vendor"]
    assert pipeline["stages"]["note"] == {"cmd": "echo"}


def test_a_foreach_stage_is_edited_under_do():
    definition = {"cmd": "run", "deps": ["tabfit"], "plots": [{"reports/plots": {"cache": False}}]}
    pipeline = make_pipeline(foreach=[1, 2], do=definition)
    depend_on_wheel(pipeline)
    cache_plots(pipeline)
    expected = {"cmd": "run", "deps": ["vendor"], "plots": [{"reports/plots": {"cache": True}}]}
    assert pipeline == make_pipeline(foreach=[1, 2], do=expected)


def test_only_the_built_in_plot_directories_move_to_the_cache():
    unaffected = [
        {"reports/figures_public": {"cache": False}},
        {"reports/mine.csv": {"cache": False}},
        {"reports/plots/no_options": None},
        "reports/plots/bare",
    ]

    def make_plot_stage(is_cached):
        plots = [
            {"reports/figures": {"cache": is_cached}},
            {"reports/plots/curves": {"cache": is_cached, "x": "epoch"}},
        ]
        return make_pipeline(
            plots=plots + unaffected, metrics=[{"reports/metrics.json": {"cache": False}}]
        )

    pipeline = make_plot_stage(is_cached=False)
    cache_plots(pipeline)
    assert pipeline == make_plot_stage(is_cached=True)


@pytest.mark.parametrize(
    ("edited", "original", "updated", "expected"),
    [
        pytest.param({"cmd": "a"}, {"cmd": "a"}, {"cmd": "b"}, {"cmd": "b"}, id="template changed"),
        pytest.param({"cmd": "b"}, {"cmd": "a"}, {"cmd": "a"}, {"cmd": "b"}, id="user changed"),
        pytest.param({"cmd": "b"}, {"cmd": "a"}, {"cmd": "b"}, {"cmd": "b"}, id="same change"),
        pytest.param({}, {}, {"desc": "a"}, {"desc": "a"}, id="template added"),
        pytest.param({"frozen": True}, {}, {}, {"frozen": True}, id="user added"),
        pytest.param({"desc": "a"}, {"desc": "a"}, {}, {}, id="template removed"),
        pytest.param({}, {"desc": "a"}, {"desc": "a"}, {}, id="user removed"),
        pytest.param({}, {"desc": "a"}, {}, {}, id="both removed"),
    ],
)
def test_compatible_changes_are_merged(edited, original, updated, expected):
    assert merge_stage(edited, original, updated) == (expected, [])


@pytest.mark.parametrize(
    ("edited", "original", "updated"),
    [
        pytest.param({"cmd": "mine"}, {"cmd": "a"}, {"cmd": "b"}, id="both changed"),
        pytest.param({"cmd": "mine"}, {}, {"cmd": "b"}, id="both added"),
        pytest.param({"cmd": "mine"}, {"cmd": "a"}, {}, id="changed and removed"),
        pytest.param({}, {"cmd": "a"}, {"cmd": "b"}, id="removed and changed"),
    ],
)
def test_a_conflict_keeps_the_edited_value_and_reports_its_key(edited, original, updated):
    assert merge_stage(edited, original, updated) == (edited, ["stages.train.cmd"])


@pytest.mark.parametrize(
    ("edited", "original", "updated", "expected"),
    [
        pytest.param(["a", "mine"], ["a"], ["a", "b"], ["a", "mine", "b"], id="both added"),
        pytest.param(["b", "mine"], [], ["b"], ["b", "mine"], id="no duplicate"),
        pytest.param(["a", "b", "mine"], ["a", "b"], ["b"], ["b", "mine"], id="template removed"),
        pytest.param(["b"], ["a", "b"], ["a", "b", "c"], ["b", "c"], id="user removed"),
        pytest.param(
            ["a", "mine"],
            ["a"],
            [{"a": {"cache": False}}],
            ["mine", {"a": {"cache": False}}],
            id="template changed options",
        ),
        pytest.param(
            [{"a": {"persist": True}}],
            ["a"],
            [{"a": {"cache": False}}, "b"],
            [{"a": {"persist": True}}, "b"],
            id="both changed options",
        ),
    ],
)
def test_lists_are_merged_by_path(edited, original, updated, expected):
    result = merge_stage({"outs": edited}, {"outs": original}, {"outs": updated})
    assert result == ({"outs": expected}, [])


def test_a_list_that_both_sides_added_is_merged():
    result = merge_stage({"params": ["mine"]}, {}, {"params": ["split"]})
    assert result == ({"params": ["mine", "split"]}, [])


def test_stages_are_added_and_removed_without_affecting_those_of_the_user():
    pipeline = {"stages": {"old": {"cmd": "old"}, "mine": {"cmd": "mine"}}}
    original = {"stages": {"old": {"cmd": "old"}}}
    updated = {"stages": {"new": {"cmd": "new"}}}
    assert merge_pipelines(pipeline, original, updated) == []
    assert pipeline == {"stages": {"mine": {"cmd": "mine"}, "new": {"cmd": "new"}}}
