"""Tables for a terminal. Users' text is never read as markup or as control codes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from duelrank.display.cells import amount, grid, remarks
from duelrank.errors import printable

_NAMES = ("item", "voter", "favourite", "a", "b", "method")


def table(document: Mapping[str, Any]) -> RenderableType:
    """A ranking document's items, with its summary underneath."""
    below = [Text(line, "dim") for line in remarks(document)]
    return Group(drawn(grid(document)), *below) if document["items"] else Group(*below)


def voters(rows: Sequence[Mapping[str, Any]]) -> RenderableType:
    """The rows of the report on voters."""

    def cell(column: str, value: Any) -> str:
        if isinstance(value, float):
            return amount(value) if column == "votes" else f"{value:z.2f}"
        return "yes" if value is True else printable(value or "")

    columns = {name: [cell(name, row[name]) for row in rows] for name in rows[0]}
    return drawn({name: cells for name, cells in columns.items() if any(cells)})


def drawn(columns: Mapping[str, Iterable[str]]) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in columns:
        if heading in _NAMES:  # In a narrow terminal a name folds, and no figure is cut.
            drawn.add_column(heading, overflow="fold")
        else:
            drawn.add_column(heading, justify="right", no_wrap=True, overflow="fold")
    for row in zip(*columns.values(), strict=True):
        drawn.add_row(*map(Text, row))
    return drawn
