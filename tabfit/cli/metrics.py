"""`tabfit metrics`: print reports/metrics.json as a table with a row for each model."""

import sys
from argparse import Namespace
from typing import Any

from tabfit.core.paths import PATHS
from tabfit.evaluation.tables import (
    format_latex_table,
    format_markdown_table,
    format_number,
    format_text_table,
)
from tabfit.revisions.staleness import StalenessCheck

STANDARD_ERROR_SUFFIX = " se"  # of a column name


def run(arguments: Namespace) -> None:
    """Print the metrics. With --format, add standard errors and send warnings to stderr."""
    staleness_check = StalenessCheck(PATHS.root, PATHS.metrics)
    from tabfit.evaluation.metrics import Metrics  # imported while the DVC query runs

    metrics = Metrics.read(PATHS.metrics)
    staleness_check.enforce(arguments.allow_stale)
    for warning in metrics.collect_warnings():
        print(f"Warning: {warning}", file=sys.stderr if arguments.format else sys.stdout)

    if arguments.format == "csv":
        _print_csv(metrics.to_table(include_standard_errors=True))
    elif arguments.format:
        render_table = format_markdown_table if arguments.format == "md" else format_latex_table
        print(render_table(_merge_standard_errors(metrics.to_table(include_standard_errors=True))))
    else:
        print(format_text_table(metrics.to_table()))
        for name, scores in metrics.scores.items():
            if scores.blend_weights:
                weights = [
                    f"{member} {weight:.0%}" for member, weight in scores.blend_weights.items()
                ]
                print(f"{name} weights: {', '.join(weights)}")


def _print_csv(table: list[list[Any]]) -> None:
    import pandas as pd

    from tabfit.core.spreadsheet import serialize_frame_to_csv

    header, *rows = table
    print(serialize_frame_to_csv(pd.DataFrame(rows, columns=header)).decode(), end="")


def _merge_standard_errors(table: list[list[Any]]) -> list[list[str]]:
    """Format `table`, merging each standard error into the preceding column as `score ± error`."""
    model_column, *metric_columns = zip(*table, strict=True)
    columns = [list(model_column)]
    for title, *values in metric_columns:
        formatted_values = list(map(format_number, values))
        if title.endswith(STANDARD_ERROR_SUFFIX):
            score_column = columns[-1]
            for row_index, error in enumerate(formatted_values, start=1):
                if error:
                    score_column[row_index] += f" ± {error}"
        else:
            columns.append([title, *formatted_values])
    return [list(row) for row in zip(*columns, strict=True)]
