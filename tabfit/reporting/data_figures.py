"""Figures of the data: the pair plot, the single-feature fit and the time series."""

import numpy as np

from tabfit.core.schema import normalize_name
from tabfit.reporting.figure_grid import FigureGrid
from tabfit.reporting.labels import set_date_ticks
from tabfit.reporting.report_data import ReportData
from tabfit.reporting.style import (
    BACKGROUND_SCATTER_STYLE,
    BLUE,
    GRAY,
    INTERVAL_BAND_STYLE,
    ORANGE,
    SCATTER_STYLE,
)

DEFAULT_PAIR_COLUMN_COUNT = 4
DENSITY_GRID_SIZE = 120


def plot_pairs(report: ReportData) -> FigureGrid:
    """Plot a scatter matrix of the training rows, with densities on the diagonal."""
    sample = {
        name: np.array(values, float) for name, values in report.analysis.training_sample.items()
    }
    names = _select_pair_columns(report, sample)
    column_count = len(names)
    if column_count > 1:
        title = "Pair plot of the training rows, with densities"
    else:
        title = "Density in the training rows"
    grid = FigureGrid(title, column_count**2, max_columns=column_count, axes_size=(1.65, 1.5))
    for index, axes in enumerate(grid.axes):
        row, column = divmod(index, column_count)
        x = sample[names[column]]
        if row == column:
            points, density = _estimate_density(x[~np.isnan(x)])
            # Scale the density to the column's range, so that one y axis is valid for the row.
            heights = points[0] + density / density.max() * (points[-1] - points[0])
            axes.fill_between(points, points[0], heights, color=BLUE, alpha=0.45)
        else:
            axes.plot(x, sample[names[row]], **SCATTER_STYLE, markersize=4)
        for axis, name, is_outer in (
            (axes.xaxis, names[column], row == column_count - 1),
            (axes.yaxis, names[row], column == 0),
        ):
            axis.set_label_text(report.format_axis_label(name) if is_outer else "")
            if not is_outer:
                axis.set_ticks([])
            elif report.is_date(name):
                set_date_ticks(axis)
    return grid


def plot_single_feature_fit(report: ReportData) -> FigureGrid | None:
    """Plot the rows and each model's predictions over the feature, if there is only one."""
    data = report.analysis.single_feature_fit
    if not data:
        return None
    grid = FigureGrid(f"Predictions over {data.feature}", len(data.predictions), max_columns=3)
    for (name, predictions), axes in zip(data.predictions.items(), grid.axes, strict=True):
        for sample, label, color in (
            (report.analysis.training_sample, "training rows", GRAY),
            (data.test_sample, "test rows", BLUE),
        ):
            x = np.array(sample[data.feature], float)
            y = np.array(sample[report.target], float)
            axes.plot(x, y, ".", color=color, label=label)
        axes.plot(data.grid, predictions.y_pred, color=ORANGE, label="prediction")
        if predictions.lower:
            bounds = (predictions.lower, predictions.upper)
            axes.fill_between(
                data.grid, *bounds, **INTERVAL_BAND_STYLE, label=report.interval_label
            )
        axes.set(
            title=name, xlabel=report.format_axis_label(data.feature), ylabel=report.target_label
        )
    grid.add_legend()
    return grid


def plot_time_series(report: ReportData) -> FigureGrid | None:
    """Plot the target and the best model's forecast over time, for a time-based split."""
    data = report.analysis.time_series
    if not data:
        return None
    forecast = report.analysis.predictions[report.best_model_name]
    order = np.argsort(data.test_times)
    times = np.array(data.test_times)[order]
    grid = FigureGrid(f"The forecast of {report.best_model_name} over time", axes_size=(7.6, 2.8))
    (axes,) = grid.axes
    axes.plot(
        data.training_times,
        data.training_targets,
        **BACKGROUND_SCATTER_STYLE,
        label="training rows",
    )
    axes.plot(data.test_times, report.y_true, **SCATTER_STYLE, label="test rows")
    y_pred = np.array(forecast.y_pred)[order]
    axes.plot(times, y_pred, color=ORANGE, linewidth=1, label="prediction")
    if forecast.lower:
        lower, upper = (np.array(bound)[order] for bound in (forecast.lower, forecast.upper))
        axes.fill_between(times, lower, upper, **INTERVAL_BAND_STYLE, label=report.interval_label)
    axes.set(xlabel=report.format_axis_label(data.column), ylabel=report.target_label)
    if data.is_datetime:
        set_date_ticks(axes.xaxis)
    grid.add_legend()
    return grid


def _select_pair_columns(report: ReportData, sample: dict[str, np.ndarray]) -> list[str]:
    """Return the columns of `data.pairs`, or else the target and its most correlated columns."""
    names = [
        name
        for requested in report.pair_plot_columns
        for name in sample
        if normalize_name(name) == normalize_name(requested)
    ]
    if names:
        return names
    y = sample[report.target]
    ranked_names = sorted(
        sample,
        key=lambda name: (name != report.target, -_compute_absolute_correlation(sample[name], y)),
    )
    return ranked_names[:DEFAULT_PAIR_COLUMN_COUNT]


def _compute_absolute_correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Return |Pearson's r| over the rows where `x` is not missing, or 0 if it is undefined."""
    is_present = ~np.isnan(x)
    x = x[is_present]
    y = y[is_present]
    return abs(float(np.corrcoef(x, y)[0, 1])) if len(x) and np.ptp(x) and np.ptp(y) else 0.0


def _estimate_density(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return grid points and an unnormalized Gaussian KDE at them, with Scott's bandwidth.

    Importing `scipy.stats` for its `gaussian_kde` would add 0.9 s to a stage of 2 s.
    """
    if not len(values) or not np.ptp(values):
        center = values[0] if len(values) else 0.0
        values = np.array([-0.5, 0.5]) + center
    points = np.linspace(values.min(), values.max(), DENSITY_GRID_SIZE)
    bandwidth = values.std() * len(values) ** -0.2
    return points, np.exp(-0.5 * ((points[:, None] - values) / bandwidth) ** 2).sum(axis=1)
