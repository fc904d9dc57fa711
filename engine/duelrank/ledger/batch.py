"""Pairs and line-ups as the rows of one frame, so that the ledger counts them in one way."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Ints, Mask
from duelrank.arrays.lineups import UNPLACED, Lineups, spans
from duelrank.events.joining import nested, starts_of
from duelrank.events.tallies import SCORES, TURN, Tallies
from duelrank.events.values import Outcome

_SHAPE = ("teams", "places", "scores", "both_bad")


@dataclass(frozen=True)
class Batch:
    """`rows` is laid out like `Tallies.rows`, except that `a` and `b` may be past the items.

    There, each line-up has two ends: first end `len(items) + 2k`, and then the second. A duel's
    ends are its sides, and an order counts as a win of its first end over its second.
    """

    items: pl.Series
    rows: pl.DataFrame
    lineups: Lineups | None = None  # of positions in `items`; sides and members in any order

    @classmethod
    def of(cls, tallies: Tallies) -> Self:
        if (frame := tallies.lineups) is None or frame.is_empty():
            return cls(tallies.items, tallies.rows)
        lineups = _flat(frame)
        rows = _as_rows(frame, lineups, len(tallies.items))
        if len(tallies.rows):
            rows = pl.concat([tallies.rows, rows], how="diagonal", rechunk=True)
        if "weight" in rows.columns:
            rows = rows.with_columns(rows["weight"].fill_null(1.0))
        if TURN in rows.columns:
            rows = rows.sort(TURN, maintain_order=True).drop(TURN)
        return cls(tallies.items, rows, lineups)

    @property
    def ends(self) -> int:
        """How many values `a` and `b` can take."""
        return len(self.items) + 2 * len(self.lineups or ())

    def having(self, rows: pl.DataFrame) -> Self:
        return replace(self, rows=rows)

    def played(self) -> Ints:
        """The line-up of each row that has one."""
        a = self.rows["a"].to_numpy()
        return np.asarray((a[a >= len(self.items)] - len(self.items)) // 2, np.int32)

    def used(self) -> Mask:
        """Which items are in the rows."""
        used = np.zeros(self.ends, np.bool_)
        used[self.rows["a"].to_numpy()] = used[self.rows["b"].to_numpy()] = True
        if self.lineups is not None:
            used[self.lineups.take(self.played()).members] = True
        return used[: len(self.items)]

    def only(self, used: Mask) -> Self:
        """Without the other items, none of which may be in the rows."""
        if used.all():
            return self
        kept = np.pad(used, (0, self.ends - len(used)), constant_values=True)
        number, lineups = (kept.cumsum() - 1).astype(np.uint32), self.lineups
        rows = self.rows.with_columns(pl.Series(s, number[self.rows[s].to_numpy()]) for s in "ab")
        if lineups is not None:
            lineups = replace(lineups, members=number[lineups.members].view(np.int32))
        return type(self)(self.items.filter(used), rows, lineups)

    def tallies(self) -> Tallies:
        if self.lineups is None or not len(played := self.played()):
            return Tallies(self.items, self.rows)
        plain = self.rows["a"] < len(self.items)
        frame = _as_frame(self.rows.filter(~plain), self.lineups, played)
        return Tallies(self.items, self.rows.filter(plain), frame)


def _flat(frame: pl.DataFrame) -> Lineups:
    teams = frame["teams"].explode()
    first_side, first_member = starts_of(frame["teams"]), starts_of(teams)
    places = frame["places"].explode().clip(0, UNPLACED - 1).fill_null(UNPLACED)
    members = teams.explode().to_numpy().astype(np.int32)
    return Lineups(first_side, first_member, members, places.to_numpy().astype(np.int32))


def _as_rows(frame: pl.DataFrame, lineups: Lineups, items: int) -> pl.DataFrame:
    duel, starts = np.diff(lineups.first_side) == 2, lineups.first_side[:-1]
    first, second = lineups.places[starts], lineups.places[starts + 1]
    level = np.full(len(frame), Outcome.TIE, np.uint8)
    if "both_bad" in frame.columns:
        level[frame["both_bad"].fill_null(False).to_numpy()] = Outcome.BOTH_BAD
    outcome = np.where(first == second, level, first > second) * duel
    a = items + 2 * np.arange(len(frame), dtype=np.uint32)
    rows = pl.DataFrame({"a": a, "b": a + 1, "outcome": outcome})
    rows = rows.hstack([column for column in frame if column.name not in _SHAPE])
    if "sided" in frame.columns:
        rows = rows.with_columns(frame["sided"] & pl.Series(duel))
    if "scores" in frame.columns:
        scores = (frame["scores"].list.get(side, null_on_oob=True) for side in range(2))
        duels = (pl.when(pl.Series(duel)).then(each) for each in scores)
        rows = rows.with_columns(**dict(zip(SCORES, duels, strict=True)))
    return rows


def _as_frame(rows: pl.DataFrame, lineups: Lineups, played: Ints) -> pl.DataFrame:
    first_side, sides = spans(lineups.first_side, played)
    places, outcome = lineups.places[sides], rows["outcome"].to_numpy()
    duel, starts = np.diff(first_side) == 2, first_side[:-1]
    places[starts[duel]] = 1 + (outcome[duel] == Outcome.B)
    places[starts[duel] + 1] = 1 + (outcome[duel] == Outcome.A)
    turned = starts[(rows["a"] > rows["b"]).to_numpy()]
    sides[turned], sides[turned + 1] = sides[turned + 1], sides[turned]
    first_member, members = spans(lineups.first_member, sides)
    teams = nested(pl.Series(lineups.members[members], dtype=pl.UInt32), first_member)
    shape = {
        "teams": nested(teams, first_side),
        "places": nested(pl.Series(places, dtype=pl.UInt32).replace(UNPLACED, None), first_side),
        "both_bad": outcome == Outcome.BOTH_BAD,
    }
    if SCORES[0] in rows.columns:
        scored = pl.when(pl.col(SCORES[0]).is_not_null()).then(pl.concat_list(SCORES))
        shape["scores"] = rows.select(scored).to_series()
    others = [column for column in rows if column.name not in ("a", "b", "outcome", *SCORES)]
    return pl.DataFrame(shape).hstack(others)
