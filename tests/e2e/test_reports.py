"""The figures and the HTML report that the plot stage writes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from tabfit.reporting.figure_grid import FigureGrid
from tests.support.tables import make_table


class RenderedLabel(NamedTuple):
    text: str  # with line breaks replaced by spaces
    is_clipped: bool


@pytest.fixture
def rendered_labels(monkeypatch):
    """A list that receives the titles, legends, axis labels and categories of each figure."""
    labels = []
    render_files = FigureGrid.render_files

    def render_and_record(grid, formats):
        files = render_files(grid, formats)
        artists = [grid.title]
        for legend in grid.figure.legends:
            artists += legend.findobj(Text)
        for axes in grid.axes:
            category_ticks = axes.get_yticklabels() if axes.get_gid() else []
            artists += [axes.title, axes.xaxis.label, axes.yaxis.label, *category_ticks]
        for artist in filter(Text.get_text, artists):
            corners = artist.get_window_extent().get_points()
            is_clipped = not all(grid.figure.bbox.contains(*corner) for corner in corners)
            labels.append(RenderedLabel(" ".join(artist.get_text().split()), is_clipped))
        return files

    monkeypatch.setattr(FigureGrid, "render_files", render_and_record)
    return labels


def test_long_names_are_not_clipped_or_truncated_and_categories_keep_their_case(
    study, rendered_labels
):
    target = "Total WEIGHTED Monthly Household Expenditure On Energy"
    long_name = "Mean Winter Temperature Of The Nearest Weather Station"
    columns = {"y": target, "a": long_name, "colour": f"Colour {long_name}"}
    table = make_table().rename(columns=columns).replace("red", "Deep RED With White Window Frames")
    study.run(table, data={"target": target}, until="plot")
    assert [label for label in rendered_labels if label.is_clipped or "…" in label.text] == []
    texts = [label.text for label in rendered_labels]
    assert any(text.startswith("Deep RED") for text in texts)
    assert {text.split(" (")[0] for text in texts if " - " in text} == {"predicted - true"}


@pytest.mark.parametrize(
    ("column", "template"), [("patient", "Zed{}"), ("who", "Zed-0{}"), ("Owner", "Zed {:c}")]
)
def test_figures_show_the_real_categories_even_if_they_identify_subjects(
    study, rendered_labels, column, template
):
    table = make_table(400)
    table[column] = [template.format(65 + index % 8) for index in range(400)]
    study.run(table.assign(y=table.y + np.arange(400) % 8), until="plot")
    texts = {label.text for label in rendered_labels}
    categories = set(table[column])
    assert categories <= texts  # the partial dependence figure
    # The figure of errors by category appends the row count, as in "Zed65 (9 rows)".
    assert categories <= {text.split(" (")[0] for text in texts if text.endswith(" rows)")}
    assert not any(text.startswith("level ") for text in texts)


def test_png_pdf_and_svg_figures_are_byte_reproducible(study):
    def render_figures():
        study.run(start="plot", until="plot", report={"formats": ["pdf", "svg"]})
        return {path.name: path.read_bytes() for path in Path("reports/figures").iterdir()}

    study.run(make_table(60))
    figures = render_figures()
    assert {"ranking.png", "ranking.pdf", "ranking.svg"} <= set(figures)
    assert render_figures() == figures


def test_the_warning_comes_first_when_a_naive_forecast_beats_the_best_model(study, capsys):
    days = pd.date_range("2020-01-01", periods=300)
    y = np.minimum(np.arange(300), 200) + np.random.default_rng(0).normal(0, 1, 300)
    table = pd.DataFrame({"day": days, "y": y})
    study.run(table, split={"method": "time", "column": "day"}, until="plot")
    capsys.readouterr()
    study.run_command("metrics")
    stdout = capsys.readouterr().out
    assert stdout.startswith("Warning: The best model, linear, loses to repeating the last known")
    assert "cover only" in stdout
    assert "same_season_baseline" in stdout
    html = Path("reports/report.html").read_text()
    assert html.index("loses to") < html.index("has the lowest")
    assert Path("reports/figures/time.png").exists()
