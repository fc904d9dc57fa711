"""What every format becomes: a header, and the wanted columns in batches of rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from duelrank.errors import quote
from duelrank.events.values import context_text

TITLE_ROWS = 50  # how far down a header may be

#: Whether a row of cells is a header with a known layout.
IsHeader = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame  # a column for each wanted field
    place: Callable[[int], str]  # where a row is in its source, such as "line 7"
    faults: Mapping[int, str] = field(default_factory=dict)  # unreadable rows, and why


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    read: Callable[[Mapping[str, int]], Iterator[Rows]]  # given each field's column number
    delimited: bool = False  # A separator inside a cell may have shifted a row's other cells.


def counting(unit: str, first: int) -> Callable[[int], str]:
    return lambda row: f"{unit} {first + row}"


def listed(unit: str, numbers: Sequence[int]) -> Callable[[int], str]:
    return lambda row: f"{unit} {numbers[row]}"


def filled(row: Sequence[str]) -> int:
    """Without a known layout, the likeliest header is the first row with the most cells."""
    return sum(1 for cell in row if cell.strip())


def nan_is_blank(field: str) -> bool:
    """pandas writes a blank as NaN, but a weight of NaN must not pass for 1."""
    return field != "weight"


def text_column(field: str, values: Sequence[Any], faults: dict[int, str]) -> pl.Series:
    """Python values of any types as text. Those that are no single value go into `faults`."""
    if set(map(type, values)) <= {str, type(None)}:
        try:
            return pl.Series(values, dtype=pl.String)
        except UnicodeError:
            pass
    if field == "context":  # It may be anything.
        return pl.Series(list(map(context_text, values)), dtype=pl.String)
    cells: list[str | None] = []
    for row, value in enumerate(values):
        cell = None if value is None else str(value)
        if isinstance(value, bool | np.bool_):
            cell = str(value).lower()
        elif isinstance(value, float | np.floating):
            blank = value != value and nan_is_blank(field)
            cell = None if blank else str(int(value)) if value.is_integer() else cell
        elif isinstance(value, Mapping | list | tuple | set | bytes | np.ndarray):
            cell, faults[row] = None, f"{quote(value)} is not text or a number"
        elif cell and cell.encode(errors="replace").decode() != cell:
            cell, faults[row] = None, f"{quote(value)} is not valid text; set --encoding"
        cells.append(cell)
    return pl.Series(cells, dtype=pl.String)
