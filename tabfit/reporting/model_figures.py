"""Figures that compare the models."""

import numpy as np

from tabfit.evaluation.significance import compute_margin_of_error
from tabfit.evaluation.tables import format_number
from tabfit.reporting.figure_grid import FigureGrid
from tabfit.reporting.labels import compute_category_axis_height, set_category_ticks
from tabfit.reporting.report_data import ReportData
from tabfit.reporting.style import BLUE, GRAY, INTERVAL_LINE_STYLE, ORANGE, SCATTER_STYLE

Y_LIMIT_FACTOR = 2.2  # a learning curve's upper y limit, relative to its plateau
HISTOGRAM_BIN_COUNT = 25


def plot_ranking(report: ReportData) -> FigureGrid:
    """Plot each model's test MAE, and its cross-validated MAE with a confidence interval."""
    names = report.metrics.ranked_models
    folds = report.cv.folds
    height = compute_category_axis_height(names) + 0.1 * len(names)
    grid = FigureGrid("Models, best first", axes_size=(5.5, height))
    (axes,) = grid.axes
    positions = np.arange(len(names))
    if folds:
        fold_maes = np.array([report.cv.mae[name] for name in names])
        axes.errorbar(
            fold_maes.mean(axis=1),
            positions,
            xerr=[compute_margin_of_error(maes, folds) for maes in fold_maes],
            fmt="o",
            color=BLUE,
            capsize=3,
            label="cross-validation, 95% interval",
        )
    test_maes = [report.metrics.scores[name].test.mae for name in names]
    axes.plot(test_maes, positions, "x", color=ORANGE, label="test rows")
    set_category_ticks(axes, names)
    axes.set_xlabel(f"MAE ({report.error_unit})")
    grid.add_legend()
    return grid


def plot_learning_curves(report: ReportData) -> FigureGrid | None:
    """Plot the MAE and the MSE by epoch, for each model that trained for several epochs.

    The y axis is scaled to the plateau, the median of a curve's second half, so the first epochs
    can be out of range.
    """
    histories = {
        name: history
        for name, history in report.analysis.learning_curves.items()
        if len(history["epoch"]) > 1
    }
    if not histories:
        return None
    grid = FigureGrid("Error by epoch", 2 * len(histories), max_columns=2, axes_size=(3.7, 1.9))
    axes_iterator = iter(grid.axes)
    for name, history in histories.items():
        summary = report.training.models[name]
        unit = f"log {report.error_unit}" if summary and summary.log_scale else report.error_unit
        for metric, y_label in (("mae", f"MAE ({unit})"), ("mse", f"MSE (({unit})²)")):
            axes = next(axes_iterator)
            plateau = 0.0
            for key, label, color in (
                (metric, "training", BLUE),
                (f"val_{metric}", "validation", ORANGE),
            ):
                if key in history:
                    epochs, values = np.array([history["epoch"], history[key]], float)
                    axes.plot(epochs, values, color=color, linewidth=1, label=label)
                    plateau = max(plateau, float(np.median(values[len(values) // 2 :])))
            if summary:
                axes.axvline(summary.best_epoch, color=GRAY, linestyle=":", label="best epoch")
            y_limits = (0, Y_LIMIT_FACTOR * plateau or None)
            axes.set(title=name, xlabel="epoch", ylabel=y_label, ylim=y_limits)
    grid.add_legend()
    return grid


def plot_predictions(report: ReportData) -> FigureGrid:
    """Plot each model's test predictions against the true values, with their intervals."""
    y_true = report.y_true
    title = "Predicted against true, on test rows"
    grid = FigureGrid(title, len(report.model_names), _choose_column_count(len(report.model_names)))
    predictions_by_model = report.analysis.predictions
    for (name, predictions), axes in zip(predictions_by_model.items(), grid.axes, strict=True):
        y_pred = report.get_predictions(name)
        limits = [min(y_true.min(), y_pred.min()), max(y_true.max(), y_pred.max())]
        if predictions.lower:
            bounds = (predictions.lower, predictions.upper)
            axes.hlines(y_pred, *bounds, **INTERVAL_LINE_STYLE, label=report.interval_label)
        axes.plot(limits, limits, color=GRAY, linewidth=1, label="exact")
        axes.plot(y_true, y_pred, **SCATTER_STYLE, label="test row")
        axes.set(
            title=f"{name}: MAE {format_number(report.metrics.scores[name].test.mae)}",
            xlabel=f"true {report.target_label}",
            ylabel=f"predicted {report.target_label}",
        )
    grid.add_legend()
    return grid


def plot_error_histograms(report: ReportData) -> FigureGrid:
    """Plot a histogram of each model's test errors, with common bins."""
    errors_by_model = {
        name: report.get_predictions(name) - report.y_true for name in report.model_names
    }
    max_error = max(np.abs(errors).max() for errors in errors_by_model.values()) or 1.0
    column_count = _choose_column_count(len(report.model_names))
    grid = FigureGrid(
        "Errors on test rows", len(report.model_names), column_count, axes_size=(2.9, 1.7)
    )
    for (name, errors), axes in zip(errors_by_model.items(), grid.axes, strict=True):
        counts, edges = np.histogram(errors, HISTOGRAM_BIN_COUNT, (-max_error, max_error))
        axes.stairs(counts, edges, fill=True, color=BLUE, label="test rows")
        axes.axvline(0, color=GRAY, linewidth=1, label="no error")
        axes.set(title=name, xlabel=report.error_label, ylabel="rows")
    grid.add_legend()
    return grid


def _choose_column_count(model_count: int) -> int:
    """Return 3, except that four models fill a 2 by 2 grid."""
    return 2 if model_count == 4 else 3
