"""Time the whole `dvc repro` of Auto MPG, and compare it with a plain port of the exercise."""

import shutil
from statistics import median

from benchmarks.harness import (
    ROOT,
    Measurement,
    create_study,
    create_temp_directory,
    edit_params,
    print_header,
    print_row,
    run_command,
    run_pipeline,
    unpack_release,
)

ROUND_COUNT = 3
# (whether the study has the ensemble, train.folds) by label
STUDY_VARIANTS = {
    "linear and both MLPs, without cross-validation": (False, 0),
    "the default study": (True, 5),
}


def time_plain_port() -> float:
    """Return the wall time of the first run of the pipeline in plain_port/."""
    with create_temp_directory() as project:
        shutil.copy(ROOT / "benchmarks/plain_port/steps.py", project)
        shutil.copy(ROOT / "benchmarks/plain_port/stages.yaml", project / "dvc.yaml")
        shutil.copy(ROOT / "data/sources/Auto.data", project)
        run_command(project, "git", "init")
        (project / ".dvc").mkdir()
        shutil.copy(ROOT / ".dvc/config", project / ".dvc")
        return run_pipeline(project).seconds


def measure_cold_run(has_ensemble: bool, fold_count: int) -> Measurement:
    """Measure the first run of a new study, in which nothing is cached."""
    with create_temp_directory() as study:
        create_study(study)
        with edit_params(study) as params:
            params["train"]["folds"] = fold_count
            if not has_ensemble:
                del params["models"]["ensemble"]
        return run_pipeline(study)


def time_incremental_runs() -> dict[str, float]:
    """Return the wall times of the default study after adding a model and after changing one."""
    seconds = {}
    with create_temp_directory() as study:
        create_study(study)
        with edit_params(study) as params:
            linear_params = params["models"].pop("linear")
        run_pipeline(study)
        with edit_params(study) as params:
            params["models"]["linear"] = linear_params
        seconds["after adding `linear`"] = run_pipeline(study).seconds
        with edit_params(study) as params:
            params["models"]["mlp_early_stop"]["learning_rate"] = 0.002
        seconds["after a change to `mlp_early_stop`"] = run_pipeline(study).seconds
    return seconds


def time_release() -> float:
    """Return the wall time of the first run of the default study under release 0.1.0."""
    with create_temp_directory() as directory:
        study = directory / "study"
        create_study(study, checkout=unpack_release("0.1.0", directory / "checkout"))
        return run_pipeline(study).seconds


def main() -> None:
    plain_port_times = []
    cold_runs: dict[str, list[Measurement]] = {label: [] for label in STUDY_VARIANTS}
    # The runs are interleaved, so that a drift in the machine's speed affects them equally.
    for _ in range(ROUND_COUNT):
        plain_port_times.append(time_plain_port())
        for label, (has_ensemble, fold_count) in STUDY_VARIANTS.items():
            cold_runs[label].append(measure_cold_run(has_ensemble, fold_count))

    plain_port_seconds = median(plain_port_times)
    print_header("run", "seconds", "train stage seconds", "speedup")
    print_row("plain port", f"{plain_port_seconds:.1f}", "", "")
    for label, runs in cold_runs.items():
        total_seconds = median(run.seconds for run in runs)
        train_seconds = median(run.compute_stage_seconds()["train"] for run in runs)
        speedup = plain_port_seconds / total_seconds
        print_row(label, f"{total_seconds:.1f}", f"{train_seconds:.1f}", f"{speedup:.1f}")

    rounds = [
        time_incremental_runs() | {"the default study under release 0.1.0": time_release()}
        for _ in range(ROUND_COUNT)
    ]
    for label in rounds[0]:
        print_row(label, f"{median(seconds[label] for seconds in rounds):.1f}", "", "")


if __name__ == "__main__":
    main()
