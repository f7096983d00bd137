"""Check that another CPU produces the same dvc.lock, and exit with status 1 if it does not.

Requires valgrind, which emulates an Intel CPU with AVX2, without AVX-512 and with other cache
sizes. Use a recent version: 3.27 multiplies matrices 30 times as fast as 3.19.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import (
    ROOT,
    create_study,
    create_temp_directory,
    edit_params,
    print_header,
    print_row,
    run_command,
    run_pipeline,
)

VALGRIND_WRAPPER = '#!/bin/sh\nexec valgrind --quiet --tool=none --fair-sched=yes "{python}" "$@"\n'
ROW_COUNT = 800


def run_auto_mpg_study(study: Path) -> None:
    """Clone this repository, and check that a native run reproduces its committed dvc.lock."""
    run_command(study.parent, "git", "clone", "--quiet", ROOT, study)
    run_pipeline(study)
    run_command(study, "git", "diff", "--exit-code", "dvc.lock")


def generate_mixed_table() -> pd.DataFrame:
    """Generate a table with numeric, date, categorical and text columns, and missing values."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ROW_COUNT, 3)).round(3), columns=list("abc"))
    day_offsets = pd.to_timedelta(rng.integers(900, size=ROW_COUNT), "D")
    table["day"] = pd.Timestamp("2020-01-01") + day_offsets
    table["shop"] = rng.choice(list("ABCDEFGHIJKL"), ROW_COUNT)
    model_ids = rng.integers(99, size=ROW_COUNT)
    table["name"] = [f"model {model_id} with {model_id % 7} doors" for model_id in model_ids]
    noise = rng.normal(0, 0.2, ROW_COUNT)
    table["y"] = np.exp(np.sin(table["a"]) + table["b"] * table["c"] / 4 + noise).round(3)
    table.loc[::11, "a"] = np.nan
    return table


def run_every_kind_study(study: Path) -> None:
    """Create and run a study that has a small model of every built-in kind."""
    table_path = study.with_name("table.csv")
    generate_mixed_table().to_csv(table_path, index=False)
    create_study(study, table_path)
    with edit_params(study) as params:
        params["train"].update(folds=2, repeats=1)
        models = params["models"]
        models["gaussian_process"].update(steps=10, leaf_rows=60)
        models["ensemble"].update(epochs=10, members=1)
        models["linear"] = {"kind": "linear"}
        models["descent"] = {"kind": "gradient_descent", "epochs": 5}
        models["wide"] = {
            "kind": "mlp",
            "epochs": 3,
            "hidden": [32, 600, 50],
            "batch_size": 600,
            "dropout": 0.1,
            "activation": "gelu",
        }
    run_pipeline(study)


STUDY_RUNNERS = {"auto-mpg": run_auto_mpg_study, "every-kind": run_every_kind_study}


def read_outputs(study: Path) -> dict[str, bytes]:
    """Read dvc.lock, and the model files, which show where a difference originates."""
    paths = [study / "dvc.lock", *sorted(study.glob("models/*.*"))]
    return {path.name: path.read_bytes() for path in paths}


def rerun_under_valgrind(study: Path, wrapper_directory: Path) -> float:
    """Rerun every stage with a `python` that runs under valgrind, and return the wall time."""
    wrapper_path = wrapper_directory / "python"
    wrapper_path.write_text(VALGRIND_WRAPPER.format(python=sys.executable))
    wrapper_path.chmod(0o755)
    search_path = f"{wrapper_directory}{os.pathsep}{os.environ['PATH']}"
    command = (sys.executable, "-m", "dvc", "repro", "--force")
    return run_command(study, *command, PATH=search_path).seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", choices=STUDY_RUNNERS, help="default: all")
    arguments = parser.parse_args()

    print_header("study", "dvc.lock under valgrind", "seconds")
    exit_status = 0
    for study_name in arguments.studies or STUDY_RUNNERS:
        with create_temp_directory() as directory:
            study = directory / "study"
            STUDY_RUNNERS[study_name](study)
            native_outputs = read_outputs(study)
            seconds = rerun_under_valgrind(study, directory)
            emulated_outputs = read_outputs(study)
        changed_files = [
            name
            for name, content in emulated_outputs.items()
            if content != native_outputs.get(name)
        ]
        if changed_files:
            exit_status = 1
        print_row(study_name, ", ".join(changed_files) or "identical", f"{seconds:.0f}")
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
