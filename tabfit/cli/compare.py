"""`tabfit compare`: test whether each model's error differs significantly between revisions."""

import json
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from tabfit.core.dvc_adapter import EXPERIMENTS_PREFIX
from tabfit.core.errors import TabfitError
from tabfit.evaluation.tables import (
    escape_markdown,
    format_markdown_table,
    format_number,
    format_text_table,
)
from tabfit.revisions.dvc_status import WORKSPACE, DvcStatusQuery
from tabfit.revisions.revision import Revision, find_differences

if TYPE_CHECKING:
    from tabfit.evaluation.significance import ScoreComparison
    from tabfit.evaluation.table_diff import TableDiff
    from tabfit.revisions.experiments import RankedExperiment

EXIT_CODE_WORSE = 3
EXIT_CODE_NOT_COMPARABLE = 4


def run(arguments: Namespace) -> int:
    """Print the comparison, and return the exit code."""
    if arguments.experiments and arguments.new:
        raise TabfitError("--experiments takes one revision")
    if arguments.experiments:
        verdicts = _report_experiments(
            DvcStatusQuery(EXPERIMENTS_PREFIX + arguments.old), arguments
        )
    else:
        verdicts = _report_models(
            DvcStatusQuery(arguments.old, arguments.new or WORKSPACE), arguments
        )

    if not arguments.fail_on_worse:
        return 0
    if "worse" in verdicts:
        return EXIT_CODE_WORSE
    return EXIT_CODE_NOT_COMPARABLE if "not comparable" in verdicts or not verdicts else 0


def _report_models(query: DvcStatusQuery, arguments: Namespace) -> list[str]:
    """Print each model's result, and return the verdicts of the models in both revisions."""
    from tabfit.revisions.comparison import RevisionComparison  # imported while the DVC query runs

    baseline, candidate = query.get_revisions()
    comparison = RevisionComparison(baseline, candidate)
    baseline_maes = comparison.baseline_scores.mae
    candidate_maes = comparison.candidate_scores.mae
    results = {name: comparison.compare_model(name) for name in baseline_maes | candidate_maes}
    table_diff = comparison.table_diff
    if arguments.json:
        table_entries = _serialize_table_diff(table_diff)
        output = {
            name: _serialize_result(result) | table_entries for name, result in results.items()
        }
        print(json.dumps(output, indent=2))
    else:
        _print_param_changes(baseline, candidate, arguments.md)
        if table_diff:
            _print_table_diff(table_diff, arguments.md)
        _print_model_results(results, arguments.md)
    return [results[name].verdict for name in baseline_maes if name in candidate_maes]


def _report_experiments(query: DvcStatusQuery, arguments: Namespace) -> list[str]:
    """Print the ranking of a revision's DVC experiments, and return their verdicts."""
    from tabfit.revisions.experiments import rank_experiments  # imported while the DVC query runs

    baseline, *experiments = query.get_revisions()
    if not experiments:
        raise TabfitError(
            f"there are no DVC experiments on {baseline.name}; make some with `dvc exp run`"
        )
    ranking = rank_experiments(baseline, experiments)
    if arguments.json:
        output = {
            experiment.name: {
                "params": experiment.changed_params,
                "model": experiment.model_name,
                **_serialize_result(experiment.result),
            }
            for experiment in ranking
        }
        print(json.dumps(output, indent=2))
    else:
        _print_ranking(ranking, arguments.md)
    return [experiment.result.verdict for experiment in ranking]


def _serialize_result(result: ScoreComparison) -> dict[str, Any]:
    """Return `result` under the documented keys of --json."""
    return {
        "verdict": result.verdict,
        "change": result.change,
        "low": result.low,
        "high": result.high,
        "before": result.before,
        "after": result.after,
        "reason": result.reason,
        "test_change": result.test_change,
    }


def _serialize_table_diff(diff: TableDiff | None) -> dict[str, Any]:
    """Return `diff` under the documented keys of --json."""
    if diff is None:
        return {"rows": None, "drift": []}
    return {
        "rows": {
            "added": diff.added_row_count,
            "removed": diff.removed_row_count,
            "changed": diff.changed_row_count,
        },
        "drift": [drift.to_dict() for drift in diff.drifts],
    }


def _print_param_changes(baseline: Revision, candidate: Revision, use_markdown: bool) -> None:
    changes = find_differences(baseline.read_params(), candidate.read_params())
    if not changes:
        print("No params changed.")
        return
    rows = [[key, *map(_format_param_value, values)] for key, values in changes.items()]
    _print_table([["param", baseline.name, candidate.name], *rows], use_markdown)


def _print_table_diff(diff: TableDiff, use_markdown: bool) -> None:
    print()
    for line in diff.format_lines():
        print(f"- {escape_markdown(line)}" if use_markdown else line)


def _print_model_results(results: dict[str, ScoreComparison], use_markdown: bool) -> None:
    """Print a row for each model, with the change in test error if the revisions' rows differ."""
    header = ["model", "cv MAE before", "after", "change", "95% interval", "verdict"]
    rows = [
        [name, result.before, result.after, *_format_result(result)]
        for name, result in results.items()
    ]
    if any(result.test_change is not None for result in results.values()):
        print("\nBoth revisions are scored on the held-out rows that they share.")
        header.insert(-1, "change on shared test rows")
        for row, result in zip(rows, results.values(), strict=True):
            row.insert(-1, format_number(result.test_change, signed=True))
    print()
    _print_table([header, *rows], use_markdown)


def _print_ranking(ranking: list[RankedExperiment], use_markdown: bool) -> None:
    header = ["experiment", "changed params", "model", "cv MAE", "change", "interval", "verdict"]
    rows = [
        [
            experiment.name,
            _format_changed_params(experiment.changed_params),
            experiment.model_name,
            experiment.result.after,
            *_format_result(experiment.result),
        ]
        for experiment in ranking
    ]
    _print_table([header, *rows], use_markdown)
    print(
        f"\nThe intervals are Bonferroni-corrected, so that all {len(ranking)} have "
        "95% simultaneous coverage."
    )


def _print_table(rows: list[list[Any]], use_markdown: bool) -> None:
    print(format_markdown_table(rows) if use_markdown else format_text_table(rows))


def _format_changed_params(params: dict[str, Any]) -> str:
    return ", ".join(
        f"{key.removeprefix('models.')}={_format_param_value(value)}"
        for key, value in params.items()
    )


def _format_param_value(value: Any) -> str:
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False).strip('"')


def _format_result(result: ScoreComparison) -> list[str]:
    """Format the columns change, interval and verdict."""
    if result.reason:
        return ["", "", f"{result.verdict} ({result.reason})"]
    return [format_number(result.change, signed=True), result.interval_text, result.verdict]
