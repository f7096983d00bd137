"""The examples in the README and the manual run, and print what the documentation shows."""

import io
import json
import platform
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support.documentation import read_code_blocks
from tests.support.studies import ROOT, StudyDirectory

# On other platforms, only the header and the linear model's row have the documented digits.
IS_REFERENCE_PLATFORM = (sys.platform, platform.machine()) == ("linux", "x86_64")
REPRODUCIBLE_ROWS = slice(None) if IS_REFERENCE_PLATFORM else slice(2)


def get_last_lines(output, expected):
    """Return as many of the last lines of `output` as `expected` has."""
    return output.splitlines()[-len(expected.splitlines()) :]


def get_first_and_last_columns(lines):
    return [(line.split()[:1], line.rpartition("  ")[2]) for line in lines]


def test_the_readme_commands_run_in_a_zip_download(tmp_path):
    ignore = shutil.ignore_patterns(".git", ".venv", "cache", "tmp", "*_cache")
    checkout = StudyDirectory(shutil.copytree(ROOT, tmp_path / "tabfit", ignore=ignore))
    shutil.rmtree(checkout / "models", ignore_errors=True)
    # The tests' environment replaces the one that `make` would install.
    (checkout / ".venv").mkdir()
    for name in ("bin", "lib", "pyvenv.cfg"):
        (checkout / ".venv" / name).symlink_to(Path(sys.prefix, name))
    (checkout / ".venv/requirements.done").touch()

    _, make_commands, _, compare_commands = read_code_blocks("README.md", "sh")
    expected_metrics, expected_verdicts = read_code_blocks("README.md", "text")
    assert make_commands.splitlines() == ["make", ". .venv/bin/activate"]
    metrics = get_last_lines(checkout.run("make", "--no-print-directory"), expected_metrics)
    assert metrics[REPRODUCIBLE_ROWS] == expected_metrics.splitlines()[REPRODUCIBLE_ROWS]
    (prediction_example,) = read_code_blocks("docs/predicting.md", "python")
    assert "prediction" in checkout.run("python", "-c", prediction_example)

    checkout.commit()
    output = checkout.run("sh", "-ec", f". .venv/bin/activate\n{compare_commands}")
    verdicts = get_first_and_last_columns(get_last_lines(output, expected_verdicts))
    assert verdicts == get_first_and_last_columns(expected_verdicts.splitlines())


def test_the_tutorial_runs_from_top_to_bottom(tmp_path):
    script = "".join(read_code_blocks("docs/tutorial.md", "sh"))
    output = StudyDirectory(tmp_path).run("sh", "-ec", script, env={"HOME": str(tmp_path)})
    expected_comparison, expected_csv = read_code_blocks("docs/tutorial.md", "text")

    expected_table = expected_comparison.partition("\n\n")[2].splitlines()
    table = output.partition("No params changed.\n\n")[2].splitlines()[: len(expected_table)]
    assert table[REPRODUCIBLE_ROWS] == expected_table[REPRODUCIBLE_ROWS]

    expected = pd.read_csv(io.StringIO(expected_csv))
    header_index = output.index(expected_csv.splitlines()[0])
    predictions = pd.read_csv(io.StringIO(output[header_index:]), nrows=len(expected))
    pd.testing.assert_frame_equal(predictions, expected, rtol=1e-5)

    assert output.endswith("artifacts are identical.\n")
    assert StudyDirectory(tmp_path / "houses/study").run("git", "status", "--porcelain") == ""


def test_the_example_stage_runs(study_copy):
    (script,) = read_code_blocks("docs/api.md", "python")
    definition, params = read_code_blocks("docs/api.md", "yaml")
    (study_copy / "stages/bias.py").write_text(script)
    for name, text in (("dvc.yaml", definition), ("params.yaml", params.replace("ridge", "net"))):
        with (study_copy / name).open("a") as file:
            file.write(text)
    assert study_copy.repro("bias") == ["bias"]

    rows = pd.read_parquet(study_copy / "reports/predictions.parquet")
    expected_bias = rows["net"].mean() - rows["#true"].mean()
    metrics = json.loads((study_copy / "reports/bias.json").read_text())
    assert metrics == {"bias": pytest.approx(expected_bias)}
