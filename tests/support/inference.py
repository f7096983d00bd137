"""Infer a table's params as `tabfit new` does, and read the table, without creating a study."""

import contextlib
import io
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabfit.cli import new
from tabfit.cli.parser import build_parser
from tabfit.core.schema import Schema
from tabfit.ingest.new_rows import read_new_rows
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.params import DataParams
from tabfit.ingest.roles import assign_roles
from tabfit.ingest.sources import open_raw_table, prefix_errors
from tabfit.prepare.encoding import encode_rows
from tests.support.tables import DATA_DIRECTORY, make_table

# Small files with synthetic values, each in a format that is easy to parse incorrectly.
CASES_DIRECTORY = DATA_DIRECTORY / "cases"


@dataclass
class InferredStudy:
    """The output and params of `tabfit new`, and the table as parsed with those params."""

    stdout: str
    params: dict
    schema: Schema
    rows: pd.DataFrame

    @property
    def feature_names(self):
        return [column.name for column in self.schema.features]

    @property
    def split_method_and_column(self):
        return self.params["split"]["method"], self.params["split"]["column"]

    def get_column(self, name):
        return next(column for column in self.schema.columns if column.name == name)

    def read_new_rows(self, content, optional_names=()):
        """Parse a DataFrame, or the `content` of a file, as rows for prediction."""
        source = content if isinstance(content, pd.DataFrame) else write_table(content, "new")
        chunks = read_new_rows(
            source, self.schema, self.feature_names, ReadOptions(), optional_names
        )
        return pd.concat(rows for _, rows in chunks)

    def compute_linear_r2(self):
        """Return the in-sample R² of least squares on the numeric and date features."""
        columns = [column for column in self.schema.features if column.role in ("number", "date")]
        x = np.c_[encode_rows(self.rows, columns).to_numpy(float), np.ones(len(self.rows))]
        y = self.rows[self.schema.target]
        return 1 - np.var(y - x @ np.linalg.lstsq(x, y)[0]) / np.var(y)


def write_table(content, file_name="table"):
    """Write text, bytes or a DataFrame (as CSV), and return the path. Return a Path unchanged."""
    if isinstance(content, Path):
        return content
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    path = Path(file_name)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_schema_and_rows(content, **data_params):
    """Parse `content` with the given `data:` params. The rows are indexed by data row number."""
    path = write_table(content)
    params = DataParams(**{"target": "y", **data_params, "path": str(path)})
    with prefix_errors(path):
        table, schema = assign_roles(open_raw_table(path, params, params.target), params)
        rows = pd.concat(rows for _, rows in table.iter_chunks())
    return Schema.model_validate_json(schema.model_dump_json()), rows


def read_rows(content, **data_params):
    """Parse `content` with the given `data:` params. The rows are indexed from 0."""
    _, rows = read_schema_and_rows(content, **data_params)
    return rows.reset_index(drop=True)


def infer_study(content, *flags, target="y"):
    """Run `tabfit new` on `content`, with `create_study` mocked."""
    path = write_table(content)
    arguments = ["new", "study", "--data", str(path), "--target", target, *flags]
    stdout = io.StringIO()
    with (
        mock.patch.object(new, "create_study", return_value=False) as create_study,
        contextlib.redirect_stdout(stdout),
    ):
        new.run(build_parser().parse_args(arguments))
    params = YAML(typ="safe").load(create_study.call_args.args[1].params_text)
    return InferredStudy(stdout.getvalue(), params, *read_schema_and_rows(path, **params["data"]))


def make_table_with_column(name, values):
    """Return a table of 120 rows whose column `name` cycles through `values`."""
    return make_table(120).assign(**{name: np.resize(np.array(values), 120)})
