"""The effect of the seed, the learning rate, the output activation and outlier masking."""

from pathlib import Path

import pytest

from tabfit.core.errors import TabfitError
from tests.support.studies import FAST_DEFAULT_MODELS, FAST_MLP
from tests.support.tables import make_table


def test_the_training_seed_changes_the_weights_but_not_the_folds(study):
    folds = []
    weights = []
    for seed in (0, 1):
        study.run(make_table(), models={"net": FAST_MLP}, train={"seed": seed})
        folds.append(study.read_json("reports/cv.json")["folds"])
        weights.append(Path("models/net.npz").read_bytes())
    assert folds[0] == folds[1]
    assert weights[0] != weights[1]


@pytest.mark.parametrize("model", [FAST_MLP | {"optimizer": "sgd"}, {"kind": "gradient_descent"}])
def test_a_divergence_error_names_the_model_and_suggests_a_lower_learning_rate(study, model):
    message = r"model 'unstable': training diverged.*lower its learning_rate"
    with pytest.raises(TabfitError, match=message):
        study.run(make_table(), models={"unstable": model | {"learning_rate": 50}})


def test_an_mlp_with_a_softplus_output_fits_a_positive_target(study):
    metrics = study.run(make_table(), models={"net": FAST_MLP | {"output_activation": "softplus"}})
    assert metrics["net"]["test"]["r2"] > 0.8


@pytest.mark.parametrize("outlier_split", ["train", "test"])
def test_a_masked_outlier_does_not_degrade_the_models(study, outlier_split):
    table = make_table().assign(subset=["train", "test"] * 100)
    table.loc[int(outlier_split == "test"), "a"] = 99_999
    models = FAST_DEFAULT_MODELS | {"net": FAST_MLP, "linear": {"kind": "linear"}}
    split = {"method": "column", "column": "subset"}
    metrics = study.run(table, clean={"wild": "gap"}, models=models, split=split)
    assert min(metrics[name]["test"]["r2"] for name in ("linear", "ridge", "net", "blend")) > 0.97
