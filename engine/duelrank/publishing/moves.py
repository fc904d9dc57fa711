"""Find what has moved in a large table since it was last published, and write that as a patch."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from duelrank.publishing.editions import Blobs
from duelrank.publishing.patches import ABSENT, Array, Chain, Patch, blank, widened
from duelrank.views.rankings.rows import UNQUALIFIED

if TYPE_CHECKING:
    from duelrank.views.rankings.ranking import Ranking

STILL = 1e-12  # A score that moved less has not moved: that is the rounding in centring it.
DRIFT = 0.01  # the share by which an error may change, without a game, before it is sent again
SAMPLE = 1_000  # items to find the shift from
# A new base is due after so many patches, or so many times its own bytes in them.
PATCHES, GROWTH = 600, 4


class Refined(NamedTuple):
    """One fit's errors by item: those to show, which are slow to find, and the rough ones."""

    se: Array
    spread: Array  # 0 where an item had no row

    @classmethod
    def of(cls, ranking: "Ranking") -> Self | None:
        table, rough = ranking.table, ranking.source.spread
        if rough is None or table["se"].has_nulls():
            return None
        (se, spread), order = np.zeros((2, len(rough))), ranking.source.standings.order
        se[order], spread[order] = table["se"].to_numpy(), rough[order]
        return cls(se, spread)


class Moves:
    """Holds the table as readers have it. Items must keep their numbers."""

    def __init__(self, version: int) -> None:
        self._id, self._columns, self._shift = version, blank(0), 0.0
        self._chain: Chain | None = None
        self._room = 0  # the bytes of patches until the next base
        self._refined = Refined(np.zeros(0), np.zeros(0))
        self._doubted = np.zeros(0, np.intp)  # the items whose `se` a refinement has outdated

    def refine(self, refined: Refined) -> bool:
        """Correct the errors from the next patch on. Says whether that changes any."""
        self._refined, columns = refined, self._columns
        items = np.flatnonzero(refined.spread)
        self._doubted = items[_drifted(self._se(items, 0.0), columns["se"][items], DRIFT)]
        return len(self._doubted) > 0

    def write(self, ranking: "Ranking", exact: bool) -> tuple[Chain, Blobs]:
        """The blobs to publish with this ranking's head. With `exact`, no error is left to lag."""
        standings, ranks = ranking.source.standings, ranking.source.ranks
        changed, named = self._take(ranking, exact)
        before, patch, first, base, last = self._chain, None, 1, 0, 0
        if before:
            names = standings.names.gather(named).to_list()
            patch = Patch.of(self._columns, changed, named, names).encode()
            first, base, last = before.first, before.base, before.last + 1
            self._room -= len(patch)
        if rebase := self._room <= 0 or last - base >= PATCHES:
            # The patches since the old base stay, so a reader that keeps up never needs the new.
            first, base = base + 1, last
        origins = {
            max(int(tier) - UNQUALIFIED, 0): float(origin)
            for tier, origin in zip(
                standings.tier(standings.anchors), standings.origin(standings.anchors), strict=True
            )
        }
        errors, contest = ranking.source.spread is not None, ranks.contest() if ranks else None
        chain = Chain(self._id, first, base, last, self._shift, origins, errors, contest)
        self._chain = chain
        blobs: Blobs = {chain.patch_blob(last): patch} if patch else {}
        if rebase:
            shown = np.flatnonzero(standings.shown)
            cells, names = dict.fromkeys(changed, shown), standings.names.gather(shown).to_list()
            blobs[chain.base_blob] = whole = Patch.of(self._columns, cells, shown, names).encode()
            blobs |= dict.fromkeys({*before.blobs()} - {*chain.blobs()} if before else ())
            self._room = GROWTH * len(whole)
        return chain, blobs

    def _take(self, ranking: "Ranking", exact: bool) -> tuple[dict[str, Array], Array]:
        """Update the columns. Returns the items changed in each, and those with new rows."""
        standings, spread = ranking.source.standings, ranking.source.spread
        shown, n = standings.shown, len(standings.scores)
        if n > len(self._columns["tier"]):  # With room to spare, as items come a few at a time.
            self._columns = widened(self._columns, n + n // 16)
        held = {name: column[:n] for name, column in self._columns.items()}

        tier = np.where(shown, standings.tier(slice(None)), ABSENT)
        regrouped = np.flatnonzero(tier != held["tier"])
        named = regrouped[held["tier"][regrouped] == ABSENT]

        some = standings.ranked[:: len(standings.ranked) // SAMPLE + 1]
        if len(some := some[held["tier"][some] != ABSENT]):
            self._shift = float(np.median(standings.scores[some] - held["score"][some]))
        score = standings.scores - self._shift * (standings.main if standings.strays else 1)

        played = np.zeros(n, np.bool_)
        played[np.flatnonzero(standings.record[:, :4] != held["record"]) // 4] = True
        played[named] = True
        off = np.subtract(score, held["score"])
        off[named] = np.inf  # A base leaves out what is held of an item without a row.
        changed = {
            "tier": regrouped,
            "score": np.flatnonzero((np.abs(off, out=off) > STILL) & shown),
            "record": np.flatnonzero(played & shown),
        }
        for name, values in (("tier", tier), ("score", score), ("record", standings.record[:, :4])):
            held[name][changed[name]] = values[changed[name]]

        changed["spread"] = changed["se"] = named
        if spread is not None:
            stale = _drifted(spread, held["spread"], 0 if exact else DRIFT)
            stale[changed["record"]] = True
            stale[self._doubted], self._doubted = True, self._doubted[:0]
            items = changed["spread"] = changed["se"] = np.flatnonzero(stale & shown)
            held["spread"][items] = spread[items]
            held["se"][items] = self._se(items, _common_variance(ranking, spread))
            labels, anchors = standings.groups.label[standings.anchors], standings.anchors
            held["se"][anchors[(labels[:, None] == labels).sum(axis=1) == 1]] = 0  # the sole ones
        return changed, named

    def _se(self, items: Array, common: float) -> Array:
        """Their rough errors, corrected as when last refined, or else by a `common` variance."""
        spread, refined = self._columns["spread"][items], self._refined
        se = np.sqrt(spread**2 + common)
        known = np.flatnonzero(items < len(refined.se))
        known = known[refined.spread[items[known]] > 0]
        now, then, exact = spread[known], refined.spread[items[known]], refined.se[items[known]]
        # What an anchor's error adds stays as an item plays on. What it takes away shrinks.
        added = np.sqrt(np.maximum(exact**2 + (now**2 - then**2), 0))
        se[known] = np.where(exact > then, added, exact * (now / then))
        return np.asarray(se)


def _drifted(new: Array, old: Array, share: float) -> Array:
    return np.asarray(np.abs(new - old) > share * new)


def _common_variance(ranking: "Ranking", spread: Array) -> float:
    """What anchors add to a variance, as the head shows it."""
    standings, se = ranking.source.standings, ranking.head["se"]
    if not len(standings.anchors) or se.has_nulls():
        return 0.0
    return max(float(np.median(se.to_numpy() ** 2 - spread[standings.head] ** 2)), 0.0)
