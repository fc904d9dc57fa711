"""Contexts, and the objects that hold an event's tags and features."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from duelrank import limits
from duelrank.errors import quote
from duelrank.events.columns import Coded, Column, Ints, Mask, Objects, cells, distinct_series
from duelrank.events.names import Numbered, are_clean, labels, number
from duelrank.events.numbers import Numbers
from duelrank.events.sieve import Sieve
from duelrank.events.tallies import FEATURE, TAG
from duelrank.events.values import hash_context

FEATURE_BOUNDS = -limits.MAX_FEATURE, limits.MAX_FEATURE


def contexts(column: Column) -> pl.Series:
    """`values.hash_context` of each."""
    codes = None
    if isinstance(column, pl.Series) and column.dtype != pl.Object:
        codes, column = distinct_series(column)
        column = column.cast(pl.String) if column.dtype.is_integer() else column
    given = cells(column)
    if are_clean(given, longest=np.inf):
        hashes = pl.Series(
            "context", list(map(xxh3_64_intdigest, map(str.encode, given))), pl.UInt64
        )
    else:
        hashes = pl.Series("context", list(map(hash_context, given)), pl.UInt64)
    return hashes if codes is None else hashes.gather(codes)


@dataclass(frozen=True)
class Entries:
    """The entries of a column of objects, one after another.

    They are checked in this form, whose size follows the input however many names it has.
    """

    names: list[str]  # as columns of tallies
    name: Ints
    row: Ints
    value: pl.Series
    size: int

    def uses(self, keep: Mask | None) -> dict[str, int]:
        """How many of the kept rows have a value for each name, in order of first appearance."""
        name = self.name if keep is None else self.name[keep[self.row]]
        counts = np.bincount(name, minlength=len(self.names)).tolist()
        return {each: count for each, count in zip(self.names, counts, strict=True) if count}

    def column(self, name: str) -> pl.Series:
        if len(self.names) == 1 and len(self.row) == self.size and (np.diff(self.row) == 1).all():
            return self.value
        mine = np.flatnonzero(self.name == self.names.index(name))
        source = np.full(self.size, len(self.value), np.uint32)
        source[self.row[mine]] = mine
        return self.value.extend_constant(None, 1).gather(source)


def entries(column: Column, field: str, numbers: Numbers, sieve: Sieve) -> Entries:
    """Read the field `tags` or `features`."""
    prefix = TAG if field == "tags" else FEATURE
    row, names, values = _flattened(column, prefix, sieve)
    own = Sieve(len(row))
    columns = [prefix + each for each in names.names]
    title = columns[0] if columns else ""  # Mostly there is one name, and these are its column.
    if prefix == TAG:
        value = labels(values, "", own, title=title)
    else:
        value = pl.Series(title, numbers.read(values, own, "", FEATURE_BOUNDS), nan_to_null=True)
    [name], kind = names.columns, prefix[:-1]
    if own or names.causes or names.blank >= 0:
        named = Sieve(len(row))
        for rows, cause, _ in own.settle()[1]:
            named.refuse(rows, lambda k, why=cause: f"{kind} {quote(names.name(name[k]))}{why(k)}")  # type: ignore[misc]
        causes = names.causes | {names.blank: " is empty"}
        named.refuse_codes(name, causes, f"a {kind}'s name")
        sieve.adopt(named, rows=row)
    if not value.has_nulls():
        return Entries(columns, name, row, value, sieve.size)
    present = value.is_not_null().to_numpy()
    return Entries(columns, name[present], row[present], value.drop_nulls(), sieve.size)


def _flattened(column: Column, prefix: str, sieve: Sieve) -> tuple[Ints, Numbered, list[Any]]:
    """Each entry's row, name and value."""
    if isinstance(column, Objects) and len(fields := column.fields) <= limits.EVENT_DIMENSIONS:
        row, name = np.divmod(np.arange(len(column) * len(fields), dtype=np.int32), len(fields))
        values: list[Any] = [None] * len(row)
        for k, each in enumerate(fields.values()):
            values[k :: len(fields)] = each
        return row, number([Coded(name, list(fields))]), values
    objects = cells(column)
    if set(map(type, objects)) != {dict}:
        given, objects = objects, [dict(o) if isinstance(o, Mapping) else {} for o in objects]
        if prefix == FEATURE:  # A list of tags is common and harmless; features change the fit.
            odd = np.array([not (o is None or isinstance(o, Mapping)) for o in given], np.bool_)
            sieve.refuse(odd, lambda row: f"features must be an object, not {quote(given[row])}")
    sizes = np.fromiter(map(len, objects), np.int64, len(objects))
    if (crowded := sizes > limits.EVENT_DIMENSIONS).any():
        most = limits.EVENT_DIMENSIONS
        sieve.refuse(
            crowded, lambda _: f"an event may have at most {most} tags and {most} features"
        )
        objects, sizes = [o if len(o) <= most else {} for o in objects], sizes * ~crowded
    row = np.arange(len(objects)).repeat(sizes)
    keys = list(chain.from_iterable(objects))
    if keys and type(keys[0]) is str and keys.count(keys[0]) == len(keys):
        names = number([Coded(np.zeros(len(keys), np.int32), keys[:1])])
    else:
        names = number([keys])
    return row, names, list(chain.from_iterable(map(dict.values, objects)))
