"""Compare the compiled training loop with Keras, PyTorch, scikit-learn and release 0.1.0.

Each measurement runs trainers.py in a process of its own.
"""

import sys
from pathlib import Path
from statistics import median

from benchmarks.harness import (
    PEERS_PYTHON,
    ROOT,
    create_temp_directory,
    print_header,
    print_row,
    run_command,
    unpack_release,
)

LARGE_ROW_COUNT = 1_000_000  # as in trainers.py
ROUND_COUNT = 5
LAYER_WIDTHS = (64, 256)
PEER_LIBRARIES = ("keras", "pytorch", "sklearn")


def time_training(library: str, workload: str, width: int, checkout: Path = ROOT) -> float:
    """Return the training time in seconds, as reported by the trainers.py in `checkout`."""
    python = PEERS_PYTHON if library in ("pytorch", "sklearn") else sys.executable
    run = run_command(checkout, python, "-m", "benchmarks.trainers", library, workload, str(width))
    return float(run.parse_result())


def benchmark_classic_workload() -> None:
    """Print the time of the Auto MPG exercise's training in `model.fit` and in tabfit."""
    print_header("1,000 Auto MPG epochs, with compilation", "seconds")
    keras_seconds = time_training("keras", "classic", 64)
    tabfit_seconds = median(time_training("tabfit", "classic", 64) for _ in range(ROUND_COUNT))
    speedup = keras_seconds / tabfit_seconds
    print_row("`model.fit`", f"{keras_seconds:.1f}")
    print_row("tabfit", f"{tabfit_seconds:.2f} ({speedup:.0f} times faster)")


def benchmark_throughput(release_checkout: Path) -> None:
    """Print each library's throughput on the large workload, for each of `LAYER_WIDTHS`."""
    trainers = [("tabfit", ROOT), ("tabfit", release_checkout)]
    trainers += [(library, ROOT) for library in PEER_LIBRARIES]
    print_header(
        "million rows per second", "tabfit", "0.1.0", *PEER_LIBRARIES, "ratio to the fastest peer"
    )
    for width in LAYER_WIDTHS:
        rounds = [
            [time_training(library, "large", width, checkout) for library, checkout in trainers]
            for _ in range(ROUND_COUNT)
        ]
        times_by_trainer = list(zip(*rounds, strict=True))
        # A shared host slows only some rounds, which the medians alone would not show.
        statistics = {
            "median": [median(times) for times in times_by_trainer],
            "fastest": [min(times) for times in times_by_trainer],
        }
        for statistic, times in statistics.items():
            throughputs = [LARGE_ROW_COUNT / 1e6 / seconds for seconds in times]
            tabfit_throughput, _, *peer_throughputs = throughputs
            print_row(
                f"width {width}, {statistic}",
                *(f"{throughput:.2f}" for throughput in throughputs),
                f"{tabfit_throughput / max(peer_throughputs):.1f}",
            )


def main() -> None:
    benchmark_classic_workload()
    with create_temp_directory() as directory:
        benchmark_throughput(unpack_release("0.1.0", directory / "checkout"))


if __name__ == "__main__":
    main()
