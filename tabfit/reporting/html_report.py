"""The HTML report: one page with embedded images, in which all user text is escaped.

report.html.j2 receives only built-in types, with every number already formatted.
"""

import base64
from typing import Any

import jinja2

from tabfit.core.environment import get_library_versions
from tabfit.evaluation.metrics import BASELINES, DatasetSummary
from tabfit.evaluation.significance import ScoreComparison, compare_scores
from tabfit.evaluation.tables import TableRows, format_cells, format_number
from tabfit.models.intervals import format_no_interval_warning
from tabfit.prepare.cleaning import CleaningSummary
from tabfit.reporting.report_data import ReportData

MAX_TOP_FEATURES = 3
MIN_IMPORTANCE_Z_SCORE = 2  # for a feature to be named in the summary


def render_report(
    report: ReportData,
    images: dict[str, bytes],
    cleaning: CleaningSummary,
    statistics: TableRows,
    params_text: str,
) -> str:
    """Render the page. `images` maps figure names to PNG data; `params_text` is params.yaml."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tabfit.reporting", "."),  # also works in a zip file
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    comparisons = _compare_with_best(report)
    tables = {
        "scores": _build_score_table(report),
        "comparisons": _build_comparison_table(comparisons),
        "quintiles": _build_quintile_table(report),
        "worst_rows": report.analysis.worst_rows,
        "linear_weights": [["model", "term", "weight"], *report.analysis.linear_weights],
        "training": _build_training_table(report),
        "columns": _build_column_table(report, cleaning),
        "statistics": statistics,
        "libraries": [["library", "version"], *get_library_versions().items()],
    }
    return environment.get_template("report.html.j2").render(
        target=report.target,
        best_model=report.best_model_name,
        warnings=_collect_warnings(report),
        summary=_build_summary(report, comparisons),
        fold_count=len(report.cv.folds),
        has_log_scale_weights=_has_log_scale_weights(report),
        row_counts=_format_row_counts(report.metrics.data),
        tables={name: format_cells(rows) for name, rows in tables.items()},
        images={name: base64.b64encode(png).decode() for name, png in images.items()},
        params_text=params_text,
    )


def _compare_with_best(report: ReportData) -> dict[str, ScoreComparison]:
    """Test every other model against the best one; {} without cross-validation."""
    cv = report.cv
    if not cv.folds:
        return {}
    best_name, *other_names = report.metrics.ranked_models
    return {name: compare_scores(cv.mae[best_name], cv.mae[name], cv.folds) for name in other_names}


def _collect_warnings(report: ReportData) -> list[str]:
    messages = report.metrics.collect_warnings()
    if not report.analysis.predictions[report.best_model_name].lower:
        messages.append(
            f"There is {format_no_interval_warning(report.metrics.data.coverage_level)}."
        )
    return messages


def _build_summary(report: ReportData, comparisons: dict[str, ScoreComparison]) -> dict[str, Any]:
    """Return the values of the list at the top of the page. An absent value is empty."""
    metrics = report.metrics
    test = metrics.scores[report.best_model_name].test
    return {
        "validation_method": report.training.method if report.training.folds else "",
        "tied_models": [name for name, result in comparisons.items() if result.verdict != "worse"],
        "mae": f"{format_number(test.mae)} {report.get_unit(report.target)}".rstrip(),
        "baseline_mae": format_number(metrics.scores["mean_baseline"].test.mae),
        "coverage_level": metrics.coverage_percent,
        "coverage": _format_percent(test.coverage),
        "interval_width": format_number(test.interval_width),
        "top_features": [
            result.column
            for result in report.analysis.importances[:MAX_TOP_FEATURES]
            if result.mean > MIN_IMPORTANCE_Z_SCORE * result.standard_error
        ],
        "blends": {
            name: [
                f"{base_name} ({weight:.0%})" for base_name, weight in scores.blend_weights.items()
            ]
            for name, scores in metrics.scores.items()
            if scores.blend_weights
        },
    }


def _has_log_scale_weights(report: ReportData) -> bool:
    """Return whether the first linear model was fitted to the logarithm of the target."""
    if not report.analysis.linear_weights:
        return False
    model_name, _, _ = report.analysis.linear_weights[0]
    summary = report.training.models[model_name]
    return summary is not None and summary.log_scale


def _format_row_counts(counts: DatasetSummary) -> dict[str, str]:
    return {
        "read": f"{counts.read_row_count:,}",
        "dropped": f"{counts.dropped_row_count:,}",
        "train": f"{counts.train_row_count:,}",
        "validation": f"{counts.validation_row_count:,}",
        "test": f"{counts.test_row_count:,}",
        "filtered": f"{counts.filtered_row_count:,}" if counts.filtered_row_count else "",
    }


def _build_score_table(report: ReportData) -> TableRows:
    metrics = report.metrics
    baseline_names = [name for name in BASELINES if name in metrics.scores]
    return metrics.to_table([*metrics.ranked_models, *baseline_names])


def _build_comparison_table(comparisons: dict[str, ScoreComparison]) -> TableRows:
    rows = [
        [name, result.verdict, format_number(result.change, signed=True), result.interval_text]
        for name, result in comparisons.items()
    ]
    return [["model", "verdict", "change in MAE", "95% interval"], *rows]


def _build_quintile_table(report: ReportData) -> TableRows:
    rows = [
        [
            f"{format_number(quintile.min_prediction)} to {format_number(quintile.max_prediction)}",
            f"{quintile.row_count:,}",
            format_number(quintile.mae),
            _format_percent(quintile.coverage),
            format_number(quintile.interval_width),
        ]
        for quintile in report.analysis.quintile_scores
    ]
    return [["predictions", "rows", "MAE", "coverage", "interval width"], *rows]


def _build_training_table(report: ReportData) -> TableRows:
    rows = [
        [name, str(summary.best_epoch), str(summary.epoch_count), summary.stop_reason]
        for name, summary in report.training.models.items()
        if summary
    ]
    return [["model", "best epoch", "epochs", "stop reason"], *rows]


def _build_column_table(report: ReportData, cleaning: CleaningSummary) -> TableRows:
    rows = [
        [column.name, column.role, str(cleaning.missing_counts.get(column.name, ""))]
        for column in report.analysis.columns
    ]
    return [["column", "role", "missing values"], *rows]


def _format_percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:.0%}"
