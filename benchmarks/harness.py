"""Runs and times commands in temporary studies, and prints the results as Markdown tables.

This module imports no large library, because a child process inherits its parent's peak memory.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[1]
RELEASE_COMMITS = {"0.1.0": "3001721", "0.2.0": "d0bd396"}
# The peer libraries have their own environment, because they pin other dependency versions.
PEERS_PYTHON = ROOT / ".venv/peers/bin/python"


class Measurement(NamedTuple):
    """The wall time, memory use and output of one command."""

    seconds: float
    peak_megabytes: float  # the maximum resident set size of the largest process
    output: list[tuple[float, str]]  # each line of stdout and stderr, with the elapsed seconds

    def parse_result(self) -> Any:
        """Parse the last line of the output as JSON."""
        _, last_line = self.output[-1]
        return json.loads(last_line)

    def compute_stage_seconds(self) -> dict[str, float]:
        """Return the duration of each stage of a `dvc repro`.

        A stage lasts until the next one starts, so it includes DVC's hashing and copying.
        """
        start_times = {
            line.split("'")[1]: elapsed_seconds
            for elapsed_seconds, line in self.output
            if "Running stage '" in line
        }
        end_times = [*list(start_times.values())[1:], self.seconds]
        return {
            name: end_time - start_time
            for (name, start_time), end_time in zip(start_times.items(), end_times, strict=True)
        }


def run_command(directory: Path, *command: str | Path, **environment: str) -> Measurement:
    """Run and measure `command` in `directory`. Raise RuntimeError if its exit status is not 0."""
    default_environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        # If another tabfit were installed, a study would import its wheel, which has no bytecode.
        # A release's own package still takes precedence, since it is in the working directory.
        "PYTHONPATH": str(ROOT),
        "PYTHONUNBUFFERED": "1",
        "DVC_NO_ANALYTICS": "1",
        # `tabfit new` would otherwise commit to a Git repository that contains TMPDIR.
        "GIT_CEILING_DIRECTORIES": tempfile.gettempdir(),
    }
    start_time = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=directory,
        env=os.environ | default_environment | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        output = [(time.perf_counter() - start_time, line) for line in process.stdout or ()]
        _, wait_status, resource_usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    if exit_status := os.waitstatus_to_exitcode(wait_status):
        command_line = " ".join(map(str, command))
        output_text = "".join(line for _, line in output)
        raise RuntimeError(f"`{command_line}` exited with status {exit_status}:\n{output_text}")
    return Measurement(seconds, resource_usage.ru_maxrss / 1024, output)


def run_peer(module: str, *arguments: str | Path) -> Any:
    """Run `benchmarks.<module>` in the peers' environment, and return its JSON result."""
    return run_command(ROOT, PEERS_PYTHON, "-m", f"benchmarks.{module}", *arguments).parse_result()


@contextmanager
def create_temp_directory() -> Iterator[Path]:
    """Yield an empty directory, and delete it afterwards."""
    with tempfile.TemporaryDirectory(prefix="tabfit-benchmark-") as directory:
        yield Path(directory)


def unpack_release(version: str, checkout: Path) -> Path:
    """Extract release `version` from Git into the new directory `checkout`, and return it.

    `python -m tabfit` in that directory runs the release with the installed libraries.
    """
    checkout.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE_COMMITS[version]], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=checkout, check=True)
    return checkout


def generate_table(
    path: Path, row_count: int, column_count: int, category_count: int = 0, missing_percent: int = 0
) -> Path:
    """Run `benchmarks.generate` and return `path`. A subprocess keeps this process small."""
    shape = (row_count, column_count, category_count, missing_percent)
    run_command(ROOT, "python", "-m", "benchmarks.generate", path, *map(str, shape))
    return path


def create_study(
    study: Path, table_path: Path | None = None, target: str = "y", checkout: Path = ROOT
) -> Measurement:
    """Run `tabfit new` from `checkout`. Without `table_path`, the study is Auto MPG."""
    table_arguments = ("--data", table_path, "--target", target) if table_path else ()
    return run_command(checkout, "python", "-m", "tabfit", "new", study, *table_arguments)


def run_pipeline(study: Path) -> Measurement:
    """Run and measure `dvc repro`."""
    return run_command(study, "dvc", "repro")


def commit_study(study: Path) -> None:
    """Commit every change in `study`."""
    run_command(study, "git", "add", "--all")
    run_command(study, "git", "-c", "user.name=tabfit", "-c", "user.email=", "commit", "-mRun")


@contextmanager
def edit_params(study: Path) -> Iterator[Any]:
    """Yield the parsed params.yaml of `study`, and write it back afterwards."""
    params = YAML().load(study / "params.yaml")
    yield params
    YAML().dump(params, study / "params.yaml")


def print_row(*values: object) -> None:
    """Print and flush one row of a Markdown table."""
    print("|", " | ".join(map(str, values)), "|", flush=True)


def print_header(*column_names: str) -> None:
    """Start a new Markdown table."""
    print()
    print_row(*column_names)
    print_row(*["---"] * len(column_names))
