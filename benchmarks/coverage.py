"""Compare a new study's 90% prediction intervals with those of release 0.1.0 and MAPIE."""

import stages  # noqa: F401  (sets the thread counts before NumPy loads)

# isort: split
import argparse
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.harness import (
    create_study,
    create_temp_directory,
    edit_params,
    print_header,
    print_row,
    run_command,
    run_peer,
    unpack_release,
)
from benchmarks.pipeline_fit import (
    PREDEFINED_SPLIT,
    TABLE_PATH,
    infer_params,
    run_stages,
    use_study_directory,
)
from benchmarks.tables import read_table
from tabfit.prediction import predict

# The tables and their maximum row counts. None keeps every row.
MAX_ROW_COUNTS = {
    "mpg": None,
    "concrete": None,
    "energy": None,
    "wine": None,
    "kin8nm": 1500,
    "power": 1500,
}
SPLIT_COUNT = 3
TEST_FRACTION = 0.4  # large, so that each quintile of the predictions has enough rows
MISS_PENALTY = 20  # 2 / alpha in the interval score, for a coverage level of 1 - alpha = 0.9


def read_tables(table_directory: Path, extra_paths: list[Path]) -> dict[str, pd.DataFrame]:
    """Read the benchmark tables, and the CSV files `extra_paths`, whose last column becomes `y`."""
    tables = {
        name: read_table(table_directory, name)[:max_row_count]
        for name, max_row_count in MAX_ROW_COUNTS.items()
    }
    for path in extra_paths:
        table = pd.read_csv(path).drop(columns="Id", errors="ignore")
        tables[path.stem] = table.rename(columns={table.columns[-1]: "y"})
    return tables


def predict_with_current_code(table: pd.DataFrame, study: Path) -> pd.DataFrame:
    """Train a new study in this process, and predict the test rows of `table`."""
    params = infer_params(table)
    params["split"] |= PREDEFINED_SPLIT
    params["train"]["repeats"] = 1
    with use_study_directory(study):
        run_stages(params, table)
        return predict(table[table["part"] == "test"])


def predict_with_release(table_path: Path, study: Path, checkout: Path) -> pd.DataFrame:
    """Train a new study of the release in `checkout`, and predict every row of `table_path`."""
    create_study(study, table_path, checkout=checkout)
    with edit_params(study) as params:
        params["split"].update(PREDEFINED_SPLIT)
        params["train"]["repeats"] = 1
    run_command(study, "dvc", "repro", "train")
    run_command(study, "python", "-m", "tabfit", "predict", table_path, "-o", "out.csv")
    return pd.read_csv(study / "out.csv")


def score_intervals(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return each row's coverage, interval score and quintile of the prediction."""
    y = predictions["y"]
    lower = predictions["lower"]
    upper = predictions["upper"]
    miss_distances = (lower - y).clip(lower=0) + (y - upper).clip(lower=0)
    return pd.DataFrame(
        {
            "is_covered": miss_distances == 0,
            "quintile": pd.qcut(predictions["prediction"].rank(method="first"), 5, labels=False),
            "interval_score": upper - lower + MISS_PENALTY * miss_distances,
        }
    )


def score_split(table: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    """Score the test rows of one random split, for the current code, release 0.1.0 and MAPIE."""
    is_test = np.random.default_rng(seed).random(len(table)) < TEST_FRACTION
    table = table.assign(part=np.where(is_test, "test", "train"))
    test_rows = table[is_test]
    with create_temp_directory() as directory:
        checkout = unpack_release("0.1.0", directory / "checkout")
        current_predictions = predict_with_current_code(table, directory / "current")
        table_path = directory / "current" / TABLE_PATH
        release_predictions = predict_with_release(table_path, directory / "release", checkout)
        mapie_predictions = test_rows.assign(**run_peer("mapie_fit", table_path))
    return [
        score_intervals(current_predictions),
        score_intervals(release_predictions.loc[test_rows.index]),
        score_intervals(mapie_predictions),
    ]


def compute_quintile_coverage(scores: pd.DataFrame) -> pd.Series:
    """Return the fraction of covered rows in each quintile."""
    return scores.groupby("quintile")["is_covered"].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains the tables, as NAME.csv")
    parser.add_argument(
        "files", nargs="*", type=Path, help="additional CSV files whose last column is the target"
    )
    arguments = parser.parse_args()

    print_header(
        "table",
        "coverage",
        "lowest quintile coverage",
        "in 0.1.0",
        "score ratio to 0.1.0",
        "score ratio to MAPIE",
    )
    coverage_rows = []
    score_ratio_rows = []
    for name, table in read_tables(arguments.directory, arguments.files).items():
        split_scores = [score_split(table, seed) for seed in range(SPLIT_COUNT)]
        current_scores, release_scores, mapie_scores = map(
            pd.concat, zip(*split_scores, strict=True)
        )
        coverage = current_scores["is_covered"].mean()
        quintile_coverage = compute_quintile_coverage(current_scores)
        score_ratios = [
            current_scores["interval_score"].mean() / scores["interval_score"].mean()
            for scores in (release_scores, mapie_scores)
        ]
        coverage_rows.append([coverage, *quintile_coverage])
        score_ratio_rows.append(score_ratios)
        print_row(
            name,
            f"{coverage:.1%}",
            f"{quintile_coverage.min():.1%}",
            f"{compute_quintile_coverage(release_scores).min():.1%}",
            *(f"{ratio:.2f}" for ratio in score_ratios),
        )
    mean_coverage, *mean_quintile_coverage = np.mean(coverage_rows, axis=0)
    print_row(
        "all",
        f"{mean_coverage:.1%}",
        f"{min(mean_quintile_coverage):.1%}",
        "",
        *(f"{geometric_mean(ratios):.2f}" for ratios in zip(*score_ratio_rows, strict=True)),
    )


if __name__ == "__main__":
    main()
