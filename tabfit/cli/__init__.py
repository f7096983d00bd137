"""The command line. A command's module is imported only when it runs, so that --help is instant."""

import importlib

from tabfit.cli.parser import build_parser
from tabfit.core.process import configure_process, run_and_exit
from tabfit.core.source_protection import protect_source_tables


def main() -> None:
    arguments = build_parser().parse_args()
    configure_process()

    def run_command() -> int | None:
        protect_source_tables()
        return importlib.import_module(f"tabfit.cli.{arguments.command}").run(arguments)

    run_and_exit(run_command)
