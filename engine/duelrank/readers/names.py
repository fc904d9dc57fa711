"""Number the names in columns, and apply the rules for names to the distinct ones only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.arrays.compiled import Ints
from duelrank.arrays.index import SEED, Index, Names
from duelrank.errors import InputError, quote
from duelrank.events.values import parse_name

FEW = 1_000  # Up to this many names, checking each is quicker than picking the doubtful ones.


@dataclass(frozen=True)
class Numbered:
    """Columns as positions in `names`, in which "" stands for every blank cell."""

    names: pl.Series
    columns: Sequence[Ints]
    blank: int | None
    causes: dict[int, str]  # why a name is not allowed, without the field's name

    def renamed(self, names: pl.Series) -> "Numbered":
        """Give each name a new spelling, which several may share."""
        merged = Names()
        moved = merged.add(names)
        columns = [pick(moved, column) for column in self.columns]
        causes = {int(moved[old]): cause for old, cause in self.causes.items()}
        return Numbered(merged.values, columns, merged.values.index_of(""), causes)


def number(frame: pl.DataFrame) -> Numbered:
    """Number the trimmed and normalized names of all columns together."""
    names = Names()
    if all(column.dtype == pl.String and not column.has_nulls() for column in frame):
        columns = names.add_columns(frame)
    else:
        columns = []
        for column in frame:
            numbers, values = distinct(column)
            columns.append(pick(names.add(as_text(values).fill_null("")), numbers))
    blank, causes, changed = None, {}, {}
    for position, name in _doubtful(names.values):
        try:
            clean = parse_name(name, "") if name.strip() else ""
        except InputError as error:
            causes[position] = str(error)
            continue
        if clean != name:
            changed[position] = clean
        elif not name:
            blank = position
    numbered = Numbered(names.values, columns, blank, causes)
    if not changed:
        return numbered
    return numbered.renamed(names.values.clone().scatter(list(changed), list(changed.values())))


def distinct(column: pl.Series) -> tuple[Ints, pl.Series]:
    """Each cell's position among the column's distinct values, and those values."""
    numbers, firsts = Index().add(column.to_physical().hash(SEED).to_numpy())
    return numbers, column.gather(firsts)


def as_text(column: pl.Series) -> pl.Series:
    """Any plain column as text. Whole numbers lose the point that a blank cell gave them."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"the column for {column.name} holds {column.dtype}, not text or numbers")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def pick(table: np.ndarray, positions: Ints) -> np.ndarray:
    """table[positions], without numpy's 64-bit copy of the positions."""
    if len(positions) <= 50 * FEW:
        return table.take(positions)
    return pl.Series(table).gather(pl.Series(positions.view(np.uint32))).to_numpy()


def overlap(some: pl.Series, others: pl.Series) -> bool:
    if len(some) + len(others) <= FEW:
        return not set(some.to_list()).isdisjoint(others.to_list())
    return some.is_in(others.implode()).any()


def _doubtful(names: pl.Series) -> list[tuple[int, str]]:
    if len(names) <= FEW:
        return list(enumerate(names.to_list()))
    odd = names.str.contains(r"[^ -~]|^ | $|^$") | (names.str.len_bytes() > limits.NAME_LENGTH)
    return list(zip(odd.arg_true().to_list(), names.filter(odd).to_list(), strict=True))


def _distinct_in_any_case(names: pl.Series) -> bool:
    if len(names) <= FEW:
        return len({name.lower() for name in names.to_list()}) == len(names)
    folded = names.str.to_lowercase()
    return folded.equals(names) or folded.n_unique() == len(names)


class Spellings:
    """Finds names that differ only by case, across all batches and files of one run."""

    def __init__(self, case: str | None) -> None:
        self.case = case
        self._folded = Names()
        self._first = pl.Series("item", [], pl.String)  # the first spelling of each

    def unify(self, numbered: Numbered) -> Numbered:
        """Give each name its first spelling. Raises InputError unless merging was asked for."""
        if self.case == "keep":
            return numbered
        names = numbered.names
        if self._first.is_empty() and _distinct_in_any_case(names):
            self._first = names  # Most runs have one batch, and never need the index.
            return numbered
        if len(self._folded) < len(self._first):
            self._folded.add(self._first.str.to_lowercase())
        numbers = self._folded.add(names.str.to_lowercase())
        new = pl.Series(numbers).is_first_distinct() & pl.Series(numbers >= len(self._first))
        self._first = pl.concat([self._first, names.filter(new)], rechunk=False)
        first = self._first.gather(numbers)
        other = first != names
        if not other.any():
            return numbered
        if self.case == "merge":
            return numbered.renamed(first)
        pairs = zip(first.filter(other)[:5], names.filter(other)[:5], strict=True)
        raise InputError(
            "names differ only by case: "
            + "; ".join(f"{quote(one)} and {quote(another)}" for one, another in pairs)
            + ". Use --case merge if they are the same items, or --case keep if not"
        )
