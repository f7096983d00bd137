"""Formatting of small tables as aligned text, Markdown or LaTeX, with all markup escaped."""

import re
from collections.abc import Sequence
from typing import Any

TableRows = Sequence[Sequence[Any]]  # cells are strings, numbers or None

MIN_INTEGER_NOTATION = 1e4
MAX_INTEGER_NOTATION = 1e15
MARKDOWN_SPECIAL_PATTERN = r"[\\`*_<>\[\]|&~$@#!:]|(?<=www)\."
LATEX_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        **{character: f"\\{character}" for character in "&%$#_{}"},
    }
)


def format_number(value: float | None, signed: bool = False) -> str:
    """Format `value` with four significant digits, or as an integer if it is large. None is ""."""
    if value is None:
        return ""
    format_spec = ",.0f" if MIN_INTEGER_NOTATION <= abs(value) < MAX_INTEGER_NOTATION else "#.4g"
    return format(value, f"+{format_spec}" if signed else format_spec).rstrip(".")


def format_cells(rows: TableRows) -> list[list[str]]:
    """Apply `format_number` to every cell that is not a string."""
    return [
        [cell if isinstance(cell, str) else format_number(cell) for cell in row] for row in rows
    ]


def format_text_table(rows: TableRows) -> str:
    """Format `rows` as left-aligned columns."""
    return _render_table(format_cells(rows), tablefmt="plain")


def format_markdown_table(rows: TableRows) -> str:
    """Format `rows` as a GitHub Markdown table. The first row is the header."""
    header, *body = ([escape_markdown(cell) for cell in row] for row in format_cells(rows))
    return _render_table(body, headers=header, tablefmt="github", stralign=None)


def escape_markdown(text: str) -> str:
    """Collapse whitespace, and escape all Markdown markup, links and mentions."""
    return re.sub(MARKDOWN_SPECIAL_PATTERN, r"\\\g<0>", " ".join(text.split()))


def format_latex_table(rows: TableRows) -> str:
    """Format `rows` as a LaTeX tabular that needs no package. The first row is the header."""
    # tabulate's own escaping does not cover the plus-minus sign.
    header, *body = ([cell.translate(LATEX_ESCAPES) for cell in row] for row in format_cells(rows))
    alignments = ["left"] + ["right"] * (len(header) - 1)
    return _render_table(body, headers=header, tablefmt="latex_raw", colalign=alignments)


def _render_table(cells: list[list[str]], **options: Any) -> str:
    """Call `tabulate` with `options`, without parsing any cell as a number or stripping it."""
    from tabulate import tabulate  # lazy, because most importers only need `format_number`

    return tabulate(cells, disable_numparse=True, preserve_whitespace=True, **options)
