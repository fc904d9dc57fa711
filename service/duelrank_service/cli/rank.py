"""`duelrank rank`: files in, an answer out."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from duelrank.errors import InputError, OptionError
from duelrank.options import Dimension, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank_service.cli.flags import flags
from duelrank_service.cli.output import say, show, show_columns, show_lines, write_csv, write_json

if TYPE_CHECKING:
    import polars as pl

    from duelrank.board import Board
    from duelrank.readers.fixtures import Fixtures
    from duelrank.views.rankings.ranking import Ranking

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
        Path | None,
        typer.Option(metavar="PATH", help="Also draw the top K or the history, as .svg or .png."),
    ] = None,
    voters: Annotated[
        bool, typer.Option("--voters", help="Report on the voters instead, most suspicious first.")
    ] = False,
    fragility: Annotated[
        bool, typer.Option("--fragility", help="Also find how few events would change the top K.")
    ] = False,
    history: Annotated[
        list[str] | None,
        typer.Option(metavar="ITEM", help="Show its ratings through time instead."),
    ] = None,
    forecast: Annotated[
        bool, typer.Option("--forecast", help="Give the odds for the unplayed rows instead.")
    ] = False,
) -> None:
    """Rank the items in files of results."""
    from duelrank.display import plot as plots
    from duelrank.readers.fixtures import Fixtures

    if (history or forecast) and bool(history) + forecast + voters + fragility > 1:
        raise OptionError("--history and --forecast each replace the table; ask for one report")
    if plot:
        plots.check(plot)
    with narrated():
        fixtures = Fixtures() if forecast else None
        also: list[Dimension] = ["voter"] if voters else ["time"] if history else []
        grain = {"time_grain": "1s"} if history else {}
        board = board_of(files, {**view, **reading, **grain}, also, fixtures)
        ranking = board.refit()
        if history:
            _show_history(curves := board.history(history), format)
        elif forecast:
            _show_forecast(board.forecast(fixtures), format)
        elif voters:
            _show_voters(board.voters(), ranking.options.top, format)
        else:
            _show(ranking, format, board.fragility() if fragility else None)
        if history or forecast:
            say(*ranking.summary["notes"])
        if plot and history:
            plots.save_history(curves.to_dicts(), plot)
        elif plot:
            ranking.plot(plot)


def board_of(
    files: list[str],
    options: dict[str, Any],
    also: Iterable[Dimension] = (),
    fixtures: "Fixtures | None" = None,
) -> "Board":
    from duelrank.board import batch

    board = batch(files, options, also, fixtures)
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
            say(record.getMessage())

    class FirstRun(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                say("compiling the solver for this machine; it is kept if a cache is writable")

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
        write_json(
            {**ranking.document(), **split, **({"fragility": fragility} if fragility else {})}
        )
    elif format == "csv":
        import polars as pl

        tables = [
            each.table.select(pl.lit(value, pl.String).alias("part"), pl.all())
            for value, each in [(None, ranking), *parts.items()]
        ]
        write_csv(pl.concat(tables) if tag else ranking.table)
        for note in [*ranking.summary["notes"], *fragile]:
            say(note)
    else:
        from duelrank.display.terminal import table

        show(table(ranking.document(ranking.options.top)))
        show_lines(fragile)
        for value, part in parts.items():
            show_lines(["", f"{tag} = {value}"], "bold")
            show(table(part.document(part.options.top)))


def _show_history(curves: "pl.DataFrame", format: Format) -> None:
    from duelrank.display import answers

    if format == "table":
        show_columns(columns := answers.history(_dated(curves).to_dicts()))
        if (shown := len(columns["item"])) < len(curves):
            say(f"{shown:,} of {len(curves):,} points; csv and json hold them all")
    elif format == "csv":
        write_csv(_dated(curves))
    else:
        write_json(_dated(curves).to_dicts())


def _show_forecast(odds: "pl.DataFrame", format: Format) -> None:
    from duelrank.display import answers

    if odds.is_empty():
        raise InputError("there is nothing to forecast; add rows with two sides and no result")
    if format == "table":
        columns, lines = answers.forecast(_dated(odds).to_dicts())
        show_columns(columns)
        show_lines(lines, "dim")
    elif format == "csv":
        lists = (column for column in odds if column.dtype.is_nested())
        write_csv(_dated(odds).with_columns(each.list.join(answers.JOINER) for each in lists))
    else:
        write_json(_dated(odds).to_dicts())
    if odds["p_win"].has_nulls():
        say("Sides that differ in size get no odds, since no result shows what that is worth.")


def _dated(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    from duelrank.display.answers import moments

    return frame.with_columns(time=pl.Series(moments(frame["time"].to_list()), dtype=pl.String))


def _show_voters(report: "pl.DataFrame", top: int, format: Format) -> None:
    if report.is_empty():
        raise InputError("no row has a voter; name the column with --column voter=COLUMN")
    if format == "json":
        write_json(report.to_dicts())
    elif format == "csv":
        write_csv(report)
    else:
        from duelrank.display import terminal

        show(terminal.voters(report.head(top).to_dicts()))
        say(f"{min(top, len(report)):,} of {len(report):,} voters, most suspicious first")
