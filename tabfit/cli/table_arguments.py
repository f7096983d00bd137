"""Command-line arguments that describe a table, for the commands that read one."""

import argparse
from pathlib import Path

EXAMPLE_STUDIES = ("auto-mpg", "auto-mpg-uci", "line", "line-mlps", "plane", "admissions")
# Each flag's key in the `data` section of params.yaml, and its help text.
COLUMN_LIST_FLAGS = {
    "--ignore": ("ignore", "exclude a column from the features"),
    "--numeric": ("numeric", "read a column as numbers"),
    "--categorical": ("categorical", "read a column as categories"),
    "--text": ("text", "read a column as text"),
    "--dates": ("dates", "read a column as dates"),
    "--trust": ("trusted", "exempt a column from the target leakage check"),
    "--lenient": ("lenient", "treat a column's unparsable values as missing"),
    "--case-sensitive": ("case_sensitive", "distinguish a column's categories by letter case"),
}


def add_new_command_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tabfit new`."""
    parser.add_argument("directory", metavar="DIR", type=Path)
    parser.add_argument("--data", metavar="FILE_OR_URL", help="the table")
    parser.add_argument("--target", metavar="COL", action="append", help="the column to predict")
    parser.add_argument(
        "--study", choices=EXAMPLE_STUDIES, help="an example study (default: auto-mpg)"
    )
    parser.add_argument("--id", metavar="COL", help="the column of unique row ids")
    parser.add_argument("--weight", metavar="COL", help="the column of sample weights")
    for flag, (key, help_text) in COLUMN_LIST_FLAGS.items():
        parser.add_argument(
            flag, dest=key, metavar="COL", action="append", default=[], help=help_text
        )

    group = parser.add_argument_group("split (inferred by default)")
    group.add_argument("--group", metavar="COL", help="hold out whole groups, such as subjects")
    group.add_argument(
        "--time",
        metavar="COL",
        action="append",
        default=[],
        help="hold out the latest rows; repeat it for year, month, day and hour columns",
    )
    group.add_argument(
        "--series",
        metavar="COL",
        action="append",
        default=[],
        help="a column that identifies a series in a panel",
    )
    group.add_argument("--split", choices=("hash", "sample", "ordered", "group", "time"))
    add_file_format_arguments(parser)


def add_file_format_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that override format detection. Each `dest` is a key of the `data` section."""
    group = parser.add_argument_group("file format (inferred by default)")
    group.add_argument(
        "--missing", metavar="TEXT", action="append", default=[], help="a missing-value token"
    )
    group.add_argument("--decimal", choices=("point", "comma"))
    group.add_argument("--date-order", choices=("day-first", "month-first", "year-first"))
    group.add_argument("--encoding", metavar="NAME", help="of text that is not Unicode")
    group.add_argument("--separator", metavar="CHAR", help="the field delimiter; also tab or space")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row contains the column names",
    )
    group.add_argument("--header-rows", type=int, choices=(1, 2), help="the number of header rows")
