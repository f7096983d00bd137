"""`tabfit tune`: searches one model's hyperparameters, and prints or writes the best ones."""

import json
import re
import runpy
import shlex
from argparse import Namespace
from typing import Any

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.params import load, read_section, validate_section
from tabfit.core.paths import PATHS
from tabfit.evaluation.tables import format_number
from tabfit.pipeline.training_data import load_training_data
from tabfit.project.params_file import edit_params, to_flow_style
from tabfit.project.template import is_tabfit_repository
from tabfit.revisions.commands import run_dvc
from tabfit.training.estimators.registry import validate_models
from tabfit.training.params import TrainParams
from tabfit.training.tuning import TuneParams, build_search_space, run_search


def run(arguments: Namespace) -> None:
    _check_pinned_build()
    name: str = arguments.model
    estimators = validate_models(read_section("models"))
    if name not in estimators:
        raise TabfitError(f"there is no model {name!r}; params.yaml has {format_names(estimators)}")
    flags = {"trials": arguments.trials, "seed": arguments.seed}
    overrides = {key: value for key, value in flags.items() if value is not None}
    params = validate_section("tune", TuneParams, load("tune", TuneParams).model_dump() | overrides)
    search_space = build_search_space(name, estimators[name], params)

    run_dvc("repro", "--quiet", "normalize")
    data = load_training_data(load("train", TrainParams), estimators)
    if data.plan.method != "cross-validation":
        raise TabfitError("tuning is scored by cross-validation; set train.folds to 2 or more")
    trials = run_search(name, estimators, search_space, data, params)

    converged_trials = [trial for trial in trials if trial.mae is not None]
    if not converged_trials:
        raise TabfitError(
            f"all {len(trials)} trials diverged; lower the learning rates in tune.spaces.{name}"
        )
    best = min(converged_trials, key=lambda trial: trial.mae or 0)
    current_mae = format_number(trials[0].mae) or "diverged"
    print(
        f"Best of {len(trials)} trials: cv MAE {format_number(best.mae)} (params.yaml: "
        f"{current_mae})"
    )
    print("That score is optimistic: the same folds selected the trial. Check it on the test rows.")
    if not best.overrides:
        print("No trial beat the current settings.")
        return
    print(format_experiment_command(name, best.overrides))
    if arguments.write:
        _write_overrides(name, best.overrides)
        print("Wrote the best trial to params.yaml.")


def format_experiment_command(name: str, settings: dict[str, Any]) -> str:
    """Return a `dvc exp run` command that applies `settings` to the model `name`.

    Hydra, which parses -S, allows only simple names in a dotted key, and ASCII outside strings.
    """
    models = read_section("models")
    model_key = next(key for key in models if str(key) == name)
    values = {
        key: json.dumps(value, separators=(",", ":")).strip('"') for key, value in settings.items()
    }
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        overrides = [
            f"{'' if key in models[model_key] else '+'}models.{name}.{key}={value}"
            for key, value in values.items()
        ]
    elif name.isascii() and name == name.strip():
        pairs = ",".join(f"{key}:{value}" for key, value in values.items())
        overrides = [f"++models={{{name}:{{{pairs}}}}}"]
    else:
        section = json.dumps(models | {model_key: models[model_key] | settings}, ensure_ascii=False)
        overrides = [f"models='${{oc.create:\\'{section}\\'}}'"]
    options = [argument for override in overrides for argument in ("-S", override)]
    return shlex.join(["dvc", "exp", "run", *options])


def _check_pinned_build() -> None:
    """Trials run in this process, and must score as the study's own stages would."""
    if PATHS.wheel_lock.exists():
        runpy.run_path(str(PATHS.stages / "__init__.py"))
    elif (PATHS.package_source / "__init__.py").exists() and not is_tabfit_repository():
        raise TabfitError(
            "this study contains an earlier release of tabfit; run `tabfit upgrade`, or tune with "
            "`python -m tabfit` in the study"
        )


def _write_overrides(name: str, settings: dict[str, Any]) -> None:
    with edit_params() as params:
        model = next(values for key, values in params["models"].items() if str(key) == name)
        model.update({key: to_flow_style(value) for key, value in settings.items()})
