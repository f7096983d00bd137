"""The output formats of `tabfit metrics`."""

import io
import re

import pandas as pd
import pytest

from tests.support.tables import make_table


def test_csv_markdown_and_latex_include_standard_errors(study, capsys):
    scores = study.run(make_table(), train={})["linear"]

    def run_metrics(output_format):
        capsys.readouterr()
        study.run_command("metrics", "--format", output_format)
        return capsys.readouterr().out

    row = pd.read_csv(io.StringIO(run_metrics("csv")), index_col="model").loc["linear"]
    assert row["cv MAE se"] == pytest.approx(scores["cv"]["mae_se"])
    assert row["test MAE"] == pytest.approx(scores["test"]["mae"])
    assert f"{scores['cv']['mae']:#.4g} ± {scores['cv']['mae_se']:#.4g}" in run_metrics("md")
    assert re.search(r"mean\\_baseline &.*\$\\pm\$", run_metrics("latex"))
