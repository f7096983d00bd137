"""Figures of the best model: its errors, permutation importance and partial dependence."""

import numpy as np

from tabfit.reporting.figure_grid import FigureGrid
from tabfit.reporting.labels import compute_category_axis_height, set_category_ticks, set_date_ticks
from tabfit.reporting.report_data import ReportData
from tabfit.reporting.style import BLUE, GRAY, INTERVAL_LINE_STYLE, SCATTER_STYLE

Z_SCORE_95 = 1.96  # half-width of a 95% normal interval, in standard errors
AXIS_MARGIN_FRACTION = 0.05


def plot_residuals(report: ReportData) -> FigureGrid:
    """Plot the test errors against the predictions, with the prediction intervals."""
    predictions = report.analysis.predictions[report.best_model_name]
    y_pred = report.get_predictions(report.best_model_name)
    grid = FigureGrid(f"Errors of {report.best_model_name} on test rows", axes_size=(6.6, 2.6))
    (axes,) = grid.axes
    if predictions.lower:
        error_bounds = (y_pred - predictions.upper, y_pred - predictions.lower)
        axes.vlines(y_pred, *error_bounds, **INTERVAL_LINE_STYLE, label=report.interval_label)
    axes.axhline(0, color=GRAY, linewidth=1)
    axes.plot(y_pred, y_pred - report.y_true, **SCATTER_STYLE, label="test row")
    axes.set(xlabel=f"predicted {report.target_label}", ylabel=report.error_label)
    grid.add_legend()
    return grid


def plot_category_errors(report: ReportData) -> FigureGrid | None:
    """Plot the test MAE of each category, with one axes per categorical column."""
    scores_by_column = report.analysis.category_scores
    if not scores_by_column:
        return None
    tick_labels = {
        column: [f"{score.category} ({score.row_count:,} rows)" for score in scores]
        for column, scores in scores_by_column.items()
    }
    height = max(map(compute_category_axis_height, tick_labels.values()))
    title = f"Test error of {report.best_model_name} by category"
    grid = FigureGrid(title, len(scores_by_column), max_columns=2, axes_size=(2.4, height))
    for (column, scores), axes in zip(scores_by_column.items(), grid.axes, strict=True):
        axes.barh(range(len(scores)), [score.mae for score in scores], color=BLUE)
        set_category_ticks(axes, tick_labels[column])
        axes.set(title=column, xlabel=f"MAE ({report.error_unit})")
    return grid


def plot_importance(report: ReportData) -> FigureGrid:
    """Plot each column's permutation importance with its 95% confidence interval."""
    importances = report.analysis.importances
    names = [result.column for result in importances]
    means = [result.mean for result in importances]
    margins = [Z_SCORE_95 * result.standard_error for result in importances]
    title = f"Permutation importance for {report.best_model_name}"
    grid = FigureGrid(title, axes_size=(5.5, compute_category_axis_height(names)))
    (axes,) = grid.axes
    axes.barh(range(len(names)), means, xerr=margins, color=BLUE, ecolor=GRAY)
    set_category_ticks(axes, names)
    axes.set_xlabel(f"increase in test MAE when permuted ({report.error_unit}), with 95% interval")
    return grid


def plot_partial_dependence(report: ReportData) -> FigureGrid | None:
    """Plot the partial dependence curves on a common scale, so that their sizes are comparable."""
    curves = report.analysis.partial_dependence
    if not curves:
        return None
    height = max(1.7, *(compute_category_axis_height(curve.categories) for curve in curves))
    title = f"Mean prediction of {report.best_model_name} as one column varies"
    grid = FigureGrid(title, len(curves), max_columns=3, axes_size=(2.4, height))
    all_predictions = np.concatenate([curve.predictions for curve in curves])
    margin = AXIS_MARGIN_FRACTION * np.ptp(all_predictions) or 1.0
    limits = (all_predictions.min() - margin, all_predictions.max() + margin)
    for curve, axes in zip(curves, grid.axes, strict=True):
        if curve.categories:
            axes.plot(curve.predictions, range(len(curve.categories)), "o", color=BLUE)
            set_category_ticks(axes, curve.categories)
            axes.set(title=curve.column, xlabel=report.target_label, xlim=limits)
        else:
            axes.plot(curve.grid_values, curve.predictions, ".-", color=BLUE)
            x_label = report.format_axis_label(curve.column)
            axes.set(xlabel=x_label, ylabel=report.target_label, ylim=limits)
            if report.is_date(curve.column):
                set_date_ticks(axes.xaxis)
    return grid
