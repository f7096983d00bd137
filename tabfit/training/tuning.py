"""A resumable Optuna search over one model's hyperparameters, scored by cross-validation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from tqdm import tqdm

from tabfit.core.digest import compute_digest
from tabfit.core.errors import TabfitError
from tabfit.core.files import read_json, write_json
from tabfit.core.params import Section, validate_section
from tabfit.core.paths import PATHS
from tabfit.training.estimators.base import DivergenceError, EstimatorConfig
from tabfit.training.estimators.registry import select_base_estimators
from tabfit.training.estimators.stacking import StackingEstimator
from tabfit.training.fitting import compute_training_digest
from tabfit.training.runner import open_executor, run_training
from tabfit.training.training_data import TrainingData

SEARCH_ID_LENGTH = 12
SEED_STRIDE = 100_003  # separates the per-trial sampler seeds of different searches


class ParameterRange(Section):
    """A numeric range to search. An integer hyperparameter takes only integers from it."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be above 0 with log")
        return self


class TuneParams(Section):
    """The optional `tune:` section of params.yaml."""

    trials: int = Field(30, ge=1)
    seed: int = Field(0, ge=0, lt=2**31)
    spaces: dict[str, dict[str, Any]] = {}


SearchSpace = dict[str, ParameterRange | list[Any]]


@dataclass
class Trial:
    """One evaluated configuration."""

    optuna_params: dict[str, Any]  # a choice from a list is stored as its index
    overrides: dict[str, Any]
    mae: float | None  # None if the fit diverged

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Self:
        return cls(entry["drawn"], entry["settings"], entry["mae"])

    def to_json(self) -> dict[str, Any]:
        return {"drawn": self.optuna_params, "settings": self.overrides, "mae": self.mae}


def build_search_space(
    model_name: str, estimator: EstimatorConfig, params: TuneParams
) -> SearchSpace:
    """Return `tune.spaces.<model_name>` or the estimator's default, with all values validated."""
    section = f"tune.spaces.{model_name}"
    search_space: SearchSpace = {}
    for key, spec in (params.spaces.get(model_name) or estimator.search_space).items():
        if isinstance(spec, list) and spec:
            search_space[key] = spec
            values = spec
        else:
            bounds = validate_section(f"{section}.{key}", ParameterRange, spec)
            search_space[key] = bounds
            values = [bounds.low, bounds.high]
        for value in values:
            validate_section(section, type(estimator), estimator.model_dump() | {key: value})
    if not search_space:
        raise TabfitError(f"{model_name!r} is of kind {estimator.kind}, which has nothing to tune")
    return search_space


def run_search(
    model_name: str,
    estimators: dict[str, EstimatorConfig],
    search_space: SearchSpace,
    training_data: TrainingData,
    params: TuneParams,
) -> list[Trial]:
    """Run `params.trials` trials, of which the first has the model's current params.

    Finished trials are written to a journal file, and are not run again on resume.
    """
    estimator = estimators[model_name]
    base_estimators = {}
    if isinstance(estimator, StackingEstimator):
        base_estimators = select_base_estimators(estimators)
    configs = [
        (config.model_dump(), config.compute_code_hash())
        for config in (estimator, *base_estimators.values())
    ]
    search_id = compute_digest(
        compute_training_digest(training_data), configs, search_space, params.seed
    )
    journal_path = PATHS.tuning_logs / f"{model_name}-{search_id[:SEARCH_ID_LENGTH]}.json"
    journal = read_json(journal_path) if journal_path.exists() else []
    trials = [Trial.from_json(entry) for entry in journal[: params.trials]]
    if trials:
        print(f"Resuming after {len(trials)} trials")

    progress_bar = tqdm(
        desc=f"tune {model_name}", total=params.trials, initial=len(trials), unit="trial"
    )
    with open_executor(training_data) as submit, progress_bar:
        base_results = run_training(training_data, base_estimators, submit, fit_final=False)
        base_predictions = {name: result.out_of_fold for name, result in base_results.items()}

        def score_overrides(overrides: dict[str, Any]) -> float:
            values = estimator.model_dump() | overrides
            candidate = validate_section(f"models.{model_name}", type(estimator), values)
            if isinstance(candidate, StackingEstimator):
                _, out_of_fold = candidate.fit_on_predictions(training_data, base_predictions)
            else:
                candidates = {model_name: candidate}
                results = run_training(training_data, candidates, submit, fit_final=False)
                out_of_fold = results[model_name].out_of_fold
            return float(np.mean(training_data.compute_fold_maes(out_of_fold)))

        while len(trials) < params.trials:
            optuna_params = {}
            overrides = {}
            if trials:
                optuna_params = _sample_params(estimator, search_space, trials[1:], params.seed)
                overrides = _resolve_choices(search_space, optuna_params)
            try:
                mae = score_overrides(overrides)
            except DivergenceError:
                mae = None
            trials.append(Trial(optuna_params, overrides, mae))
            write_json(journal_path, [trial.to_json() for trial in trials])
            progress_bar.update()
    return trials


def _resolve_choices(search_space: SearchSpace, optuna_params: dict[str, Any]) -> dict[str, Any]:
    """Replace each choice index in `optuna_params` with its value."""
    return {
        key: domain[optuna_params[key]] if isinstance(domain, list) else optuna_params[key]
        for key, domain in search_space.items()
    }


def _sample_params(
    estimator: EstimatorConfig, search_space: SearchSpace, previous_trials: list[Trial], seed: int
) -> dict[str, Any]:
    """Sample from `seed` and `previous_trials` alone, so that resuming changes no trial."""
    try:
        import optuna
    except ImportError:
        raise TabfitError("tuning needs Optuna; run `make extras`") from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions: dict[str, Any] = {}
    for key, domain in search_space.items():
        if isinstance(domain, list):
            distributions[key] = optuna.distributions.CategoricalDistribution(range(len(domain)))
        elif "int" in str(type(estimator).model_fields[key].annotation):
            distributions[key] = optuna.distributions.IntDistribution(
                int(domain.low), int(domain.high), log=domain.log
            )
        else:
            distributions[key] = optuna.distributions.FloatDistribution(
                domain.low, domain.high, log=domain.log
            )
    sampler_seed = (seed * SEED_STRIDE + len(previous_trials)) % 2**32
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=sampler_seed))
    for trial in previous_trials:
        value = float("inf") if trial.mae is None else trial.mae
        study.add_trial(
            optuna.trial.create_trial(
                params=trial.optuna_params, distributions=distributions, value=value
            )
        )
    sampled = study.ask(distributions).params
    for key, domain in search_space.items():
        if isinstance(domain, ParameterRange) and isinstance(sampled[key], float):
            rounded_value = float(f"{sampled[key]:.3g}")  # readable in params.yaml
            sampled[key] = min(max(rounded_value, domain.low), domain.high)
    return dict(sampled)
