"""The `duelrank` command. Commands import their work when they run, so `--help` is quick."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from duelrank.errors import Error
from duelrank_service.cli import backup, demo, load, preview, questions, rank, serve, top

app = typer.Typer(
    help="Rank items from pairwise comparisons, in one batch or as they arrive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(rank.rank)
for question in (questions.compare, questions.balance, questions.backtest):
    app.command()(question)
app.command()(load.load)
for command in (serve.serve, serve.api, serve.schedule, serve.consume, serve.follow):
    app.command()(command)
app.command()(top.top)
app.command()(top.dead_letters)
app.command()(preview.preview)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(demo.demo)
app.command()(demo.simulate)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"duelrank {version('duelrank')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # The numerics' imports make a million objects that live for ever. Searching them for cycles,
    # while they load and again at exit, would take a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Matrices here are small, and BLAS's idle threads spin on cores that other roles need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except Error as error:
        sys.exit(f"error: {error}")
