"""Compare new studies of six TabArena tables with AutoGluon and TabPFN-3.

Each test RMSE is divided by that of AutoGluon's published four-hour run.
"""

import argparse
import csv
import json
import math
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from benchmarks.harness import (
    create_study,
    create_temp_directory,
    edit_params,
    print_header,
    print_row,
    run_peer,
    run_pipeline,
)

MODEL_NAMES = ("ridge", "trees", "gaussian_process", "ensemble", "blend")


class TableResult(NamedTuple):
    """The accuracy and wall times on one table."""

    relative_rmses: list[float]  # of MODEL_NAMES, TabPFN-3 and AutoGluon's `medium` preset
    test_to_cv_ratios: list[float]  # the test RMSE divided by the cv RMSE, of MODEL_NAMES
    tabfit_seconds: float
    autogluon_seconds: float


def run_study(table_path: Path) -> tuple[dict[str, Any], float]:
    """Run a new study with the published split, and return its metrics and wall time."""
    with create_temp_directory() as study:
        create_study(study, table_path)
        with edit_params(study) as params:
            params["split"].update(method="column", column="part")
        seconds = run_pipeline(study).seconds
        return json.loads((study / "reports/metrics.json").read_text()), seconds


def evaluate_table(
    table_path: Path, published_rmses: dict[str, str], skip_autogluon: bool
) -> TableResult:
    """Run tabfit and then AutoGluon, whose results are NaN with `skip_autogluon`."""
    metrics, tabfit_seconds = run_study(table_path)
    autogluon_rmse = math.nan
    autogluon_seconds = math.nan
    if not skip_autogluon:
        autogluon_rmse, autogluon_seconds = run_peer("autogluon_fit", table_path)
    rmses = [metrics[name]["test"]["rmse"] for name in MODEL_NAMES]
    rmses += [float(published_rmses["tabpfn_3"]), autogluon_rmse]
    reference_rmse = float(published_rmses["autogluon_4h"])
    return TableResult(
        [rmse / reference_rmse for rmse in rmses],
        [metrics[name]["test"]["rmse"] / metrics[name]["cv"]["rmse"] for name in MODEL_NAMES],
        tabfit_seconds,
        autogluon_seconds,
    )


def format_geometric_means(rows: list[list[float]]) -> list[str]:
    """Format the geometric mean of each column of `rows`."""
    return [f"{geometric_mean(column):.3f}" for column in zip(*rows, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains NAME.csv.gz and published_rmse.csv")
    parser.add_argument("tables", nargs="*", help="default: all in published_rmse.csv")
    parser.add_argument("--alone", action="store_true", help="skip AutoGluon")
    arguments = parser.parse_intermixed_args()
    table_directory = arguments.directory.resolve()
    with (table_directory / "published_rmse.csv").open() as file:
        published_rmses = {row["table"]: row for row in csv.DictReader(file)}
    for name in arguments.tables:
        if name not in published_rmses:
            parser.error(f"unknown table {name!r} (choose from {', '.join(published_rmses)})")

    print_header(
        "table", *MODEL_NAMES, "TabPFN-3", "AutoGluon `medium`", "seconds", "AutoGluon seconds"
    )
    results = []
    for name in arguments.tables or published_rmses:
        table_path = table_directory / f"{name}.csv.gz"
        result = evaluate_table(table_path, published_rmses[name], arguments.alone)
        results.append(result)
        print_row(
            name,
            *(f"{ratio:.3f}" for ratio in result.relative_rmses),
            f"{result.tabfit_seconds:.0f}",
            f"{result.autogluon_seconds:.0f}",
        )
    print_row(
        "geometric mean, and totals",
        *format_geometric_means([result.relative_rmses for result in results]),
        f"{sum(result.tabfit_seconds for result in results):.0f}",
        f"{sum(result.autogluon_seconds for result in results):.0f}",
    )
    print_row(
        "ratio of test RMSE to cv RMSE",
        *format_geometric_means([result.test_to_cv_ratios for result in results]),
    )


if __name__ == "__main__":
    main()
