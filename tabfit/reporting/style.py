"""Colors, plot styles and Matplotlib settings, which are applied on import."""

import warnings
from typing import Any

import matplotlib as mpl

# From the Okabe-Ito palette.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GRAY = "#777777"

DPI = 100
FONT_SIZE = 9  # points

SCATTER_STYLE: dict[str, Any] = {
    "linestyle": "",
    "marker": ".",
    "color": BLUE,
    "alpha": 0.7,
    "markeredgewidth": 0,
}
BACKGROUND_SCATTER_STYLE: dict[str, Any] = SCATTER_STYLE | {"color": GRAY, "markersize": 4}
INTERVAL_BAND_STYLE: dict[str, Any] = {"color": ORANGE, "alpha": 0.15, "linewidth": 0}
INTERVAL_LINE_STYLE: dict[str, Any] = {"color": BLUE, "alpha": 0.12}

mpl.rcdefaults()  # a user's matplotlibrc must not change the output bytes
mpl.rcParams.update(
    {
        "text.parse_math": False,  # a $ in a column name is literal
        "font.size": FONT_SIZE,
        "axes.titlesize": 10,
        "axes.titley": 1.0,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.limits": (-3, 6),
        "legend.framealpha": 0.85,
        "legend.edgecolor": "none",
        "legend.fontsize": 8,
        "figure.dpi": DPI,
        "svg.hashsalt": "tabfit",
        "pdf.fonttype": 42,  # journals reject Type 3 fonts
    }
)
warnings.filterwarnings("ignore", "Glyph .* missing from font")
