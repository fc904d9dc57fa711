"""The `duelrank` command. Commands import their work when they run, so `--help` is quick."""

import sys

import typer

from duelrank.errors import Error

app = typer.Typer(
    help="Rank items from pairwise comparisons, in one batch or as they arrive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except Error as error:
        sys.exit(f"error: {error}")
