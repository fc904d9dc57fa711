"""Keep the public sorted set of every ranked item up with a view, a bounded batch at a time."""

from typing import TYPE_CHECKING

import numpy as np

from duelrank.options import POINTS
from duelrank.storage.publications import Ratings
from duelrank.views.rankings.rows import CENTER

if TYPE_CHECKING:
    from duelrank.views.rankings.standings import Standings

TOLERANCE = 0.01  # rating points by which a copy may be off, as centring moves all at each refit
BATCH = 20_000  # members in one write, which is as long as Redis should keep others waiting


class RatingSet:
    """Items must keep their numbers. The first copy is made out of sight, and then put in place."""

    def __init__(self) -> None:
        self._told = np.zeros(0)  # each item's score in the set, or NaN
        self._owed: tuple[Standings, int] | None = None
        self._started = self._in_place = False

    @property
    def pending(self) -> bool:
        return self._owed is not None

    def follow(self, standings: "Standings", version: int) -> None:
        self._owed = standings, version

    def batch(self) -> Ratings | None:
        """The next write, with the largest differences first."""
        if self._owed is None:
            return None
        standings, version = self._owed
        ranked, wanted = standings.ranked, np.full(len(standings.scores), np.nan)
        origin = standings.origin(ranked[:1])[0] if len(ranked) else CENTER
        wanted[ranked] = origin + POINTS * standings.scores[ranked]
        told = self._told = np.append(self._told, np.full(len(wanted) - len(self._told), np.nan))
        off = np.where(np.isnan(wanted) != np.isnan(told), np.inf, np.abs(wanted - told))
        items = np.flatnonzero(off > TOLERANCE)
        if not (whole := len(items) <= BATCH):
            items = items[np.argpartition(-off[items], BATCH)[:BATCH]]
        told[items], gone = wanted[items], np.isnan(wanted[items])
        changed = zip(
            standings.names.gather(items[~gone]), told[items[~gone]].tolist(), strict=True
        )
        batch = Ratings(
            version,
            list(changed),
            standings.names.gather(items[gone]).to_list(),
            first=not self._started,
            staged=not self._in_place,
            # On a board that never rests, the first copy must still be put in place.
            last=whole or (not self._in_place and not np.isnan(told[ranked]).any()),
        )
        self._started, self._in_place = True, self._in_place or batch.last
        self._owed = None if whole else self._owed
        return batch
