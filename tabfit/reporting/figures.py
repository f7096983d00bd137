"""Parallel rendering of every figure that applies to a study."""

import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable
from functools import partial

from tabfit.core.numerics import get_core_count
from tabfit.reporting import data_figures, error_figures, model_figures
from tabfit.reporting.figure_grid import FigureGrid
from tabfit.reporting.report_data import ReportData

MAX_PROCESS_COUNT = 4

# By file name without extension. The slowest come first, which balances the process pool.
PLOT_FUNCTIONS: dict[str, Callable[[ReportData], FigureGrid | None]] = {
    "pairs": data_figures.plot_pairs,
    "curves": model_figures.plot_learning_curves,
    "effects": error_figures.plot_partial_dependence,
    "predictions": model_figures.plot_predictions,
    "errors": model_figures.plot_error_histograms,
    "fit": data_figures.plot_single_feature_fit,
    "levels": error_figures.plot_category_errors,
    "time": data_figures.plot_time_series,
    "importance": error_figures.plot_importance,
    "ranking": model_figures.plot_ranking,
    "residuals": error_figures.plot_residuals,
}


def render_figures(report: ReportData, formats: list[str]) -> dict[str, dict[str, bytes]]:
    """Return the file contents of the applicable figures, by figure name and then by format."""
    render_figure = partial(_render_figure, report, formats)
    # A forked process need not import Matplotlib again, but forking is unsafe on other platforms
    # and once TensorFlow is imported.
    if sys.platform != "linux" or "tensorflow" in sys.modules:
        results = list(map(render_figure, PLOT_FUNCTIONS))
    else:
        # The only other thread is an idle one of Arrow.
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        ignore_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
        process_count = min(get_core_count(), MAX_PROCESS_COUNT)
        with multiprocessing.get_context("fork").Pool(process_count, ignore_interrupts) as pool:
            results = pool.map(render_figure, PLOT_FUNCTIONS, chunksize=1)
    return {name: files for name, files in zip(PLOT_FUNCTIONS, results, strict=True) if files}


def _render_figure(report: ReportData, formats: list[str], name: str) -> dict[str, bytes]:
    """Return the figure's file contents by format, or {} if it does not apply to the study."""
    grid = PLOT_FUNCTIONS[name](report)
    return grid.render_files(formats) if grid else {}
