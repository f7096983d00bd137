"""Two ways to run a study: the stage scripts in this process, and the real commands on disk."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from tabfit.cli.parser import build_parser

ROOT = Path(__file__).parents[2]
STAGES = ("download", "clean", "encode", "split", "normalize", "train", "evaluate", "plot")
FAST_MLP = {"kind": "mlp", "hidden": [16], "epochs": 60, "learning_rate": 0.01}
FAST_DEFAULT_MODELS = {
    "ridge": {"kind": "ridge"},
    "trees": {"kind": "trees"},
    "process": {"kind": "gaussian_process", "steps": 15, "leaf_rows": 50},
    "ensemble": {"kind": "ensemble", "epochs": 10, "members": 2},
    "blend": {"kind": "blend"},
}
COMMAND_TIMEOUT_SECONDS = 900


def read_example_params(name):
    """Return the params of an example study."""
    path = "params.yaml" if name == "auto-mpg" else f"studies/{name}.yaml"
    return YAML(typ="safe").load(ROOT / path)


def read_auto_mpg_params(*model_names):
    params = read_example_params("auto-mpg")
    params["data"]["path"] = str(ROOT / params["data"]["path"])
    return params | {"models": {name: params["models"][name] for name in model_names}}


def load_study_data(models=None, **train_params):
    """Return the training data of the study in the working directory."""
    from tabfit.pipeline.training_data import load_training_data
    from tabfit.training.estimators.registry import validate_models
    from tabfit.training.params import TrainParams

    return load_training_data(
        TrainParams(**train_params), validate_models(models) if models else {}
    )


def write_custom_module(name, source, directory="."):
    Path(directory, "custom").mkdir(exist_ok=True)
    Path(directory, f"custom/{name}.py").write_text(textwrap.dedent(source))


def replace_in_file(path, old, new):
    """Edit a file, which may be read-only."""
    text = path.read_text()
    assert old in text
    path.unlink()
    path.write_text(text.replace(old, new))


def copy_checkout(destination):
    """Copy tabfit's source and resources, to build a modified tabfit from."""
    ignore = shutil.ignore_patterns(".venv", ".git", "cache", "tmp", "tests", "*_cache", "models")
    shutil.copytree(ROOT, destination, ignore=ignore)
    shutil.copytree(ROOT / "tabfit/models", destination / "tabfit/models")
    return Path(destination)


class InProcessStudy:
    """A study in the working directory, without Git or DVC."""

    def run(self, table=None, until="evaluate", start="download", **sections):
        """Write params.yaml, run the stages from `start` to `until`, and return any metrics."""
        defaults = {"data": {}, "train": {"folds": 0}, "models": {"linear": {"kind": "linear"}}}
        params = defaults | sections
        params["data"] = {"path": "table.csv", "target": "y"} | params["data"]
        if table is not None:
            table.to_csv("table.csv", index=False)
        YAML().dump(params, Path("params.yaml"))
        stages = STAGES[STAGES.index(start) : STAGES.index(until) + 1]
        for name in stages:
            if name == "train":
                shutil.rmtree("models", ignore_errors=True)
            importlib.import_module(f"stages.{name}").main()
        return self.read_json("reports/metrics.json") if until in ("evaluate", "plot") else None

    def read_json(self, path):
        return json.loads(Path(path).read_text())

    def read_rows(self, name):
        return pd.read_parquet(f"data/{name}.parquet")

    def run_command(self, *arguments):
        namespace = build_parser().parse_args(arguments)
        return importlib.import_module(f"tabfit.cli.{arguments[0]}").run(namespace)


class StudyDirectory:
    """A directory in which commands run as subprocesses."""

    def __init__(self, path):
        self.path = Path(path)

    def __truediv__(self, relative_path):
        return self.path / relative_path

    def run(self, *command, status=0, env=None, **options):
        """Return stdout, plus stderr if `status` is not 0. A `status` of None means any failure."""
        search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        result = subprocess.run(
            command,
            cwd=self.path,
            env=os.environ | {"PATH": search_path} | (env or {}),
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT_SECONDS,
            **options,
        )
        output = result.stdout + result.stderr
        assert result.returncode != 0 if status is None else result.returncode == status, output
        return result.stdout if status == 0 else output

    def compare_revisions(self, *arguments, status=0):
        return json.loads(self.run("tabfit", "compare", *arguments, "--json", status=status))

    def edit_params(self, edit):
        yaml = YAML()
        params = yaml.load(self / "params.yaml")
        edit(params)
        yaml.dump(params, self / "params.yaml")

    def commit(self):
        self.run("git", "add", "--all", ".")
        self.run("git", "commit", "--message", "Run")

    def copy_to(self, path):
        return StudyDirectory(shutil.copytree(self.path, path))

    def clone_to(self, path, *options):
        self.run("git", "clone", *options, ".", str(path))
        return StudyDirectory(path)

    def repro(self, *arguments, **options):
        """Run `dvc repro`, and return the names of the stages that ran."""
        lines = self.run("dvc", "repro", *arguments, **options).splitlines()
        return [line.split("'")[1] for line in lines if line.startswith("Running stage")]

    def pin_checkout(self, checkout):
        """Pin the tabfit in `checkout`, and commit. The installed tabfit stays as it is."""
        environment = {"PYTHONPATH": str(checkout)}
        self.run(sys.executable, "-P", "-m", "tabfit", "upgrade", env=environment)
        self.commit()
