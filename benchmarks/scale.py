"""Measure wall time and peak memory on generated tables of many sizes.

modes:
  stages    each stage, compared with release 0.1.0 and a Polars script
  commands  new, repro, predict and compare
  unedited  a study with the params that `tabfit new` writes
  steps     like unedited, on both sides of each row count at which the number of CV fits drops
"""

import argparse
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import (
    PEERS_PYTHON,
    ROOT,
    Measurement,
    commit_study,
    create_study,
    create_temp_directory,
    edit_params,
    generate_table,
    print_header,
    print_row,
    run_command,
    run_pipeline,
    unpack_release,
)


class TableShape(NamedTuple):
    """The arguments of `generate_table`."""

    row_count: int
    column_count: int = 20
    category_count: int = 0  # of one categorical column
    missing_percent: int = 0  # of all values


class RoundResult(NamedTuple):
    """The measurements of one round of the `stages` mode."""

    current: Measurement
    release: Measurement
    polars: Measurement


SHAPES = {
    "1k": TableShape(1_000),
    "10k": TableShape(10_000),
    "100k": TableShape(100_000),
    "1M": TableShape(1_000_000),
    "10M": TableShape(10_000_000),
    "gaps": TableShape(10_000_000, missing_percent=1),
    "wide": TableShape(2_000, column_count=1_000),
    "categories": TableShape(200_000, category_count=50_000),
}
FILE_FORMATS = ("csv", "parquet")
ROUND_COUNT = 3
PREDICTION_ROW_COUNTS = (100_000, 1)
STAGE_NAMES = ("download", "clean", "encode", "split", "normalize", "train", "evaluate", "plot")
MINIMAL_MODELS = {
    "linear": {"kind": "linear"},
    "mlp": {"kind": "mlp", "epochs": 1, "batch_size": 256},
}


def run_minimal_pipeline(study: Path) -> Measurement:
    """Run `study` with minimal training, so that data processing dominates the time."""
    with edit_params(study) as params:
        params["train"]["folds"] = 0
        params["models"] = MINIMAL_MODELS
    return run_pipeline(study)


def measure_cold_run(table_path: Path, checkout: Path) -> Measurement:
    """Create a study with the code in `checkout`, and run it with minimal training."""
    with create_temp_directory() as study:
        create_study(study, table_path, checkout=checkout)
        return run_minimal_pipeline(study)


def measure_round(table_path: Path, release_checkout: Path) -> RoundResult:
    """Run the current code, the release and the Polars script, one after the other."""
    current = measure_cold_run(table_path, ROOT)
    release = measure_cold_run(table_path, release_checkout)
    with create_temp_directory() as directory:
        script_path = ROOT / "benchmarks/polars_steps.py"
        polars = run_command(directory, PEERS_PYTHON, script_path, table_path)
    return RoundResult(current, release, polars)


def benchmark_stages(shapes: dict[str, TableShape]) -> None:
    """Print the median wall time of each stage, for each shape and file format."""
    print_header("seconds", *STAGE_NAMES, "all", "0.1.0", "Polars", "ratio to 0.1.0", "peak MB")
    for (name, shape), file_format in product(shapes.items(), FILE_FORMATS):
        with create_temp_directory() as directory:
            table_path = generate_table(directory / f"table.{file_format}", *shape)
            release_checkout = unpack_release("0.1.0", directory / "checkout")
            rounds = [measure_round(table_path, release_checkout) for _ in range(ROUND_COUNT)]
        stage_seconds = [result.current.compute_stage_seconds() for result in rounds]
        ratios = [result.current.seconds / result.release.seconds for result in rounds]
        print_row(
            f"{name} {file_format}",
            *(f"{median(times[stage] for times in stage_seconds):.1f}" for stage in STAGE_NAMES),
            f"{median(result.current.seconds for result in rounds):.1f}",
            f"{median(result.release.seconds for result in rounds):.1f}",
            f"{median(result.polars.seconds for result in rounds):.1f}",
            f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
            f"{max(result.current.peak_megabytes for result in rounds):.0f}",
        )


def benchmark_commands(shapes: dict[str, TableShape]) -> None:
    """Print the wall time and peak memory of four commands, for each shape and file format."""
    print_header("seconds, peak MB", "new", "repro", "predict", "compare")
    for (name, shape), file_format in product(shapes.items(), FILE_FORMATS):
        with create_temp_directory() as directory:
            table_path = generate_table(directory / f"table.{file_format}", *shape)
            study = directory / "study"
            runs = [create_study(study, table_path), run_minimal_pipeline(study)]
            commit_study(study)
            runs.append(run_command(study, "tabfit", "predict", table_path, "-o", "../out.csv"))
            runs.append(run_command(study, "tabfit", "compare", "HEAD"))
        print_row(
            f"{name} {file_format}",
            *(f"{run.seconds:.1f}, {run.peak_megabytes:.0f}" for run in runs),
        )


def benchmark_unedited_studies(shapes: dict[str, TableShape]) -> None:
    """Print the cost of running a new study of each shape, and of predicting with it."""
    print_header("rows", "seconds", "peak MB", "predicting 100,000 rows", "one row")
    for name, shape in shapes.items():
        with create_temp_directory() as directory:
            study = directory / "study"
            create_study(study, generate_table(directory / "table.parquet", *shape))
            pipeline_run = run_pipeline(study)
            prediction_runs = []
            for row_count in PREDICTION_ROW_COUNTS:
                input_shape = shape._replace(row_count=row_count)
                input_path = generate_table(directory / "new.csv", *input_shape)
                prediction_runs.append(
                    run_command(study, "tabfit", "predict", input_path, "-o", "../out.csv")
                )
        print_row(
            name,
            f"{pipeline_run.seconds:.0f}",
            f"{pipeline_run.peak_megabytes:.0f}",
            *(f"{run.seconds:.1f}" for run in prediction_runs),
        )


def list_threshold_shapes() -> dict[str, TableShape]:
    """Return the shapes on both sides of each row count at which the number of CV fits drops."""
    from tabfit.project.inference.config import CROSS_VALIDATION_BY_MAX_ROW_COUNT

    return {
        f"{row_count:,}": TableShape(row_count)
        for max_row_count in CROSS_VALIDATION_BY_MAX_ROW_COUNT
        for row_count in (max_row_count, max_row_count + 1)
    }


MODES = {
    "stages": benchmark_stages,
    "commands": benchmark_commands,
    "unedited": benchmark_unedited_studies,
    "steps": benchmark_unedited_studies,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", nargs="?", choices=MODES, default="stages", help="default: stages")
    parser.add_argument("shapes", nargs="*", choices=SHAPES, help="default: all; unused by steps")
    arguments = parser.parse_args()
    if arguments.mode == "steps":
        shapes = list_threshold_shapes()
    else:
        shapes = {name: SHAPES[name] for name in arguments.shapes or SHAPES}
    MODES[arguments.mode](shapes)


if __name__ == "__main__":
    main()
