"""Measure the false positive rate of `tabfit compare`, and which real changes it detects."""

import stages  # noqa: F401  (sets the thread counts before NumPy loads)

# isort: split
import argparse
import hashlib
from itertools import batched
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from benchmarks.harness import ROOT, create_temp_directory, print_header, print_row
from benchmarks.pipeline_fit import infer_params, run_stages, use_study_directory
from benchmarks.tables import read_table
from tabfit.core.params import read_params
from tabfit.core.paths import PATHS
from tabfit.evaluation.significance import ScoreComparison
from tabfit.revisions.comparison import RevisionComparison
from tabfit.revisions.experiments import rank_experiments
from tabfit.revisions.revision import Revision

TABLE_NAMES = ("mpg", "concrete", "energy")
PAIR_COUNT = 67  # per table
EXPERIMENT_COUNT = 20  # per ranking
MODEL_NAME = "net"
MODEL_PARAMS = {"kind": "mlp", "patience": 10, "epochs": 300}
NO_DIFFERENCE = "no clear difference"
# The keyword arguments of `run_auto_mpg`, by label.
AUTO_MPG_CHANGES: dict[str, dict[str, Any]] = {
    "20 epochs": {"epochs": 20},
    "30 epochs": {"epochs": 30},
    "ignore year": {"ignored_column": "year"},
    "ignore weight": {"ignored_column": "weight"},
}


class DirectoryRevision(Revision):
    """A revision that reads its files from the directory `study`, without Git or DVC."""

    def __init__(self, study: Path) -> None:
        output_paths = {path.relative_to(study): path for path in study.rglob("*.parquet")}
        super().__init__(
            name=study.name,
            commit=None,
            changes=[],
            output_hashes={
                relative_path: hashlib.md5(path.read_bytes()).hexdigest()
                for relative_path, path in output_paths.items()
            },
            cache_paths=output_paths,
            pipeline_paths=[],
        )
        self._study = study

    def read_file(self, path: Path) -> bytes:
        return (self._study / path).read_bytes()


def run_study(
    study: Path, params: dict[str, Any], table: pd.DataFrame | None, seed: int
) -> Revision:
    """Run the stages in the new directory `study`, with `seed` as train.seed."""
    with use_study_directory(study):
        run_stages(params | {"train": params["train"] | {"seed": seed}}, table)
    return DirectoryRevision(study)


def compare_equivalent_pairs(
    directory: Path, params: dict[str, Any], table: pd.DataFrame
) -> list[ScoreComparison]:
    """Compare `PAIR_COUNT` pairs of runs that differ only in the seed and in random rows.

    Each run omits 5% of the rows, so two runs differ in about 10% of them.
    """
    revisions = [
        run_study(
            directory / f"sample_{seed}", params, table.sample(frac=0.95, random_state=seed), seed
        )
        for seed in range(2 * PAIR_COUNT)
    ]
    return [
        RevisionComparison(baseline, candidate).compare_model(MODEL_NAME)
        for baseline, candidate in batched(revisions, 2, strict=True)
    ]


def compute_relative_half_width(result: ScoreComparison) -> float:
    """Return the half-width of the confidence interval, divided by the baseline's MAE."""
    if result.high is None or result.change is None or result.before is None:
        raise RuntimeError(f"a pair of runs is not comparable: {result.reason}")
    return (result.high - result.change) / result.before


def rank_equivalent_experiments(
    directory: Path, params: dict[str, Any], table: pd.DataFrame
) -> list[bool]:
    """Rank runs that differ only in the seed; return whether each ranking has a false verdict.

    Each run is the baseline of one ranking, of the next `EXPERIMENT_COUNT` runs in cyclic order.
    """
    revisions = [
        run_study(directory / f"seed_{seed}", params, table, seed)
        for seed in range(2 * EXPERIMENT_COUNT)
    ]
    has_false_verdict = []
    for index, baseline in enumerate(revisions):
        experiments = (revisions * 2)[index + 1 : index + 1 + EXPERIMENT_COUNT]
        ranking = rank_experiments(baseline, experiments)
        has_false_verdict.append(any(row.result.verdict != NO_DIFFERENCE for row in ranking))
    return has_false_verdict


def benchmark_false_verdicts(table_directory: Path) -> None:
    """Print, for each table, how often equivalent runs are reported as different."""
    print_header("table", "false verdicts", "median half-width", "rankings with a false verdict")
    for name in TABLE_NAMES:
        table = read_table(table_directory, name)
        params = infer_params(table) | {"models": {MODEL_NAME: MODEL_PARAMS}}
        with create_temp_directory() as directory:
            results = compare_equivalent_pairs(directory, params, table)
            has_false_verdict = rank_equivalent_experiments(directory, params, table)
        print_row(
            name,
            f"{sum(result.verdict != NO_DIFFERENCE for result in results)} of {len(results)}",
            f"{median(map(compute_relative_half_width, results)):.1%}",
            f"{sum(has_false_verdict)} of {len(has_false_verdict)}",
        )


def run_auto_mpg(
    study: Path, epochs: int | None = None, ignored_column: str | None = None
) -> Revision:
    """Run Auto MPG, optionally with `epochs` for both MLPs, or without `ignored_column`."""
    params = read_params(ROOT / PATHS.params)
    params["data"]["path"] = str(ROOT / params["data"]["path"])
    if ignored_column:
        params["data"]["ignore"].append(ignored_column)
    if epochs:
        for model_name in ("mlp", "mlp_early_stop"):
            params["models"][model_name]["epochs"] = epochs
    return run_study(study, params, table=None, seed=0)


def format_change(result: ScoreComparison) -> str:
    """Format the change in MAE, followed by the verdict unless it is `NO_DIFFERENCE`."""
    return f"{result.change:+.3f} {result.verdict}".removesuffix(f" {NO_DIFFERENCE}")


def benchmark_real_changes() -> None:
    """Print each Auto MPG model's change in cv MAE under each of `AUTO_MPG_CHANGES`."""
    model_names = list(read_params(ROOT / PATHS.params)["models"])
    print_header("change", *model_names)
    with create_temp_directory() as directory:
        baseline = run_auto_mpg(directory / "baseline")
        for label, change in AUTO_MPG_CHANGES.items():
            comparison = RevisionComparison(baseline, run_auto_mpg(directory / label, **change))
            results = [comparison.compare_model(name) for name in model_names]
            print_row(label, *map(format_change, results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains the tables, as NAME.csv")
    benchmark_false_verdicts(parser.parse_args().directory)
    benchmark_real_changes()


if __name__ == "__main__":
    main()
