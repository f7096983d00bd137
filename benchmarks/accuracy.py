"""Compare the test RMSE of a new study's blend with that of CatBoost and RealMLP."""

import stages  # noqa: F401  (sets the thread counts before NumPy loads)

# isort: split
import argparse
from pathlib import Path
from statistics import mean

from benchmarks.harness import create_temp_directory, print_header, print_row, run_peer
from benchmarks.pipeline_fit import PREDEFINED_SPLIT, infer_params, run_stages, use_study_directory
from benchmarks.tables import SPLIT_COUNTS, iter_splits


def compute_blend_rmse(table_directory: Path, name: str) -> float:
    """Return the blend's mean test RMSE over the splits of the table `name`."""
    rmses = []
    for table in iter_splits(table_directory, name):
        params = infer_params(table)
        params["split"] |= PREDEFINED_SPLIT
        with create_temp_directory() as study, use_study_directory(study):
            rmses.append(run_stages(params, table)["blend"]["test"]["rmse"])
    return mean(rmses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains the tables, as NAME.csv")
    parser.add_argument("tables", nargs="*", choices=SPLIT_COUNTS, help="default: all")
    parser.add_argument("--alone", action="store_true", help="skip CatBoost and RealMLP")
    arguments = parser.parse_intermixed_args()
    table_directory = arguments.directory.resolve()

    print_header("table", "blend", "CatBoost", "RealMLP", "ratio to the better peer")
    for name in arguments.tables or SPLIT_COUNTS:
        blend_rmse = compute_blend_rmse(table_directory, name)
        if arguments.alone:
            print_row(name, f"{blend_rmse:.4g}")
            continue
        peer_rmses = list(run_peer("peers", table_directory, name).values())
        print_row(
            name,
            *(f"{rmse:.4g}" for rmse in (blend_rmse, *peer_rmses)),
            f"{blend_rmse / min(peer_rmses):.3f}",
        )


if __name__ == "__main__":
    main()
