"""No result outlives an input: files under custom/, other files that it reads, and DVC failures."""

import io
import json

import pandas as pd
import pytest

from tests.support.studies import replace_in_file, write_custom_module

TABLE = "data/sources/prices.csv"
LOOKUP_FEATURES = """
    import json
    from pathlib import Path

    def add_features(rows):
        lookup = json.loads(Path({path!r}).read_text())
        return rows.assign(shade=rows.colour.map(lookup)).drop(columns="colour")
"""
CONSTANT_MODEL = """
    from pathlib import Path

    import numpy as np

    from custom.features import OFFSET
    from tabfit import Kind, Model

    class ConstantModel(Model):
        def __init__(self, value):
            self.value = value

        def predict(self, x):
            return np.full(len(x), self.value)

        def save(self):
            return {"value": self.value}

        @classmethod
        def load(cls, arrays):
            return cls(float(arrays["value"]))

    class Constant(Kind):
        def fit(self, task):
            paths = [Path(__file__).with_name("value.txt"), Path("outside.txt")]
            return ConstantModel(OFFSET + sum(float(path.read_text()) for path in paths))
"""


def run_predict(study, *options):
    return pd.read_csv(io.StringIO(study.run("tabfit", "predict", TABLE, *options)))


def test_a_lookup_file_under_custom_is_an_input_of_encode(study_copy):
    study_copy.edit_params(lambda params: params.update(models={"linear": {"kind": "linear"}}))
    write_custom_module(
        "features", LOOKUP_FEATURES.format(path="custom/shades.json"), study_copy.path
    )
    (study_copy / "custom/shades.json").write_text('{"red": 0, "green": 2, "blue": 5}')
    study_copy.repro("train")

    (study_copy / "custom/shades.json").write_text('{"red": 0, "green": 200, "blue": 500}')
    assert "encode" in json.loads(study_copy.run("dvc", "status", "--json"))
    assert "stale: custom changed" in study_copy.run("tabfit", "predict", TABLE, status=1)
    assert study_copy.repro("train") == ["encode", "split", "normalize", "train"]
    rows = run_predict(study_copy)
    assert (rows.prediction - rows.y).abs().mean() < 0.6


def test_a_file_that_custom_code_reads_elsewhere_must_be_a_dependency(study_copy):
    write_custom_module("features", LOOKUP_FEATURES.format(path="shades.json"), study_copy.path)
    (study_copy / "shades.json").write_text('{"red": 0, "green": 2, "blue": 5}')
    assert "encode reads shades.json" in study_copy.run("dvc", "repro", "encode", status=None)
    replace_in_file(study_copy / "dvc.yaml", "- custom\n", "- custom\n      - shades.json\n")
    assert study_copy.repro("encode") == ["encode"]


def test_the_fit_cache_sees_every_input_of_a_custom_model(study_copy):
    write_custom_module("models", CONSTANT_MODEL, study_copy.path)
    write_custom_module("features", "OFFSET = 1\n", study_copy.path)
    (study_copy / "custom/value.txt").write_text("10")
    (study_copy / "outside.txt").write_text("100")
    dependency = "- stages/train.py\n"
    replace_in_file(study_copy / "dvc.yaml", dependency, f"{dependency}      - outside.txt\n")
    models = {"linear": {"kind": "linear"}, "constant": {"kind": "Constant"}}
    study_copy.edit_params(lambda params: params.update(models=models))
    study_copy.repro("train")

    for path, expected in (
        ("custom/features.py", 112),
        ("custom/value.txt", 122),
        ("outside.txt", 222),
    ):
        replace_in_file(study_copy / path, "1", "2")
        output = study_copy.run("dvc", "repro", "train")
        assert ("not fitted again: linear\n" in output) == path.startswith("custom")
        assert set(run_predict(study_copy, "--model", "constant").prediction) == {expected}


def test_predict_on_a_stale_study_prints_one_message(study_copy):
    study_copy.edit_params(lambda params: params["models"]["net"].update(epochs=1))
    output = study_copy.run("tabfit", "predict", TABLE, status=1)
    assert output.startswith("error: the results are stale: params.yaml (models) changed")
    assert len(output.splitlines()) == 1


@pytest.mark.parametrize("command", [["predict", TABLE], ["metrics"], ["compare", "HEAD"]])
def test_an_incompatible_dvc_is_an_error(trained_study, tmp_path, command):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['dvc.repo'] = None")
    output = trained_study.run("tabfit", *command, status=1, env={"PYTHONPATH": str(tmp_path)})
    assert "the installed DVC is incompatible" in output
    assert len(output.splitlines()) == 1
