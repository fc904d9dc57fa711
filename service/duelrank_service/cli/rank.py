"""`duelrank rank` and `compare`: files in, an answer out."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from duelrank.errors import InputError, OptionError, printable
from duelrank.options import ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank_service.cli.flags import flags

if TYPE_CHECKING:
    import polars as pl
    from rich.console import RenderableType

    from duelrank.board import Board
    from duelrank.views.ranking import Ranking

Format = Literal["table", "csv", "json"]
Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, JSON, Parquet, Excel or PGN, gzipped or not; - is standard input.",
    ),
]


@flags("reading", ReadOptions, "Reading")
@flags("view", ViewOptions, "View")
def rank(
    files: Files,
    view: dict[str, Any],
    reading: dict[str, Any],
    format: Annotated[
        Format, typer.Option(help="The table shows the top K; csv and json hold every item.")
    ] = "table",
    plot: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Also draw the top K, as .svg or .png.")
    ] = None,
    voters: Annotated[
        bool, typer.Option("--voters", help="Report on the voters instead, most suspicious first.")
    ] = False,
    fragility: Annotated[
        bool, typer.Option("--fragility", help="Also find how few events would change the top K.")
    ] = False,
) -> None:
    """Rank the items in files of results."""
    from duelrank.display import plot as plots

    if plot:
        plots.check(plot)
    with narrated():
        board = _board(files, {**view, **reading}, voters)
        ranking = board.refit()
        if voters:
            _show_voters(board.voters(), ranking.options.top, format)
        else:
            _show(ranking, format, board.fragility() if fragility else None)
        if plot:
            ranking.plot(plot)


@flags("reading", ReadOptions, "Reading")
@flags("view", ViewOptions, "View")
def compare(
    files: Files,
    a: Annotated[str, typer.Argument(metavar="A", help="An item.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    view: dict[str, Any],
    reading: dict[str, Any],
    given: Annotated[
        list[str] | None,
        typer.Option(metavar="FEATURE=VALUE", help="A feature of their next game; 0 unless given."),
    ] = None,
    format: Literal["text", "json"] = "text",
) -> None:
    """Say which of two items is better, how surely, and how their next game will go."""
    from duelrank.display.cells import comparison

    try:
        features = {
            name: float(value) for name, value in (each.rsplit("=", 1) for each in given or ())
        }
    except ValueError:
        raise OptionError("--given takes FEATURE=NUMBER, such as advantage=1") from None
    with narrated():
        ranking = _board(files, {**view, **reading}).refit()
        found = ranking.compare(a, b, features)
        if format == "json":
            _write_json(found)
        else:
            _print(_text("\n".join(comparison(a, b, found))))
        for note in ranking.summary["notes"]:
            _say(note)


def _board(files: list[str], options: dict[str, Any], voters: bool = False) -> "Board":
    from duelrank.board import batch

    board = batch(files, options, ["voter"] if voters else [])
    summary = board.refit().summary
    if not summary["events"]:
        raise InputError(" ".join(["there are no results to rank.", *summary["notes"]]))
    return board


@contextmanager
def narrated() -> Iterator[None]:
    """Say on stderr what is read and loaded, and that code is compiled when it is."""
    from numba.core import event

    class Narrator(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            _say(record.getMessage())

    class FirstRun(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                _say("compiling the solver for this machine; it is kept if a cache is writable")

        def on_end(self, _: object) -> None:
            pass

    narrator = Narrator()
    logs = [logging.getLogger(name) for name in ("duelrank.readers", "duelrank_consumers.files")]
    for log in logs:
        log.setLevel(logging.INFO)
        log.addHandler(narrator)
    try:
        with event.install_listener("numba:compile", FirstRun()):
            yield
    finally:
        for log in logs:
            log.removeHandler(narrator)


def _show(ranking: "Ranking", format: Format, fragility: dict[str, Any] | None) -> None:
    from duelrank.display import cells

    parts, tag = ranking.parts, ranking.options.split
    fragile = [cells.fragility(fragility, ranking.options.top)] if fragility else []
    if format == "json":
        split = {"parts": {value: part.document() for value, part in parts.items()}} if tag else {}
        _write_json(
            {**ranking.document(), **split, **({"fragility": fragility} if fragility else {})}
        )
    elif format == "csv":
        import polars as pl

        tables = [
            each.table.select(pl.lit(value, pl.String).alias("part"), pl.all())
            for value, each in [(None, ranking), *parts.items()]
        ]
        _write_csv(pl.concat(tables) if tag else ranking.table)
        for note in [*ranking.summary["notes"], *fragile]:
            _say(note)
    else:
        from duelrank.display.terminal import table

        _print(table(ranking.document(ranking.options.top)))
        for line in fragile:
            _print(_text(line))
        for value, part in parts.items():
            _print(_text("\n" + printable(f"{tag} = {value}"), "bold"))
            _print(table(part.document(part.options.top)))


def _show_voters(report: "pl.DataFrame", top: int, format: Format) -> None:
    if report.is_empty():
        raise InputError("no row has a voter; name the column with --column voter=COLUMN")
    if format == "json":
        _write_json(report.to_dicts())
    elif format == "csv":
        _write_csv(report)
    else:
        from duelrank.display import terminal

        _print(terminal.voters(report.head(top).to_dicts()))
        _say(f"{min(top, len(report)):,} of {len(report):,} voters, most suspicious first")


def _text(text: str, style: str = "") -> "RenderableType":
    from rich.text import Text

    return Text(text, style)


def _print(renderable: "RenderableType") -> None:
    from rich.console import Console

    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    Console(width=None if sys.stdout.isatty() else 400).print(renderable)


def _write_json(document: object) -> None:
    import json

    # The standard encoder escapes all that is not ASCII, so no control character gets through.
    sys.stdout.write(json.dumps(document) + "\n")


def _write_csv(frame: "pl.DataFrame") -> None:
    from duelrank.display.spreadsheet import csv

    sys.stdout.buffer.write(csv(frame).encode())
    sys.stdout.buffer.flush()


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
