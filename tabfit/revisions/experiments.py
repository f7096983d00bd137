"""Ranking of a revision's DVC experiments, corrected for multiple comparisons."""

from typing import Any, NamedTuple

from tabfit.core.errors import TabfitError
from tabfit.evaluation.significance import CONFIDENCE_LEVEL, ScoreComparison
from tabfit.models.ranking import rank_models
from tabfit.revisions.comparison import NOT_COMPARABLE, RevisionComparison
from tabfit.revisions.revision import Revision, find_differences


class RankedExperiment(NamedTuple):
    """One experiment's comparison with the baseline revision."""

    name: str
    changed_params: dict[str, Any]  # the experiment's values, by dotted key
    model_name: str  # empty if the experiment's scores cannot be read
    result: ScoreComparison


def rank_experiments(baseline: Revision, experiments: list[Revision]) -> list[RankedExperiment]:
    """Compare each experiment with `baseline`, and sort by improvement, the largest first.

    The confidence intervals are Bonferroni-corrected. Incomparable experiments come last.
    """
    baseline.check_current()
    confidence_level = 1 - (1 - CONFIDENCE_LEVEL) / len(experiments)
    baseline_params = baseline.read_params()
    ranking = []
    for experiment in experiments:
        param_changes = find_differences(baseline_params, experiment.read_params())
        changed_params = {key: new_value for key, (_, new_value) in param_changes.items()}
        model_name, result = _compare_experiment(
            RevisionComparison(baseline, experiment), list(changed_params), confidence_level
        )
        ranking.append(RankedExperiment(experiment.name, changed_params, model_name, result))
    ranking.sort(key=_get_sort_key)
    return ranking


def _get_sort_key(experiment: RankedExperiment) -> tuple[bool, float | None]:
    return experiment.result.change is None, experiment.result.change


def _compare_experiment(
    comparison: RevisionComparison, changed_keys: list[str], confidence_level: float
) -> tuple[str, ScoreComparison]:
    """Return the changed model and its result. A new model is compared with the baseline's best."""
    try:
        model_name = _select_changed_model(comparison, changed_keys)
    except TabfitError as error:
        return "", ScoreComparison(NOT_COMPARABLE, reason=str(error))
    baseline_maes = comparison.baseline_scores.mae
    baseline_model = model_name if model_name in baseline_maes else rank_models(baseline_maes)[0]
    return model_name, comparison.compare_model(model_name, baseline_model, confidence_level)


def _select_changed_model(comparison: RevisionComparison, changed_keys: list[str]) -> str:
    """Select the best of the models whose params changed, or else of those whose scores did."""
    fold_maes = comparison.candidate_scores.mae
    with_changed_params = {
        name: maes
        for name, maes in fold_maes.items()
        if any(key.startswith(f"models.{name}.") for key in changed_keys)
    }
    with_changed_scores = {
        name: maes
        for name, maes in fold_maes.items()
        if maes != comparison.baseline_scores.mae.get(name)
    }
    return rank_models(with_changed_params or with_changed_scores or fold_maes)[0]
