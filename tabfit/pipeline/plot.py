"""The plot stage."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tabfit.core import stage
from tabfit.core.files import write_bytes, write_text
from tabfit.core.params import load, read_section
from tabfit.core.paths import PATHS
from tabfit.evaluation.analysis import Analysis
from tabfit.evaluation.metrics import CrossValidationScores, Metrics
from tabfit.models.training_record import TrainingRecord
from tabfit.prepare.cleaning import CleaningSummary
from tabfit.reporting.figures import render_figures
from tabfit.reporting.html_report import render_report
from tabfit.reporting.report_data import ReportData, ReportParams


def write_report(max_plot_points: int) -> None:
    """Write the figures, the HTML report, and `dvc plots` data of up to `max_plot_points` rows."""
    stage.watch(PATHS.params)
    report_data = ReportData(
        Metrics.read(PATHS.metrics),
        CrossValidationScores.read(PATHS.cv_scores),
        TrainingRecord.read(PATHS.training_record),
        Analysis.read(PATHS.analysis),
        pair_plot_columns=[str(name) for name in read_section("data").get("pairs") or []],
    )

    figures = render_figures(report_data, list(load("report", ReportParams).formats))
    for name, files in figures.items():
        for extension, content in files.items():
            write_bytes(PATHS.figures / f"{name}.{extension}", content)

    for name in report_data.model_names:
        curve = _get_error_curve(report_data, name)
        _write_plot_data(PATHS.plot_data / f"curves/{name}.csv", curve, max_plot_points)
        points = {
            "true": report_data.y_true.tolist(),
            "predicted": report_data.get_predictions(name).tolist(),
        }
        _write_plot_data(PATHS.plot_data / f"predictions/{name}.csv", points, max_plot_points)

    report = render_report(
        report_data,
        images={name: files["png"] for name, files in figures.items()},
        cleaning=CleaningSummary.read(PATHS.cleaning_summary),
        statistics=_read_training_statistics(),
        params_text=PATHS.params.read_text(encoding="utf-8"),
    )
    write_text(PATHS.report, report)
    print(f"Figures are in {PATHS.figures}, and the report is {PATHS.report}")


def _get_error_curve(report_data: ReportData, model_name: str) -> dict[str, Any]:
    """Return the validation MAE by epoch, else the training MAE, else the model's one score."""
    history = report_data.analysis.learning_curves.get(model_name)
    if history:
        return {"epoch": history["epoch"], "mae": history.get("val_mae", history["mae"])}
    scores = report_data.metrics.scores[model_name]
    return {"epoch": [1], "mae": [(scores.cv or scores.validation or scores.test).mae]}


def _write_plot_data(path: Path, columns: Mapping[str, Sequence[float]], max_points: int) -> None:
    """Write evenly spaced rows of `columns` as CSV, including the last row."""
    row_count = max(map(len, columns.values()))
    step = math.ceil(row_count / max_points)
    lines = [
        ",".join(f"{values[index]:.7g}" for values in columns.values())
        for index in reversed(range(row_count - 1, -1, -step))
    ]
    write_text(path, "\n".join([",".join(columns), *lines, ""]))


def _read_training_statistics() -> list[list[Any]]:
    with PATHS.training_statistics.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return [header, *([name, count, *map(float, values)] for name, count, *values in rows)]
