"""Time each command as a whole process, on the Auto MPG study."""

from pathlib import Path
from statistics import median

from benchmarks.harness import (
    commit_study,
    create_temp_directory,
    edit_params,
    print_header,
    print_row,
    run_command,
    run_pipeline,
)

RUN_COUNT = 5  # of each command that is fast and repeatable
TRIAL_COUNT = 30


def time_command(
    study: Path, command_line: str, note: str = "", run_count: int = 1, divisor: int = 1
) -> None:
    """Print the median wall time of `run_count` runs of `command_line`, divided by `divisor`."""
    seconds = median(run_command(study, *command_line.split()).seconds for _ in range(run_count))
    print_row(f"`{command_line}`{note}", f"{seconds / divisor:.2f}")


def commit_two_revisions(study: Path) -> None:
    """Run and commit the study twice, with different training seeds."""
    run_pipeline(study)
    commit_study(study)
    with edit_params(study) as params:
        params["train"]["seed"] = 1
    run_pipeline(study)
    commit_study(study)


def main() -> None:
    print_header("command", "seconds")
    with create_temp_directory() as directory:
        study = directory / "study"
        study.mkdir()
        time_command(study, "tabfit new .")
        commit_two_revisions(study)
        header, *rows = (study / "data/sources/Auto.data").read_text().splitlines()
        (study / "one.txt").write_text("\n".join([header, rows[0]]))

        time_command(study, "tabfit --help", run_count=RUN_COUNT)
        time_command(study, "tabfit predict one.txt", run_count=RUN_COUNT)
        time_command(study, "tabfit predict one.txt --explain", run_count=RUN_COUNT)
        time_command(study, "tabfit metrics", run_count=RUN_COUNT)
        time_command(study, "tabfit compare HEAD~", run_count=RUN_COUNT)
        time_command(study, "tabfit compare HEAD~ HEAD", run_count=RUN_COUNT)
        time_command(study, "tabfit export best best.keras", run_count=RUN_COUNT)
        time_command(study, "tabfit export best best.onnx")
        time_command(study, "tabfit verify")
        time_command(study, "dvc exp run -S models.mlp.learning_rate=0.002")
        for model_name in ("mlp", "mlp_early_stop"):
            command_line = f"tabfit tune {model_name} --trials {TRIAL_COUNT}"
            time_command(study, command_line, ", per trial", divisor=TRIAL_COUNT)

        added_row = rows[0].replace("18.0", "19.0")
        (directory / "more.txt").write_text("\n".join([header, *rows, added_row]))
        time_command(study, "tabfit load ../more.txt")
        run_pipeline(study)
        time_command(study, "tabfit compare HEAD", ", after a row was added", run_count=RUN_COUNT)


if __name__ == "__main__":
    main()
