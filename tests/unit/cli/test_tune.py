"""The `dvc exp run` command that `tabfit tune` prints."""

import shlex

import pytest
from dvc.utils.hydra import apply_overrides

from tabfit.cli.tune import format_experiment_command
from tabfit.core.params import read_params
from tests.support.studies import FAST_MLP
from tests.support.tables import make_table


@pytest.mark.parametrize("name", ["my-net", "my net", "2layer", "größe"])
def test_dvc_applies_the_overrides_for_any_model_name(study, name):
    models = {name: FAST_MLP, "other": {"kind": "mlp", "patience": None, "learning_rate": 1e-5}}
    study.run(make_table(), until="download", models=models)
    overrides = {"hidden": [4, 4], "loss": "huber", "learning_rate": 1e-5}
    command = shlex.split(format_experiment_command(name, overrides))
    apply_overrides("params.yaml", command[4::2])  # the value of each -S option
    assert read_params()["models"] == models | {name: FAST_MLP | overrides}
