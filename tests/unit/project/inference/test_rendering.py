"""Escaping of column names and values in the rendered params.yaml."""

from pathlib import Path

import pytest
from dvc.utils.hydra import apply_overrides
from ruamel.yaml import YAML

from tests.support.inference import infer_study, read_rows
from tests.support.tables import make_table

pytestmark = pytest.mark.usefixtures("study")


def test_omegaconf_syntax_in_names_and_missing_tokens_is_preserved_by_a_dvc_override():
    table = make_table(120).rename(columns={"a": "${k}", "b": "???"}).astype(object)
    table.loc[0, "${k}"] = "???"
    table.loc[1, "???"] = "${missing"
    inferred = infer_study(table, "--missing", "???", "--missing", "${missing")
    YAML().dump(inferred.params, Path("params.yaml"))
    apply_overrides("params.yaml", ["split.seed=1"])
    rows = read_rows(table, **YAML(typ="safe").load(Path("params.yaml"))["data"])
    assert rows[["${k}", "???"]].isna().sum().tolist() == [1, 1]
