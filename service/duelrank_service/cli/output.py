"""Answers go to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from duelrank.errors import printable

if TYPE_CHECKING:
    import polars as pl
    from rich.console import RenderableType


def show(renderable: "RenderableType") -> None:
    from rich.console import Console

    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    Console(width=None if sys.stdout.isatty() else 400).print(renderable)


def show_lines(lines: Iterable[str], style: str = "") -> None:
    from rich.text import Text

    for line in lines:
        show(Text(printable(line), style))


def show_columns(columns: Mapping[str, list[str]]) -> None:
    """Without the empty ones."""
    from duelrank.display.terminal import drawn

    show(drawn({name: map(printable, cells) for name, cells in columns.items() if any(cells)}))


def write_json(document: object) -> None:
    import json

    # The standard encoder escapes all that is not ASCII, so no control character gets through.
    sys.stdout.write(json.dumps(document) + "\n")


def write_csv(frame: "pl.DataFrame") -> None:
    from duelrank.display.spreadsheet import csv

    sys.stdout.buffer.write(csv(frame).encode())
    sys.stdout.buffer.flush()


def say(*messages: str) -> None:
    for message in messages:
        print(printable(message), file=sys.stderr)
