"""A grid of axes that is sized to its labels and renders reproducibly. Lengths are in inches."""

import io
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from tabfit.reporting.labels import CATEGORICAL_AXES_GID, measure_text_width, wrap_text
from tabfit.reporting.style import FONT_SIZE

PNG_COLOR_COUNT = 128
DATE_METADATA_KEYS = {"pdf": "CreationDate", "svg": "Date"}  # cleared for reproducible bytes

TITLE_FONT_SIZE = 12
TITLE_LINE_SCALE = 1.3  # the title's line height relative to LINE_HEIGHT
TITLE_LEFT = 0.15
TITLE_TOP = 0.12
TITLE_PADDING = 0.2
MAX_LABEL_LINES = 6
LINE_HEIGHT = 0.17
MIN_FIGURE_WIDTH = 5.0
MAX_NARROW_AXES_WIDTH = 2  # narrow axes get fewer ticks
TICK_OVERHANG = 0.3  # how far an x tick label can extend beyond its axes
MIN_COLUMN_GAP = 0.4 * TICK_OVERHANG
RIGHT_MARGIN = 1.3 * TICK_OVERHANG
Y_TICKS_WIDTH = 0.65
X_TICKS_HEIGHT = 0.4
CATEGORY_PADDING = 0.1
TOP_PADDING = 0.12
BOTTOM_PADDING = 0.05
LEGEND_HEIGHT = 0.35


class FigureGrid:
    """A figure with `axes_count` axes of `axes_size` (width, height), `max_columns` per row.

    The layout is computed here because Matplotlib's layout engines measure every tick label, which
    makes the plot stage about 25% slower.
    """

    def __init__(
        self,
        title: str,
        axes_count: int = 1,
        max_columns: int = 1,
        axes_size: tuple[float, float] = (2.9, 2.6),
    ) -> None:
        self.axes_size = axes_size
        self.column_count = min(max_columns, axes_count)
        self.row_count = math.ceil(axes_count / self.column_count)
        self.figure = Figure()
        self.title = self.figure.text(0, 1, title, size=TITLE_FONT_SIZE, verticalalignment="top")
        self.axes = [self.figure.add_axes((0, 0, 1, 1)) for _ in range(axes_count)]
        for axes in self.axes:
            axes.locator_params(nbins=5 if axes_size[0] > MAX_NARROW_AXES_WIDTH else 3)

    def add_legend(self) -> None:
        """Add a legend for the artists of the first axes, below the grid."""
        self.figure.legend(*self.axes[0].get_legend_handles_labels(), loc="lower right", ncols=4)

    def render_files(self, formats: list[str]) -> dict[str, bytes]:
        """Return the file contents by format: always "png", and each of `formats`.

        The PNG uses a palette, which reduces it to a third of the size in Git.
        """
        self._apply_layout()
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        buffers = {file_format: io.BytesIO() for file_format in ["png", *formats]}
        image.quantize(PNG_COLOR_COUNT, Image.Quantize.FASTOCTREE).save(buffers["png"], "png")
        for file_format, date_key in DATE_METADATA_KEYS.items():
            if file_format in buffers:
                self.figure.savefig(
                    buffers[file_format], format=file_format, metadata={date_key: None}
                )
        return {file_format: buffer.getvalue() for file_format, buffer in buffers.items()}

    def _apply_layout(self) -> None:
        """Wrap the labels, size the figure and position the axes."""
        width, height = self.axes_size
        left_margins, top_margins, bottom_margins = self._compute_margins()
        column_ends = np.cumsum(left_margins + width)
        figure_width = max(column_ends[-1] + RIGHT_MARGIN, MIN_FIGURE_WIDTH)
        title_height = _wrap_label(self.title, figure_width - TICK_OVERHANG) * TITLE_LINE_SCALE
        row_ends = np.cumsum(top_margins + height + bottom_margins) + title_height + TITLE_PADDING
        figure_height = row_ends[-1] + LEGEND_HEIGHT * bool(self.figure.legends) + BOTTOM_PADDING
        self.figure.set_size_inches(round(figure_width, 2), round(figure_height, 2))
        self.title.set_position((TITLE_LEFT / figure_width, 1 - TITLE_TOP / figure_height))
        for index, axes in enumerate(self.axes):
            row, column = divmod(index, self.column_count)
            left = (column_ends[column] - width) / figure_width
            bottom = 1 - (row_ends[row] - bottom_margins[row]) / figure_height
            axes.set_position((left, bottom, width / figure_width, height / figure_height))

    def _compute_margins(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Wrap the axes' labels; return each column's left and each row's top and bottom margin."""
        width, height = self.axes_size
        left_margins = np.zeros(self.column_count)
        top_margins = np.zeros(self.row_count)
        bottom_margins = np.zeros(self.row_count)
        for index, axes in enumerate(self.axes):
            row, column = divmod(index, self.column_count)
            has_x_ticks = len(axes.xaxis.get_majorticklocs()) > 0
            left = _wrap_label(axes.yaxis.label, height + TICK_OVERHANG) + _measure_y_ticks(axes)
            left += TICK_OVERHANG if has_x_ticks else MIN_COLUMN_GAP
            top = _wrap_label(axes.title, width) + TOP_PADDING
            bottom = _wrap_label(axes.xaxis.label, width) + X_TICKS_HEIGHT * has_x_ticks
            left_margins[column] = max(left_margins[column], left)
            top_margins[row] = max(top_margins[row], top)
            bottom_margins[row] = max(bottom_margins[row], bottom + BOTTOM_PADDING)
        return left_margins, top_margins, bottom_margins


def _measure_y_ticks(axes: Axes) -> float:
    """Return the width to reserve for the y tick labels. Only category names are measured."""
    if not len(axes.yaxis.get_majorticklocs()):
        return 0
    if axes.get_gid() != CATEGORICAL_AXES_GID:
        return Y_TICKS_WIDTH
    widths = (measure_text_width(label.get_text(), FONT_SIZE) for label in axes.get_yticklabels())
    return max(Y_TICKS_WIDTH, max(widths) + CATEGORY_PADDING)


def _wrap_label(label: Text, max_width: float) -> float:
    """Wrap `label` in place to `max_width`, and return its height."""
    if not label.get_text():
        return 0
    label.set_text(wrap_text(label.get_text(), max_width, label.get_fontsize(), MAX_LABEL_LINES))
    return LINE_HEIGHT * (label.get_text().count("\n") + 1)
