"""`tabfit predict`: reads a file of rows, and writes them with predictions added."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabfit.core.errors import TabfitError
from tabfit.core.files import is_same_file
from tabfit.core.paths import PATHS
from tabfit.project.user_files import (
    check_output_path,
    exclude_input_from_git,
    exclude_output_from_git,
)
from tabfit.revisions.staleness import StalenessCheck

STANDARD_INPUT = Path("-")
STANDARD_OUTPUT = Path("/dev/stdout")
UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".npz", ".gz")


def run(arguments: Namespace) -> None:
    input_path: Path = arguments.file
    output_path: Path | None = arguments.out
    if output_path and is_same_file(output_path, input_path):
        raise TabfitError(f"{output_path} is the input; choose another name for the output")
    if output_path and output_path.suffix.lower() in UNSUPPORTED_SUFFIXES:
        raise TabfitError(
            f"the output is CSV or Parquet, so it cannot be called {output_path.name}"
        )
    staleness_check = StalenessCheck(PATHS.root, PATHS.models)
    from tabfit.cli.prediction_output import write_predictions  # imported while DVC runs

    def check_before_writing() -> None:
        staleness_check.enforce(arguments.allow_stale)
        exclude_input_from_git(input_path)
        if output_path:
            check_output_path(output_path, staleness_check.pipeline_paths)
        # A file that the shell redirects to can be committed just as well.
        if output_path or STANDARD_OUTPUT.is_file():
            exclude_output_from_git(output_path or STANDARD_OUTPUT)

    input_name = "standard input" if input_path == STANDARD_INPUT else input_path
    with _make_seekable(input_path) as path:
        print(write_predictions(path, input_name, arguments, check_before_writing), file=sys.stderr)


@contextmanager
def _make_seekable(path: Path) -> Iterator[Path]:
    """Spool standard input or a pipe to a file, since the reader makes several passes."""
    if path != STANDARD_INPUT and not path.is_fifo():
        yield path
        return
    with tempfile.TemporaryDirectory() as temp_directory:
        spool_path = Path(temp_directory, "rows")
        stream = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
        with stream, spool_path.open("wb") as spool:
            shutil.copyfileobj(stream, spool)
        yield spool_path
