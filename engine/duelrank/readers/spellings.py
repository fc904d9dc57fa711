"""Whether names are the same item, which only all the files of a run together can tell."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from duelrank.arrays.index import Names
from duelrank.errors import InputError, quote
from duelrank.events.columns import Column, Floats, as_text
from duelrank.events.names import Numbered
from duelrank.events.numbers import MISSING, series

NAMESAKES = 0.2  # If a larger share of names has several ids, those are ids of something else.
SAME_AGE = 1.0  # years. Ages may be whole numbers, and people are given a new id now and then.

_ODD_SPACE = r"[\x00\t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]|  "


def spaced(name: str) -> str:
    return " ".join(name.replace("\0", " ").split())  # Fixed-width exports pad with NUL.


class Spellings:
    """Follows names across all batches and files of one run."""

    def __init__(self, case: str | None) -> None:
        self.case = case
        self._first: pl.Series | None = None  # the first spelling of each name
        self._odd: dict[str, str] = {}  # names with odd spaces, by their form with plain ones
        self._plain: list[pl.Series] = []  # the names so far
        self._ids: dict[str, str] = {}  # the first id of each name
        self._born: dict[str, float] = {}  # the year of birth that came with it

    @cached_property
    def _folded(self) -> Names:
        return Names()

    def fold(self, name: str) -> str:
        return spaced(name).lower() if self.case == "merge" else spaced(name)

    def unify_spaces(self, items: Numbered) -> Numbered:
        """Merge names that differ only in the kind or number of their spaces."""
        names, moves = items.series, {}
        usual = items.text.isprintable() and "  " not in items.text
        odd = [] if usual else names.filter(names.str.contains(_ODD_SPACE)).to_list()
        if odd := [name for name in odd if name[0] != " " and spaced(name) not in (name, "")]:
            wanted = [spaced(name) for name in odd]
            seen = pl.concat([*self._plain, names])
            plain = set(seen.filter(seen.is_in(wanted)))
            for name, tidy in zip(odd, wanted, strict=True):
                if " " in tidy and tidy not in plain:
                    self._odd.setdefault(tidy, name)
                moves[name] = self._odd.get(tidy, tidy)
        if self._odd:
            moves |= {name: self._odd[name] for name in names.filter(names.is_in(list(self._odd)))}
        self._plain.append(names)
        if len(self._plain) > 16:
            self._plain = [pl.concat(self._plain).unique()]
        moves = {old: new for old, new in moves.items() if old != new}
        return items.renamed(names.replace(moves)) if moves else items

    def unify_case(self, items: Numbered) -> Numbered:
        """Give each name its first spelling. Raises InputError unless merging was asked for."""
        if self.case == "keep":
            return items
        names = items.series
        if self._first is None:
            if _distinct_in_any_case(items):
                self._first = names  # Most runs have one batch, and never need the index.
                return items
            self._first = names.clear()
        if len(self._folded) < len(self._first):
            self._folded.add(self._first.str.to_lowercase())
        numbers = self._folded.add(names.str.to_lowercase())
        new = pl.Series(numbers).is_first_distinct() & pl.Series(numbers >= len(self._first))
        self._first = pl.concat([self._first, names.filter(new)], rechunk=False)
        first = self._first.gather(numbers)
        other = first != names
        if not other.any():
            return items
        if self.case == "merge":
            return items.renamed(first)
        pairs = zip(first.filter(other)[:5], names.filter(other)[:5], strict=True)
        raise InputError(
            "names differ only by case: "
            + "; ".join(f"{quote(one)} and {quote(another)}" for one, another in pairs)
            + ". Use --case merge if they are the same items, or --case keep if not"
        )

    def part_namesakes(self, items: Numbered, sides: Sequence[Column], born: Floats) -> Numbered:
        """A name with a second id is a second item, called NAME (ID), unless of the same age.

        `sides` are the ids of a and of b, and `born` has a year for each of those in turn.
        """
        ids = pl.concat([series(as_text(each)).alias("id") for each in sides])
        ids = ids.str.strip_chars().str.strip_suffix(".0")  # A blank cell makes floats of ids.
        rows = pl.DataFrame({"code": np.concatenate(items.columns), "id": ids})
        named = ~pl.col("code").is_in([items.blank, *items.causes])
        named &= ~pl.col("id").str.to_lowercase().is_in(["", "nan", *MISSING])
        pairs = rows.with_columns(born=born).unique(
            ["code", "id"], keep="first", maintain_order=True
        )
        pairs = pairs.filter(named)
        several = pairs.filter(pl.col("code").is_duplicated())["code"].n_unique()
        if several > max(1, NAMESAKES * pairs["code"].n_unique()) or len(pairs) > 2 * len(
            items.names
        ):
            return items
        names = items.series.gather(pairs["code"]).to_list()
        given = list(zip(names, pairs["id"].to_list(), strict=True))
        known = [self._ids[name] != id for name, id in given if name in self._ids]
        if sum(known) > max(several + 1, NAMESAKES * len(known)):  # This file has other ids.
            self._ids, self._born = {}, {}
        later = []
        for k, ((name, id), year) in enumerate(zip(given, pairs["born"], strict=True)):
            same_age = abs(self._born.setdefault(name, year) - year) <= SAME_AGE
            if self._ids.setdefault(name, id) != id and not same_age:
                later.append(k)
        if not later:
            return items
        fresh = np.arange(len(later), dtype=np.int32) + len(items.names)
        moved = rows.join(
            pairs[later].with_columns(new=fresh), ["code", "id"], "left", maintain_order="left"
        )
        a, b = moved["new"].fill_null(moved["code"]).to_numpy().reshape(2, -1)
        added = pl.Series("item", [f"{given[k][0][:200]} ({given[k][1][:50]})" for k in later])
        all_names = pl.concat([items.series, added])
        return Numbered(all_names, [a, b], items.blank, items.causes).renamed(all_names)


def _distinct_in_any_case(items: Numbered) -> bool:
    if items.lowered == items.text:
        return True
    if isinstance(names := items.names, list):
        return len(set(map(str.lower, names))) == len(names)
    return names.str.to_lowercase().n_unique() == len(names)
