"""Runs the stage scripts in this process, so that the libraries are imported only once."""

import io
import json
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from benchmarks.harness import create_temp_directory
from stages import clean, download, encode, evaluate, normalize, split, train
from tabfit.core.paths import PATHS
from tabfit.ingest.params import DataParams
from tabfit.project.inference.config import infer_config
from tabfit.project.inference.rendering import render_params

TABLE_PATH = Path("table.parquet")
PREDEFINED_SPLIT = {"method": "column", "column": "part"}


@contextmanager
def use_study_directory(study: Path) -> Iterator[None]:
    """Create `study`, make it the working directory, and suppress stdout and stderr."""
    discarded_output = io.StringIO()
    study.mkdir(exist_ok=True)
    with chdir(study), redirect_stdout(discarded_output), redirect_stderr(discarded_output):
        yield


def infer_params(table: pd.DataFrame) -> dict[str, Any]:
    """Return the params that `tabfit new` writes for `table` and the target `y`."""
    data_params = DataParams.model_validate({"path": str(TABLE_PATH), "target": "y"})
    with create_temp_directory() as directory, chdir(directory):
        table.to_parquet(TABLE_PATH, index=False)
        config = infer_config(TABLE_PATH, data_params)
    return dict(YAML(typ="safe").load(render_params(config)))


def run_stages(params: dict[str, Any], table: pd.DataFrame | None = None) -> dict[str, Any]:
    """Run every stage except plot in the working directory, and return the metrics."""
    if table is not None:
        table.to_parquet(TABLE_PATH, index=False)
    YAML().dump(params, PATHS.params)
    for stage in (download, clean, encode, split, normalize, train, evaluate):
        stage.main()
    return dict(json.loads(PATHS.metrics.read_text()))
