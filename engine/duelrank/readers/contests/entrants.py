"""Gather a source's participants, since the rows of one contest may be anywhere in it."""

import unicodedata
from bisect import bisect
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from duelrank.events.columns import Column, Ints, Mask, as_text, distinct, take
from duelrank.events.lists import end_to_end
from duelrank.events.names import are_clean
from duelrank.events.sieve import Sieve
from duelrank.readers.account import Account


@dataclass(frozen=True)
class Entrants:
    """A row for each participant in each contest."""

    columns: Mapping[str, Column]
    place: Callable[[int], str]  # where a row is in its source

    @classmethod
    def of(cls, parts: list["Entrants"]) -> "Entrants":
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        columns = {
            field: end_to_end([each.columns.get(field, [None] * len(each)) for each in parts])
            for field in dict.fromkeys(field for each in parts for field in each.columns)
        }
        places = [each.place for each in parts]
        return cls(columns, lambda row: places[k := bisect(starts, row) - 1](row - starts[k]))

    def __len__(self) -> int:
        return len(self.columns["item"])

    def settled(self, sieve: Sieve, account: Account) -> tuple["Entrants", Ints]:
        """The rows that count, and their positions. The account gets the others."""
        (keep, verdicts), place = sieve.settle(), self.place
        account.enter(verdicts, place)
        if keep is None:
            return self, np.arange(len(self))
        rows = np.flatnonzero(keep)
        columns = {field: take(column, rows) for field, column in self.columns.items()}
        return Entrants(columns, lambda row: place(int(rows[row]))), rows

    def numbered(self, field: str) -> tuple[Ints, list[str]]:
        """Each cell's position among the clean texts, of which the first is the blank one."""
        codes, texts = distinct(as_text(self.columns[field]))
        if not are_clean(texts):
            texts = [unicodedata.normalize("NFC", text or "").strip() for text in texts]
        moved, trimmed = distinct(["", *texts])
        return moved[1:][codes], trimmed


def grouped(first: Ints, second: Ints) -> Ints:
    """A number for each distinct pair."""
    keys = first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second
    return np.unique(keys, return_inverse=True)[1]


def repeated(groups: Ints) -> Mask:
    """The rows that are not the first of their group."""
    later = np.ones(len(groups), np.bool_)
    later[firsts(groups, later)] = False
    return later


def firsts(groups: Ints, among: Mask) -> Ints:
    """Each group's first row among some; or else its first row."""
    found = np.zeros(groups.max(initial=-1) + 1, np.int64)
    for rows in (np.arange(len(groups))[::-1], np.flatnonzero(among)[::-1]):
        found[groups[rows]] = rows
    return found
