"""Number the names in columns, and apply the rules for names to the doubtful ones only."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import accumulate, compress, pairwise
from operator import add
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.errors import InputError
from duelrank.events.columns import (
    Coded,
    Column,
    Ints,
    Lists,
    Mask,
    Unfit,
    as_text,
    cells,
    distinct,
    distinct_series,
    pick,
    plain,
    series_as_text,
)
from duelrank.events.sieve import Sieve
from duelrank.events.values import parse_name

FEW = 2_000  # Up to this many names, Python is quicker than the calls to polars.

_TEXT = {str, NoneType}

NOBODY = np.zeros(0, np.int32)

Texts = list[str] | pl.Series


@dataclass(frozen=True)
class Numbered:
    """Columns as positions among distinct names."""

    names: Texts
    columns: Sequence[Ints]
    blank: int  # the position that stands for every blank cell; -1 if there is none
    causes: dict[int, str]  # why a name is not allowed, without the field's name
    members: Ints = field(default_factory=lambda: NOBODY)  # of line-ups; see `Lineups`

    def name(self, position: Any) -> str:
        return "" if position == self.blank else str(self.names[int(position)])

    @cached_property
    def series(self) -> pl.Series:
        return pl.Series("item", self.names, pl.String)

    @cached_property
    def text(self) -> str:
        """All the names in a row. One search of it mostly spares a look at each."""
        names = self.names
        return ",".join(names) if isinstance(names, list) else str(names.str.join(",").item())

    @cached_property
    def lowered(self) -> str:
        return self.text.lower()

    def renamed(self, names: Texts) -> "Numbered":
        """Give each name a new spelling, which several may share."""
        moved, merged = distinct(names) if isinstance(names, list) else distinct_series(names)
        blank = _position(merged, "")
        causes = {int(moved[old]): cause for old, cause in self.causes.items()}
        moved = np.append(moved, np.int32(blank))
        columns = [pick(moved, column) for column in self.columns]
        return Numbered(merged, columns, blank, causes, pick(moved, self.members))

    def of_sides(self, a: Ints, b: Ints, members: Ints = NOBODY) -> "Numbered":
        """Only the names that these two columns and the members use."""
        used = np.zeros(len(self.names) + 1, np.bool_)
        size = int(max(a.max(), b.max())) + 1 if len(a) else 0
        if len(members):
            used[members], size = True, max(size, int(members.max()) + 1)
        for rows in (slice(0, 20 * size), slice(20 * size, None)):  # The first mostly suffice.
            used[a[rows]] = used[b[rows]] = True
            if used[:size].all():
                blank = self.blank if self.blank < size else -1
                causes = {old: cause for old, cause in self.causes.items() if old < size}
                return Numbered(self.names[:size], [a, b], blank, causes, members)
        used[-1] = False
        moved = np.where(used, used.cumsum(dtype=np.int32) - 1, np.int32(-1))
        causes = {int(moved[old]): cause for old, cause in self.causes.items() if used[old]}
        names, columns = select(self.names, used[:-1]), [pick(moved, a), pick(moved, b)]
        return Numbered(names, columns, int(moved[self.blank]), causes, pick(moved, members))


def number(columns: Sequence[Column], flags: Sequence[bool] = ()) -> Numbered:
    """Number the trimmed and normalized names of all columns together.

    `flags` says of each column whether true and false are names in it.
    """
    columns = list(map(plain, columns))
    if (found := number_texts(columns)) is not None:
        return found
    given = zip(columns, flags or [True] * len(columns), strict=True)
    return _numbered(*_of_lists([cells(as_text(each, flags=flag)) for each, flag in given]))


def number_texts(columns: Sequence[Column]) -> Numbered | None:
    """The same for the usual columns; None, and at little cost, if a cell needs a closer look."""
    coded = [each for each in columns if isinstance(each, Coded)]
    if len(coded) == len(columns) and all(each.values is coded[0].values for each in coded):
        return _numbered(coded[0].values, [each.codes for each in coded])
    series = [each for each in columns if isinstance(each, pl.Series)]
    if any(isinstance(each, Lists) for each in columns) or any(
        each.dtype.is_nested() or each.dtype == pl.Object for each in series
    ):
        return None
    few = all(each.dtype == pl.String and 2 * len(each) <= FEW for each in series)
    if len(series) == len(columns) and not few:
        return _numbered(*_of_series(series))
    lists = list(map(cells, columns))
    with suppress(TypeError):  # Mostly they hold only texts, as their distinct values then show.
        if type(lists[0][0] if lists[0] else "") in _TEXT:
            texts, codes = _of_lists(lists)
            if set(map(type, texts)) <= _TEXT:
                return _numbered(texts, codes)
    return None


def _numbered(names: Texts, codes: list[Ints]) -> Numbered:
    tidy, causes = cleaned(names)
    numbered = Numbered(names, codes, -1, causes)
    return numbered if tidy is names else numbered.renamed(tidy)


def labels(
    column: Column, field: str, sieve: Sieve, flags: bool = True, title: str = ""
) -> pl.Series:
    """A column of clean names, which is null where blank."""
    if isinstance(column, list) and are_clean(column):
        return pl.Series(title or field, column, pl.String)
    numbered = number([column], [flags])
    sieve.refuse_codes(numbered.columns[0], numbered.causes, field)
    names = numbered.series
    if numbered.blank >= 0:
        names = names.clone().scatter(numbered.blank, None)
    return names.gather(numbered.columns[0])


def cleaned(names: Texts) -> tuple[Any, dict[int, str]]:
    """Clean names with "" for blanks, and the causes by position. If all are clean, `names`."""
    if isinstance(names, list):
        if are_clean(names):
            return names, {}
        positions, doubtful = list(range(len(names))), names
    else:
        odd = names.str.contains(r"[^ -~]|^ | $|^$") | (names.str.len_bytes() > limits.NAME_LENGTH)
        positions, doubtful = odd.arg_true().to_list(), names.filter(odd).to_list()
        if are_clean(doubtful):
            return names, {}
    tidy, causes = [], {}
    for position, name in zip(positions, doubtful, strict=True):
        try:
            if type(name) is Unfit:
                raise InputError(f" must be text or an integer, not {name[1:]}")
            tidy.append(parse_name(name, "") if name and not name.isspace() else "")
        except InputError as error:
            causes[position] = str(error)
            tidy.append(" " + ascii(name))  # It is its own, and polars can hold it.
    return (tidy if isinstance(names, list) else names.clone().scatter(positions, tidy)), causes


def are_clean(names: list[Any], longest: float = limits.NAME_LENGTH) -> bool:
    """Whether `parse_name` would return each as it is. False if in doubt."""
    try:
        text = ",".join(names)
        encoded = text.encode()
    except (TypeError, UnicodeError):
        return False
    if (
        len(names) > 100
        and text.isascii()
        and (bytes_ := np.frombuffer(encoded, np.uint8)).min() > 32
    ):
        commas = np.flatnonzero(bytes_ == ord(","))
        if len(commas) == len(names) - 1:  # No name has a space or a comma, so only lengths matter.
            spans, ends = commas[1:] - commas[:-1], (len(names[0]), len(names[-1]))
            return bool(min(spans.min() - 1, *ends) > 0 and max(spans.max() - 1, *ends) <= longest)
    return (
        all(names)
        and "\0" not in text
        and (len(text) <= longest or max(map(len, names)) <= longest)
        and (text.isascii() or unicodedata.is_normalized("NFC", text))
        and list(map(str.strip, names)) == names
    )


def select(names: Texts, chosen: Mask) -> Texts:
    if isinstance(names, list):
        if len(names) > 8 * np.count_nonzero(chosen):
            return [names[position] for position in np.flatnonzero(chosen).tolist()]
        return list(compress(names, chosen.tobytes()))
    return names.filter(chosen)


def _position(names: Texts, name: str) -> int:
    if isinstance(names, list):
        return names.index(name) if name in names else -1
    found = names.index_of(name)
    return -1 if found is None else found


def _of_lists(lists: list[list[Any]]) -> tuple[list[Any], list[Ints]]:
    codes, texts = distinct(reduce(add, lists))
    return texts, [codes[i:j] for i, j in pairwise(accumulate(map(len, lists), initial=0))]


def _of_series(columns: list[pl.Series]) -> tuple[Texts, list[Ints]]:
    from duelrank.arrays.index import Names

    names = Names()
    texts = all(column.dtype == pl.String and not column.has_nulls() for column in columns)
    if texts and len(set(map(len, columns))) == 1:
        codes = names.add_columns(pl.DataFrame({str(k): each for k, each in enumerate(columns)}))
    else:
        codes = []
        for numbers, values in map(distinct_series, columns):
            codes.append(pick(names.add(series_as_text(values).fill_null("")), numbers))
    return names.values.to_list() if len(names) <= FEW else names.values, codes
