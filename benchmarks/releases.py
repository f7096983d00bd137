"""Compare the wall time and the scores of the current code with those of release 0.2.0.

Times the whole first `dvc repro` of Auto MPG and of a new study with the five default models.
Every run creates its own study, so nothing is cached.
"""

import argparse
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import (
    ROOT,
    create_study,
    create_temp_directory,
    generate_table,
    print_header,
    print_row,
    run_command,
    run_pipeline,
    unpack_release,
)

BASELINE_VERSION = "0.2.0"
REPORT_NAMES = ("metrics.json", "cv.json")
DEFAULT_ROUND_COUNT = 4  # even, so that each version runs first equally often
GENERATED_ROW_COUNT = 1_000
GENERATED_COLUMN_COUNT = 20


class ColdRun(NamedTuple):
    """The result of the first `dvc repro` of a study."""

    seconds: float
    reports: dict[str, bytes]  # the content of each file in REPORT_NAMES


def compile_bytecode(checkout: Path) -> None:
    """Byte-compile the package in `checkout`, as an installer does."""
    run_command(checkout, "python", "-m", "compileall", "-q", "tabfit")


def measure_cold_run(checkout: Path, table_path: Path | None, target: str) -> ColdRun:
    """Create and run a study with the code in `checkout`. Only `dvc repro` is timed."""
    with create_temp_directory() as study:
        create_study(study, table_path, target, checkout)
        seconds = run_pipeline(study).seconds
        reports = {name: (study / "reports" / name).read_bytes() for name in REPORT_NAMES}
    return ColdRun(seconds, reports)


def compare_versions(
    baseline_checkout: Path, table_path: Path | None, target: str, round_count: int
) -> list[str]:
    """Run one study `round_count` times with each version, and return the formatted results.

    Without `table_path`, the study is Auto MPG. A report is `identical` if it has the same bytes
    in every run of both versions.
    """
    checkouts = [baseline_checkout, ROOT]
    runs: dict[Path, list[ColdRun]] = {checkout: [] for checkout in checkouts}
    for _ in range(round_count):
        for checkout in checkouts:
            runs[checkout].append(measure_cold_run(checkout, table_path, target))
        checkouts.reverse()  # so that a drift in the machine's speed affects both equally

    baseline_seconds = median(run.seconds for run in runs[baseline_checkout])
    current_seconds = median(run.seconds for run in runs[ROOT])
    all_runs = runs[baseline_checkout] + runs[ROOT]
    return [
        f"{baseline_seconds:.1f}",
        f"{current_seconds:.1f}",
        f"{current_seconds / baseline_seconds:.2f}",
        *(
            "identical" if len({run.reports[name] for run in all_runs}) == 1 else "different"
            for name in REPORT_NAMES
        ),
    ]


def parse_arguments() -> argparse.Namespace:
    """Parse and validate the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        metavar="FILE",
        type=Path,
        help=f"the new study's table (default: {GENERATED_ROW_COUNT:,} generated rows)",
    )
    parser.add_argument("--target", metavar="COL", help="the column of FILE to predict")
    parser.add_argument(
        "--rounds",
        metavar="N",
        type=int,
        default=DEFAULT_ROUND_COUNT,
        help="the number of runs of each study with each version (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if (arguments.data is None) != (arguments.target is None):
        parser.error("--data and --target must be given together")
    if arguments.data and not arguments.data.exists():
        parser.error(f"--data {arguments.data} does not exist")
    if arguments.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {arguments.rounds}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with create_temp_directory() as directory:
        baseline_checkout = unpack_release(BASELINE_VERSION, directory / "checkout")
        compile_bytecode(baseline_checkout)
        compile_bytecode(ROOT)
        if arguments.data:
            table_path = arguments.data.resolve()
        else:
            table_path = generate_table(
                directory / "generated.csv", GENERATED_ROW_COUNT, GENERATED_COLUMN_COUNT
            )
        target = arguments.target or "y"

        print_header(
            "study",
            f"{BASELINE_VERSION} seconds",
            "current seconds",
            f"ratio to {BASELINE_VERSION}",
            *REPORT_NAMES,
        )
        studies = {"Auto MPG": None, f"five models on {table_path.name}": table_path}
        for label, path in studies.items():
            print_row(label, *compare_versions(baseline_checkout, path, target, arguments.rounds))


if __name__ == "__main__":
    main()
