"""A field's values for many rows, in whichever form its decoder makes most cheaply."""

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass
from itertools import count, islice
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from duelrank.errors import quote

# As in `arrays.compiled`, which would load numba into every process that takes a small post.
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Coded:
    """Texts as positions among distinct ones, which several columns may share."""

    codes: Ints
    values: list[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]


@dataclass(frozen=True)
class Objects:
    """Objects that all have the same keys, of which there are some, as a list for each key."""

    fields: dict[str, list[Any]]

    def __len__(self) -> int:
        return len(next(iter(self.fields.values())))

    def __getitem__(self, row: int) -> dict[str, Any]:
        return {key: values[row] for key, values in self.fields.items()}


@dataclass(frozen=True)
class Lists:
    """Lists, end to end. An empty one is a null."""

    sizes: Ints
    values: "Column"

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, row: int) -> list[Any] | None:
        return cells(take(self.values, spans(self.sizes, np.array([row])))) or None


Column = list[Any] | pl.Series | Coded | Objects | Lists


class Unfit(str):
    """Stands among texts for a value that has none, such as a list. No clean name looks like it."""

    @classmethod
    def of(cls, value: object) -> "Unfit":
        return cls("\0" + quote(value))


def cells(column: Column) -> list[Any]:
    if isinstance(column, Coded):
        return [column.values[code] for code in column.codes.tolist()]
    if isinstance(column, Objects):
        return [column[row] for row in range(len(column))]
    if isinstance(column, Lists):
        values = iter(cells(column.values))
        return [list(islice(values, size)) or None for size in column.sizes.tolist()]
    return column if isinstance(column, list) else column.to_list()


def take(column: Column, rows: Ints) -> Column:
    if isinstance(column, Coded):
        return Coded(column.codes[rows], column.values)
    if isinstance(column, list):
        return list(map(column.__getitem__, rows.tolist()))
    if isinstance(column, Objects):
        return Objects({key: cells(take(values, rows)) for key, values in column.fields.items()})
    if isinstance(column, Lists):
        return Lists(column.sizes[rows], take(column.values, spans(column.sizes, rows)))
    return column.gather(rows)


def spans(sizes: Ints, rows: Ints) -> Ints:
    """The positions of these rows' values, among lists of these sizes."""
    lengths = sizes[rows]
    shifts = sizes.cumsum()[rows] - lengths.cumsum()
    positions: Ints = shifts.repeat(lengths) + np.arange(lengths.sum())
    return positions


def plain(column: Column) -> list[Any] | pl.Series | Coded:
    """The column, as a list if polars cannot work on its values."""
    if isinstance(column, pl.Series) and (column.dtype.is_nested() or column.dtype == pl.Object):
        return column.to_list()
    return cells(column) if isinstance(column, Objects | Lists) else column


def as_text(column: Column, *, flags: bool = True) -> Column:
    """Texts and nulls. Without `flags`, true and false are `Unfit`."""
    column = plain(column)
    if isinstance(column, Coded):
        return column
    if isinstance(column, pl.Series):
        return series_as_text(column)
    types = set(map(type, column))
    if types <= {str, NoneType}:
        return column
    if types == {int} and min(column) >= -(2**63) and max(column) < 2**63:
        return msgspec.json.encode(column)[1:-1].decode().split(",")  # quicker than str on each
    return [value if type(value) is str else text_of(value, flags) for value in column]


def series_as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def text_of(value: object, flags: bool = True) -> str | None:
    """Whole numbers lose the point that a blank cell gave their column."""
    if value is None or type(value) is Unfit:
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return str(value).lower() if flags else Unfit.of(value)
    if isinstance(value, int):
        return str(int(value)) if value.bit_length() < 4_000 else Unfit("\0so large a number")
    if isinstance(value, float | np.floating):
        return None if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, Mapping | list | tuple | Set | bytes | np.ndarray):
        return Unfit.of(value)
    return str(value)


def distinct(column: Column) -> tuple[Ints, list[Any]]:
    """Each cell's position among the distinct values, and those. A list must hold only texts."""
    if isinstance(column, Coded):
        used, inverse = np.unique(column.codes, return_inverse=True)
        return inverse, [column.values[code] for code in used.tolist()]
    if isinstance(column, pl.Series):
        codes, values = distinct_series(column)
        return codes, values.to_list()
    column = cells(column)
    position: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(position.__getitem__, column), np.int32, len(column)), list(position)


def distinct_series(column: pl.Series) -> tuple[Ints, pl.Series]:
    from duelrank.arrays.index import SEED, Index

    codes, firsts = Index().add(column.to_physical().hash(SEED).to_numpy())
    return codes, column.gather(firsts)


def filled(column: Column) -> Mask:
    """Which cells are neither null nor empty."""
    if isinstance(column, pl.Series) and column.dtype == pl.String:
        return (column != "").fill_null(False).to_numpy()
    if isinstance(column, Lists):
        return column.sizes > 0
    if isinstance(column, pl.Series) and column.dtype.is_integer():
        return column.is_not_null().to_numpy()
    if isinstance(column, pl.Series) and column.dtype == pl.List:
        return (column.list.len() > 0).fill_null(False).to_numpy()
    return np.array(
        [bool(c if type(c) in (str, list) else text_of(c)) for c in cells(column)], np.bool_
    )


def either(first: Mask, one: Column | None, other: Column | None) -> Column | None:
    """The cells of `one` where `first` is set, and of `other` elsewhere. None is all null."""
    if first.all() or not first.any():
        return one if first.all() else other
    ones, others = ([None] * len(first) if each is None else cells(each) for each in (one, other))
    return [x if chosen else y for chosen, x, y in zip(first.tolist(), ones, others, strict=True)]


def pick(table: NDArray[Any], positions: Ints) -> NDArray[Any]:
    """table[positions], without numpy's 64-bit copy of many positions."""
    if len(positions) <= 50_000 or positions.dtype != np.int32 or positions.min() < 0:
        return table.take(positions)
    return pl.Series(table).gather(pl.Series(positions.view(np.uint32))).to_numpy()
