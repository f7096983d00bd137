"""The arguments of every command."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from tabfit import __version__
from tabfit.cli.table_arguments import add_file_format_arguments, add_new_command_arguments
from tabfit.project.resources import RESOURCES_ROOT


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="tabfit",
        description="Regression studies that you review like code.",
        epilog=f"The manual is in {RESOURCES_ROOT / 'docs'}".replace("%", "%%"),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tabfit {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments in (
        (
            "new",
            "create a Git and DVC study of your table, or an example study",
            add_new_command_arguments,
        ),
        ("predict", "add predictions and intervals to new rows", _add_predict_arguments),
        ("compare", "test whether a change in error is significant", _add_compare_arguments),
        ("verify", "rebuild a revision and compare every artifact", _add_verify_arguments),
        ("tune", "search a model's hyperparameters by cross-validation", _add_tune_arguments),
        ("export", "save a model as .onnx, .keras, .h5 or a SavedModel", _add_export_arguments),
        ("metrics", "show the models' scores as a table", _add_metrics_arguments),
        ("load", "import a new version of the study's table", _add_load_arguments),
        ("upgrade", "pin this version of tabfit in a study", None),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        command_parser = subparsers.add_parser(name, help=summary, description=description)
        if add_arguments:
            add_arguments(command_parser)
    return parser


def _add_predict_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a table, or - for standard input")
    parser.add_argument("--model", metavar="NAME", help="default: the best by cross-validation")
    parser.add_argument(
        "-o",
        "--out",
        metavar="OUT",
        type=Path,
        help="a CSV or Parquet file (default: standard output)",
    )
    parser.add_argument("--explain", action="store_true", help="add each column's contribution")
    _add_allow_stale_flag(parser)
    add_file_format_arguments(parser)


def _add_compare_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="REV", help="a Git revision or DVC experiment")
    parser.add_argument("new", metavar="REV", nargs="?", help="default: the workspace")
    output_format = parser.add_mutually_exclusive_group()
    output_format.add_argument("--json", action="store_true", help="exact values, keyed by model")
    output_format.add_argument("--md", action="store_true", help="Markdown for a pull request")
    parser.add_argument(
        "--fail-on-worse",
        action="store_true",
        help="exit with 3 if any model is worse, and with 4 if one is not comparable",
    )
    parser.add_argument(
        "--experiments", action="store_true", help="rank the DVC experiments on REV"
    )


def _add_verify_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("revision", metavar="REV", nargs="?", default="HEAD")
    parser.add_argument(
        "--within-noise",
        action="store_true",
        help="accept models that differ no more than they would with another seed",
    )


def _add_tune_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--trials", type=int, help="including earlier trials (default: 30)")
    parser.add_argument("--seed", type=int, help="of the search (default: 0)")
    parser.add_argument("--write", action="store_true", help="write the best trial to params.yaml")


def _add_export_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a name, or best")
    parser.add_argument("out", metavar="OUT", type=Path)
    _add_allow_stale_flag(parser)


def _add_metrics_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("md", "csv", "latex"), help="for a paper, with standard errors"
    )
    _add_allow_stale_flag(parser)


def _add_load_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)


def _add_allow_stale_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--allow-stale", action="store_true", help="use results although the study has changed"
    )
