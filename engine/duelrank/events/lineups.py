"""The results that are more than one item against another: teams, and finishing orders."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from duelrank.errors import quote
from duelrank.events.columns import Ints, spans
from duelrank.events.lists import as_series
from duelrank.events.names import Numbered
from duelrank.events.sieve import Sieve
from duelrank.events.values import Outcome

UNPLACED = 0


@dataclass(frozen=True)
class Lineups:
    """The sides of all rows, end to end. Their members are `Numbered.members`, likewise."""

    sides: Ints  # of each row; 0 where it is two single items
    sizes: Ints  # of each side
    places: Ints  # of each side, from 1. The outcome stands for those of two sides.

    @cached_property
    def rows(self) -> Ints:
        """The row of each member."""
        return np.arange(len(self.sides)).repeat(self.sides).repeat(self.sizes)

    def take(self, rows: Ints, members: Ints) -> tuple["Lineups", Ints]:
        """These rows, and their members."""
        if len(rows) == len(self.sides) and (np.diff(rows) == 1).all():
            return self, members
        sides = spans(self.sides, rows)
        taken = Lineups(self.sides[rows], self.sizes[sides], self.places[sides])
        return taken, members[spans(self.sizes, sides)]

    def refuse_repeats(self, items: Numbered, sieve: Sieve) -> None:
        """No item plays twice in one event."""
        span = len(items.names) + 1
        keys = np.sort(self.rows * span + items.members + 1)
        row, item = np.divmod(keys[1:][keys[1:] == keys[:-1]], span)
        twice = np.zeros(sieve.size, np.int64)
        twice[row] = item
        cause = "is in the event twice; an item has one side, and is on it once"
        sieve.refuse(twice > 0, lambda row: f"{quote(items.name(twice[row] - 1))} {cause}")

    def frame(self, members: Ints, rows: pl.DataFrame) -> pl.DataFrame:
        """As in `Tallies.lineups`, given each one's row of tallies with its first two sides."""
        outcome, places = rows["outcome"].to_numpy(), self.places.astype(np.uint32)
        two = self.sides == 2
        first = (self.sides.cumsum() - 2)[two]
        places[first] = 1 + (outcome[two] == Outcome.B)
        places[first + 1] = 1 + (outcome[two] == Outcome.A)
        placed = pl.Series("places", places)
        if not places.all():
            placed = placed.set(pl.Series(places == UNPLACED), None)
        columns = [
            as_series(pl.Series("teams", members.astype(np.uint32)), self.sizes, self.sides),
            as_series(placed, self.sides),
        ]
        if "a_score" in rows and (scored := rows["a_score"].is_not_null()).any():
            both = pl.when(scored).then(pl.concat_list("a_score", "b_score"))
            columns.append(rows.select(scores=both).to_series())
        if (bad := outcome == Outcome.BOTH_BAD).any():
            columns.append(pl.Series("both_bad", bad))
        own = ("a", "b", "outcome", "a_score", "b_score")
        return pl.DataFrame(columns + [each for each in rows if each.name not in own])
