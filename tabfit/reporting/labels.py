"""Tick labels, and the measuring and wrapping of text. All lengths are in inches."""

import textwrap
from functools import cache

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.font_manager import FontProperties

from tabfit.reporting.style import DPI, FONT_SIZE

CATEGORICAL_AXES_GID = "categorical"  # also the group's ID in SVG files
MAX_CATEGORY_WIDTH = 2.4
MAX_CATEGORY_LINES = 3
CATEGORY_LINE_HEIGHT = 0.15
CATEGORY_SPACING = 0.08
CATEGORY_AXIS_PADDING = 0.3
MIN_LINE_LENGTH = 4  # characters


def set_category_ticks(axes: Axes, categories: list[str]) -> None:
    """Label the y positions 0, 1, ... with `categories`, from top to bottom."""
    axes.set_yticks(range(len(categories)), [_wrap_category(name) for name in categories])
    axes.set_ylim(len(categories) - 0.5, -0.5)
    axes.set_gid(CATEGORICAL_AXES_GID)


def compute_category_axis_height(categories: list[str]) -> float:
    """Return the axes height that `set_category_ticks` needs for `categories`."""
    line_count = max((_wrap_category(name).count("\n") + 1 for name in categories), default=1)
    row_height = CATEGORY_SPACING + CATEGORY_LINE_HEIGHT * line_count
    return row_height * len(categories) + CATEGORY_AXIS_PADDING


def set_date_ticks(axis: Axis) -> None:
    """Label `axis`, whose values are days since 1970, with dates."""
    locator = AutoDateLocator(minticks=2, maxticks=5)
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))


def wrap_text(text: str, max_width: float, font_size: float | str, max_lines: int) -> str:
    """Wrap `text` to `max_width`, and truncate it with an ellipsis after `max_lines`."""
    wrapped = text
    line_length = len(text)
    while line_length > MIN_LINE_LENGTH:
        width_ratio = measure_text_width(wrapped, font_size) / max_width
        if width_ratio <= 1:
            break
        line_length = min(int(line_length / width_ratio) + 2, line_length - 1)
        wrapped = textwrap.fill(text, line_length, max_lines=max_lines, placeholder="…")
    return wrapped


@cache
def measure_text_width(text: str, font_size: float | str) -> float:
    """Return the rendered width of the longest line of `text`."""
    font = FontProperties(size=font_size)
    renderer = RendererAgg(1, 1, DPI)
    pixel_widths = (
        renderer.get_text_width_height_descent(line, font, ismath=False)[0]
        for line in text.split("\n")
    )
    return max(pixel_widths) / DPI


def _wrap_category(name: str) -> str:
    return wrap_text(name, MAX_CATEGORY_WIDTH, FONT_SIZE, MAX_CATEGORY_LINES)
