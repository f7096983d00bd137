"""An invalid parameter raises a one-line error with its key, its value and the allowed values."""

import pytest

from tabfit.core.errors import TabfitError
from tests.support.tables import make_table


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (
            {"models": {"m": {"kind": "mlp", "learning_rte": 0.1}}},
            "models.m.learning_rte = 0.1: unknown key .did you mean learning_rate"
            ".*allowed: kind, loss",
        ),
        (
            {"models": {"m": {"kind": "mlp", "loss": "l2"}}},
            "models.m.loss = 'l2': .*'mse', 'mae', 'huber' or 'poisson'",
        ),
        ({"models": {"m": {"kind": "mlp", "epochs": True}}}, "models.m.epochs = True"),
        (
            {"models": {"m": {"kind": "mlp", "hidden": [8, 0]}}},
            "models.m.hidden.1 = 0: .*greater than or equal to 1",
        ),
        (
            {"models": {"m": {"kind": "mlp", "activation": "os.system"}}},
            "activation = 'os.system': .*'relu'",
        ),
        ({"models": {"m": {"kind": "forest"}}}, "models.m.kind = 'forest': allowed: linear, mlp"),
        ({"models": {"a.b": {"kind": "linear"}}}, "model name 'a.b' is not allowed"),
        ({"models": {"../a": {"kind": "linear"}}}, "model name '../a' is not allowed"),
        ({"models": {"m": {"kind": "blend"}}}, "models.m: a blend needs other models"),
        ({"models": {"m": {"kind": "keras", "build": "absent"}}}, "defines no function 'absent'"),
        ({"models": {"m": {"kind": "mlp", "hidden": [8192] * 32, "batch_size": 9}}}, "GB to train"),
        ({"models": {}}, "at least one entry"),
        ({"train": {"folds": 1}}, "train.folds = 1: use 2 or more"),
        ({"split": {"test_size": 20}}, "split.test_size = 20: .*less than 1"),
        ({"split": {"method": "group"}}, "split.column is required for"),
        (
            {"data": {"ignore": ["color"]}},
            "data.ignore names the column 'color'.*did you mean 'colour'",
        ),
        (
            {"data": {"generate": {"rows": 5, "weights": {"x": 1}, "nois": 1}}},
            "data.generate.nois = 1: .*did you mean noise",
        ),
        ({"data": {"url": "http://127.0.0.1/a"}}, "needs data.sha256"),
        ({"trian": {}}, "unknown section 'trian'"),
        (
            {"split": {"validation_size": 0}, "models": {"m": {"kind": "mlp", "patience": 3}}},
            "patience needs validation rows",
        ),
    ],
)
def test_invalid_params_raise_a_one_line_error_and_write_no_model(
    study, tmp_path, sections, message
):
    with pytest.raises(TabfitError, match=message) as error_info:
        study.run(make_table(), **sections)
    assert "\n" not in str(error_info.value)
    assert not (tmp_path / "models").exists()
