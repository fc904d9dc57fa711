"""What every format becomes: a header, and the wanted columns in batches of rows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from duelrank.events.columns import Column

TITLE_ROWS = 50  # how far down a header may be

#: Whether a row of cells is a header with a known layout.
IsHeader = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Rows:
    columns: Mapping[str, Column]  # under the names by which they were wanted
    size: int
    place: Callable[[int], str]  # where a row is in its source, such as "line 7"
    faults: Mapping[int, str] = field(default_factory=dict)  # rows that could not be decoded
    errors: Mapping[str, Sequence[int]] = field(default_factory=dict)  # of formulas, by column
    is_empty: Callable[[int], bool] | None = None  # whether a record has no value at all


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    read: Callable[[Mapping[str, int]], Iterator[Rows]]  # given a name for each column's number
    #: In delimited text, a separator inside a cell may have shifted a row's other cells.
    #: Records each stand alone. Dicts are records that come from a program, not from a file.
    kind: Literal["columns", "delimited", "records", "dicts"] = "columns"
    objects: Collection[str] = ()  # the columns that hold objects, into which paths may lead


def held(table: Table) -> Table:
    """The same, read whole, so that it may be read again."""
    batches = list(table.read({str(k): k for k in range(len(table.header))}))

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        for rows in batches:
            yield replace(rows, columns={name: rows.columns[str(k)] for name, k in wanted.items()})

    return replace(table, read=read)


def counting(unit: str, first: int) -> Callable[[int], str]:
    return lambda row: f"{unit} {first + row}"


def listed(unit: str, numbers: Sequence[int]) -> Callable[[int], str]:
    return lambda row: f"{unit} {numbers[row]}"


def filled(row: Sequence[str]) -> int:
    """Without a known layout, the likeliest header is the first row with the most cells.

    The corner of a matrix is blank, and counts all the same.
    """
    cells = [bool(cell.strip()) for cell in row]
    return sum(cells) + (len(cells) > 2 and not cells[0] and all(cells[1:3]))
