"""`duelrank compare`, `balance` and `backtest`: questions about files of results."""

from typing import Annotated, Any, Literal

import typer

from duelrank.errors import OptionError
from duelrank.options import ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank_service.cli.flags import flags
from duelrank_service.cli.output import say, show_columns, show_lines, write_json
from duelrank_service.cli.rank import Files, board_of, narrated

Format = Literal["text", "json"]


@flags("reading", ReadOptions, "Reading")
@flags("view", ViewOptions, "View")
def compare(
    files: Files,
    a: Annotated[str, typer.Argument(metavar="A", help="An item, or a team such as ana+bo.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    view: dict[str, Any],
    reading: dict[str, Any],
    given: Annotated[
        list[str] | None,
        typer.Option(metavar="FEATURE=VALUE", help="A feature of their next game; 0 unless given."),
    ] = None,
    format: Format = "text",
) -> None:
    """Say which of two items or teams is better, how surely, and how their next game will go."""
    from duelrank.display.cells import comparison

    try:
        features = {
            name: float(value) for name, value in (each.rsplit("=", 1) for each in given or ())
        }
    except ValueError:
        raise OptionError("--given takes FEATURE=NUMBER, such as advantage=1") from None
    with narrated():
        ranking = board_of(files, {**view, **reading}).refit()
        names = {*ranking.source.standings.names, *ranking.options.aliases}
        found = ranking.compare(_side(a, names), _side(b, names), features)
        if format == "json":
            write_json(found)
        else:
            show_lines(comparison(a, b, found))
        say(*ranking.summary["notes"])


def _side(text: str, names: set[str]) -> str | list[str]:
    """A name with a plus in it, such as C++, stays whole. In its team, spaces mark the joins."""
    if text.strip() in names or "+" not in text:
        return text
    return text.split(" + " if " + " in text else "+")


@flags("reading", ReadOptions, "Reading")
@flags("view", ViewOptions, "View")
def balance(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Results, as for rank.")],
    players: Annotated[list[str], typer.Argument(metavar="PLAYER...", help="The lobby.")],
    view: dict[str, Any],
    reading: dict[str, Any],
    teams: Annotated[int, typer.Option(metavar="N", help="How many teams to make.")] = 2,
    format: Format = "text",
) -> None:
    """Split players into the fairest teams."""
    from duelrank.display import answers

    with narrated():
        board = board_of([file], {**view, **reading})
        found = board.refit().balance(players, teams)
        if format == "json":
            write_json(found)
        else:
            show_lines(answers.balance(found))
        say(*board.refit().summary["notes"])


@flags("reading", ReadOptions, "Reading")
@flags("view", ViewOptions, "View")
def backtest(
    files: Files,
    view: dict[str, Any],
    reading: dict[str, Any],
    period: Annotated[
        str | None,
        typer.Option(help="How often to refit, such as 1w; suits the data unless given."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the first judged period starts.")
    ] = None,
    format: Format = "text",
) -> None:
    """Forecast each period from the ones before it, and score that beside Elo."""
    from duelrank import board
    from duelrank.display import answers

    with narrated():
        found = board.backtest(files, period=period, start=start, **view, **reading)
    if format == "json":
        write_json(found)
        return
    *tables, lines = answers.backtest(found)
    for columns in tables:
        show_columns(columns)
        show_lines([""])
    show_lines(lines, "dim")
