"""Number the names on each row's sides, which may be teams or the sides of an order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.events import orders
from duelrank.events.columns import Column, Ints, Mask, spans
from duelrank.events.fields import COUNTS
from duelrank.events.lineups import Lineups
from duelrank.events.lists import as_lists, has_lists, sums
from duelrank.events.mapping import FieldMap
from duelrank.events.names import Numbered, number, number_texts
from duelrank.events.numbers import Numbers
from duelrank.events.sieve import ALONE, Sieve
from duelrank.events.winners import PENDING, TIE, UNKNOWN, A, B

NAMES = ("a", "b", "winner", "loser", "swapped_winner")
_BOTH = (
    "an event has an order or two sides, not both; if order means something else here, leave it "
    "unread with --column order="
)


@dataclass(frozen=True)
class Listed:
    """What the lists in some rows say."""

    rows: Mask  # those that have a list for a side, or an order
    ordered: Mask
    a: Ints  # the first member of the first side, in every row
    b: Ints
    outcome: np.ndarray  # of a tied order or a winner that lists a side; PENDING otherwise
    lineups: Lineups


@dataclass(frozen=True)
class Sides:
    names: Numbered
    codes: Mapping[str, Ints]  # for each of NAMES; blank where a cell is not one name
    sided: Mask
    listed: Listed | None = None


@dataclass(frozen=True)
class _Teams:
    """A field's sides, end to end."""

    sides: Ints  # in each row
    sizes: Ints
    members: Ints

    def only(self, rows: Mask) -> "_Teams":
        if not self.sides[~rows].any():
            return self
        mine = rows.repeat(self.sides)
        return _Teams(self.sides * rows, self.sizes[mine], self.members[mine.repeat(self.sizes)])

    def firsts(self, blank: int) -> Ints:
        """Each side's first member."""
        starts = np.where(self.sizes > 0, self.sizes.cumsum() - self.sizes, -1)
        return np.append(self.members, np.int32(blank))[starts]

    def digests(self) -> np.ndarray:
        """For each side, a hash of its members in any order."""
        return sums(pl.Series(self.members).hash().to_numpy(), self.sizes)


def read_sides(
    columns: Mapping[str, Column], fields: FieldMap, numbers: Numbers, sieve: Sieve
) -> Sides:
    given = {field: columns[field] for field in NAMES if field in columns}
    if columns.keys().isdisjoint(orders.FIELDS):
        given = given or {"a": [None] * sieve.size}
        names = number_texts(list(given.values()))
        if names is None and not any(map(has_lists, given.values())):
            names = number(list(given.values()), _labelled(given))
        if names is not None:
            codes = _codes(dict(zip(given, names.columns, strict=True)), names.blank, sieve.size)
            sided = np.zeros(sieve.size, np.bool_)
            for side in given.keys() & {"a", "b"}:
                sided |= codes[side] != names.blank
            return Sides(names, codes, sided)
    return _with_lists(given, columns, fields, numbers, sieve)


def _labelled(fields: Mapping[str, object]) -> list[bool]:
    return [field.endswith("winner") for field in fields]  # A label may be true or false.


def _codes(found: dict[str, Ints], blank: int, size: int) -> dict[str, Ints]:
    blanks = np.ndarray(size, np.int32, np.int32(blank), strides=(0,))  # one, repeated
    return dict.fromkeys(NAMES, blanks) | found


def _with_lists(
    given: Mapping[str, Column],
    columns: Mapping[str, Column],
    fields: FieldMap,
    numbers: Numbers,
    sieve: Sieve,
) -> Sides:
    nowhere, one = np.zeros(sieve.size, np.bool_), np.ones(sieve.size, np.int64)
    unpacked = {field: as_lists(column) for field, column in given.items()}
    finish, odd = orders.lists_in(columns, sieve.size)
    places = finish.pop("places", None)
    lists = {f: each for f, (each, _) in unpacked.items()}
    lists |= {field: as_lists(each.values)[0] for field, each in finish.items()}
    names = number([each.values for each in lists.values()] or [[]], _labelled(lists))
    blank = names.blank
    teams = {
        field: _Teams(finish[field].sizes if field in finish else one, each.sizes, members)
        for (field, each), members in zip(lists.items(), names.columns, strict=False)
    }
    single = {f: np.where(lists[f].sizes == 1, teams[f].firsts(blank), blank) for f in given}
    codes = _codes(single, blank, sieve.size)
    plural = dict.fromkeys(NAMES, nowhere) | {f: lists[f].sizes > 1 for f in given}
    named = {field: plural[field] | (codes[field] != blank) for field in NAMES}
    sided, paired = named["a"] | named["b"], np.any(list(named.values()), axis=0)
    ordered = np.any([nowhere, *(each.sizes > 0 for each in finish.values())], axis=0)
    pairs = {"a": sided, "b": sided, "winner": ~sided, "loser": ~sided}
    listed = ordered.copy()
    for field in pairs.keys() & given.keys():
        listed |= unpacked[field][1] & (pairs[field] | (~named["loser"] & ~sided))

    # Beside two sides, an `order` that is no list is some other thing, such as who was shown first.
    sieve.adopt(odd, ~paired)
    sieve.refuse(ordered & paired, lambda _: _BOTH)
    if not columns.keys().isdisjoint(COUNTS):
        sieve.refuse(ordered, lambda _: "an order has a count, and no counts of wins or ties")
    if places is not None:
        sieve.refuse((places.sizes > 0) & ~ordered, lambda _: "places needs an order")
    parts = [teams[field] for field in finish]
    for field, rows in pairs.items() if (two := listed & ~ordered).any() else ():
        empty = unpacked[field][1] & (lists[field].sizes == 0) if field in given else nowhere
        shown = fields.column(field)
        sieve.refuse(two & empty, lambda _, shown=shown: f"{shown} is an empty side")  # type: ignore[misc]
        sieve.refuse(two & rows & ~named[field], lambda _, shown=shown: f"{shown} is missing")  # type: ignore[misc]
        absent = _Teams(one, one * 0, np.zeros(0, np.int32))
        parts.append(teams.get(field, absent).only(two & rows))
    whole = _joined(parts, sieve.size)
    placed = np.where(ordered, finish["order"].sizes if "order" in finish else 0, whole.sides)
    lineups = Lineups(
        whole.sides, whole.sizes, orders.places_of(whole.sides, placed, places, numbers, sieve)
    )
    _check(lineups, whole.members, names, sieve)

    several, first = whole.sides >= 2, whole.sides.cumsum() - whole.sides
    firsts, first = np.append(whole.firsts(blank), [blank] * 2), np.where(several, first, -2)
    a, b = (
        np.where(listed, firsts[first + k], np.where(sided, codes[side], codes[other]))
        for k, (side, other) in enumerate((("a", "winner"), ("b", "loser")))
    )
    outcome = np.full(sieve.size, PENDING, np.uint8)
    outcome[(whole.sides == 2) & (np.append(lineups.places, [0, 0])[first + 1] == 1)] = TIE
    if (told := sided & plural["winner"]).any():
        outcome[told] = UNKNOWN
        for side, result in (("a", A), ("b", B)):
            if side in teams:
                outcome[told & (teams[side].digests() == teams["winner"].digests())] = result
        sieve.refuse(outcome == UNKNOWN, lambda _: "winner lists neither a nor b")
    sieve.refuse(plural["swapped_winner"], lambda _: "swapped_winner must be a label, such as a")

    sizes = np.append(whole.sizes, [0, 0])
    more = (whole.sides > 2) | (sizes[first] > 1) | (sizes[first + 1] > 1)
    kept = whole.only(more)  # Two single items are a plain pair, however they were written.
    lineups = Lineups(kept.sides, kept.sizes, lineups.places[more.repeat(whole.sides)])
    listed |= odd.refused() & ~paired
    found = Listed(listed, ordered, a.astype(np.int32), b.astype(np.int32), outcome, lineups)
    return Sides(replace(names, members=kept.members), codes, sided, found)


def _joined(parts: list[_Teams], size: int) -> _Teams:
    """Each row's sides from all the parts in turn."""
    parts = [each for each in parts if len(each.sizes)]
    if len(parts) < 2:
        none = np.zeros(0, np.int32)
        return parts[0] if parts else _Teams(np.zeros(size, np.int64), none, none)
    counts = np.array([each.sides for each in parts])
    order = spans(counts.ravel(), np.arange(counts.size).reshape(counts.shape).T.ravel())
    sizes = np.concatenate([each.sizes for each in parts])
    members = np.concatenate([each.members for each in parts])
    return _Teams(counts.sum(axis=0), sizes[order], members[spans(sizes, order)])


def _check(lineups: Lineups, members: Ints, names: Numbered, sieve: Sieve) -> None:
    sides, row = lineups.sides, np.arange(sieve.size).repeat(lineups.sides)
    sieve.refuse(
        sides > limits.SIDES, lambda _: f"an order may have at most {limits.SIDES:,} sides"
    )
    sieve.refuse(
        np.bincount(row, lineups.sizes, sieve.size) > limits.MEMBERS,
        lambda _: f"an event may have at most {limits.MEMBERS:,} members on all its sides",
    )
    own = Sieve(len(row))
    own.refuse(lineups.sizes == 0, lambda _: "a side of the order is empty")
    sieve.adopt(own, rows=row)
    if names.causes or names.blank >= 0:
        own = Sieve(len(members))
        own.refuse_codes(members, names.causes | {names.blank: " is missing"}, "a side's member")
        sieve.adopt(own, rows=lineups.rows)
    sieve.skip((sides == 1) & ~sieve.refused(), ALONE, lambda _: "an order needs two sides or more")
