"""`tabfit verify`: rebuilds a revision in a temporary directory, and compares every artifact."""

import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from tabfit.core.environment import describe_environment
from tabfit.core.errors import TabfitError
from tabfit.core.paths import PATHS
from tabfit.evaluation.agreement import DIFFERENT, SEED_COUNT, classify_agreement
from tabfit.evaluation.metrics import BASELINES, ModelScores
from tabfit.evaluation.tables import format_text_table
from tabfit.project.rebuild import Rebuild
from tabfit.revisions.dvc_status import DvcStatusQuery
from tabfit.revisions.revision import Revision, find_differences


def run(arguments: Namespace) -> int:
    """Return 0 if the artifacts are identical or, with --within-noise, differ only by noise."""
    (revision,) = DvcStatusQuery(arguments.revision).get_revisions()
    committed = json.loads(revision.read_file(PATHS.metrics))
    short_commit = str(revision.commit)[:7]
    print(f"Rebuilding {revision.name} ({short_commit}) with no caches", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="tabfit-verify-") as temp_directory:
        rebuild = Rebuild(revision, Path(temp_directory, "study"))
        if _report_artifacts(rebuild.run_pipeline()):
            return 0
        runs = [rebuild.read_metrics()]
        _print_metric_changes(committed, runs[0])
        for change in revision.changes:
            print(f"The revision is stale: {change.description}.")
        _print_environment_changes(revision)

        # Noise cannot explain an edited result or different rows.
        may_be_noise = not revision.changes and committed["data"] == runs[0]["data"]
        if may_be_noise and DIFFERENT in _classify_models(committed, runs).values():
            print(
                f"Running {SEED_COUNT - 1} other seeds, to measure their variation", file=sys.stderr
            )
            runs += [rebuild.run_next_seed() for _ in range(SEED_COUNT - 1)]
    verdicts = _classify_models(committed, runs)
    print(f"\n{format_text_table([['model', 'verdict'], *verdicts.items()])}")
    is_within_noise = may_be_noise and DIFFERENT not in verdicts.values()
    return 0 if arguments.within_noise and is_within_noise else 1


def _report_artifacts(is_identical: dict[Path, bool]) -> bool:
    """Print the status of each artifact, and return whether all are identical."""
    rows = [
        ["identical" if is_identical[path] else "different", path.as_posix()]
        for path in sorted(is_identical)
    ]
    print(format_text_table(rows))
    different_count = list(is_identical.values()).count(False)
    if different_count:
        print(f"\n{different_count} of {len(rows)} artifacts differ.")
    else:
        print(f"\nAll {len(rows)} artifacts are identical.")
    return not different_count


def _classify_models(committed: dict[str, Any], runs: list[dict[str, Any]]) -> dict[str, str]:
    """Return how well each model's committed metrics agree with those of the rebuilds."""
    return {
        name: classify_agreement(
            ModelScores(**committed[name]), [ModelScores(**run[name]) for run in runs]
        )
        if name in committed and name in runs[0]
        else DIFFERENT
        for name in committed | runs[0]
        if name not in ("data", *BASELINES)
    }


def _print_metric_changes(committed: dict[str, Any], rebuilt: dict[str, Any]) -> None:
    rows = [
        [key, str(old), str(new), "" if old is None or new is None else f"{new - old:+.3g}"]
        for key, (old, new) in find_differences(committed, rebuilt).items()
    ]
    header = ["metric", "committed", "rebuilt", "change"]
    print(format_text_table([header, *rows]) if rows else "No metric changed.")


def _print_environment_changes(revision: Revision) -> None:
    try:
        recorded = json.loads(revision.read_file(PATHS.environment))
    except TabfitError:
        print("The revision does not record its environment.")
        return
    current = {key: value for key, value in describe_environment().items() if key in recorded}
    differences = find_differences(recorded, current)
    rows = [[key, str(old), str(new)] for key, (old, new) in differences.items()]
    header = ["environment", "committed", "current"]
    print(format_text_table([header, *rows]) if rows else "The environment is the same.")
