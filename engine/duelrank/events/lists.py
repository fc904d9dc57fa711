"""Columns whose cells are lists, laid end to end so that no later step looks at one list."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import polars as pl

from duelrank.events.columns import (
    Coded,
    Column,
    Ints,
    Lists,
    Mask,
    Objects,
    cells,
    filled,
    take,
)
from duelrank.events.joining import nested

_LISTS = {list, tuple, np.ndarray}


def has_lists(column: Column) -> bool:
    if isinstance(column, pl.Series) and column.dtype != pl.Object:
        return column.dtype in (pl.List, pl.Array)
    if isinstance(column, Lists | Coded | Objects):
        return isinstance(column, Lists)
    return not _LISTS.isdisjoint(map(type, column))


def as_lists(column: Column) -> tuple[Lists, Mask]:
    """Each cell as a list, and which cells were lists. A null may be a list of one, or of none."""
    if isinstance(column, Lists):
        return column, column.sizes > 0
    if isinstance(column, pl.Series) and column.dtype in (pl.List, pl.Array):
        series = column.arr.to_list() if column.dtype == pl.Array else column
        sizes = series.list.len().fill_null(0).to_numpy().astype(np.int64)
        values = series.explode(empty_as_null=False, keep_nulls=False)
        return Lists(sizes, values), series.is_not_null().to_numpy()
    if not has_lists(column):
        return Lists(np.ones(len(column), np.int64), column), np.zeros(len(column), np.bool_)
    given, listed = cells(column), np.ones(len(column), np.bool_)
    if not set(map(type, given)) <= {list, tuple}:
        given = [cell.tolist() if type(cell) is np.ndarray else cell for cell in given]
        listed = np.fromiter(map(_LISTS.__contains__, map(type, given)), np.bool_, len(given))
        given = [c if type(c) in _LISTS else () if c is None else (c,) for c in given]
    sizes = np.fromiter(map(len, given), np.int64, len(given))
    return Lists(sizes, list(chain.from_iterable(given))), listed


def only(lists: Lists, rows: Mask) -> Lists:
    """The same, with the lists of all other rows emptied."""
    if not lists.sizes[~rows].any():
        return lists
    return Lists(lists.sizes * rows, take(lists.values, np.flatnonzero(rows.repeat(lists.sizes))))


def end_to_end(columns: Sequence[Column]) -> Column:
    series = [each for each in columns if isinstance(each, pl.Series)]
    if len(columns) == 1:
        return columns[0]
    if len(series) == len(columns) and len({each.dtype for each in series}) == 1:
        return pl.concat(series)
    return list(chain.from_iterable(map(cells, columns)))


def side_by_side(columns: Sequence[Column], size: int) -> Lists:
    """Each row's cells in these columns, without those that are blank."""
    values = end_to_end(columns)
    present = filled(values).reshape(len(columns), size).T
    row, column = np.nonzero(present)
    return Lists(present.sum(axis=1), take(values, column * size + row))


def sums(values: np.ndarray, sizes: Ints) -> np.ndarray:
    """The sum of each list, which wraps around for hashes."""
    totals = np.concatenate([np.zeros(1, values.dtype), values.cumsum()])
    ends = sizes.cumsum()
    return np.asarray(totals[ends] - totals[ends - sizes])


def as_series(values: pl.Series, *sizes: Ints) -> pl.Series:
    """The values in lists of these sizes, those in lists of the next sizes, and so on."""
    lists = values
    for each in sizes:
        lists = nested(lists, np.append(0, each.cumsum()))
    return lists.alias(values.name)
