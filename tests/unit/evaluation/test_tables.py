"""Markdown and LaTeX tables."""

from tabfit.evaluation.tables import format_latex_table, format_markdown_table


def test_markdown_syntax_in_a_cell_is_escaped():
    assert format_markdown_table([["h"], ["a|b\n<i>*c*"]]).splitlines()[2] == r"| a\|b \<i\>\*c\* |"


def test_latex_syntax_in_a_cell_is_escaped():
    assert r"a\_b \& \textbackslash{}x 9\% \\" in format_latex_table([["h"], [r"a_b & \x 9%"]])
