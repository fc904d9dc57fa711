"""Which tallies a view counts, under which names, and with what weight."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.arrays.index import filled
from duelrank.events.tallies import FEATURE, TAG
from duelrank.events.values import Outcome
from duelrank.ledger.entries import Entries
from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions, is_token
from duelrank.views.lineups import lineups_of, repeats_a_member, sides_among, sides_without
from duelrank.views.naming import Naming
from duelrank.views.timing import Timing

SIDE = "side a"  # the feature that `side_advantage` adds


class Selection:
    """Applies a view's options to all of a ledger's entries, and then to each change."""

    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        self.ledger, self.options = ledger, options
        self.naming = Naming(ledger.names, options.aliases)
        self.timing = Timing(ledger, options)
        present = sorted(
            name.removeprefix(FEATURE) for name in ledger.columns if name.startswith(FEATURE)
        )
        named = dict.fromkeys(present if options.features is None else options.features)
        self.wanted = [*named, *[SIDE] * options.side_advantage]
        usable = [*present, SIDE] if options.method == "mle" else []
        self.features = [name for name in self.wanted if name in usable]
        # By column, the values that the options name and no entry has had so far.
        self.unseen = {TAG + tag: set(options.allowed(tag)) for tag in options.where}
        self.unseen["voter"], self._excluded = (
            set(options.exclude_voters),
            set(options.exclude_voters),
        )
        # Without these, an edge is a tally, and the graph needs no index of its own.
        self.plain = not (ledger.columns or options.aliases or options.needs or self.features)
        self.plain &= ledger.lineups is None

    def touches(self, change: Entries) -> bool:
        """False where a quick look shows that none of these entries counts."""
        options, values = self.options, _values_in(change.details)
        if not len(change):
            return True  # It declares items.
        if any(values(TAG + tag).isdisjoint(options.allowed(tag)) for tag in options.where):
            return False
        if options.exclude_voters and values("voter") <= self._excluded:
            return False
        return not (options.since or options.as_of) or any(
            map(self.timing.may_count, values("time"))
        )

    def select(self, entries: Entries) -> Entries:
        """The entries that count, under their new names. Moves `timing` up to the newest."""
        options = self.options
        if options.both_bad == "drop":
            kept = np.arange(len(Outcome)) != Outcome.BOTH_BAD
            sides = None if entries.sides is None else entries.sides * kept
            entries = replace(entries, counts=entries.counts * kept, sides=sides)
        if self.plain:
            return entries
        keep = np.asarray(entries.counts.any(axis=1))
        if options.side_advantage and entries.sides is not None:
            keep |= entries.sides.any(axis=(1, 2))  # A change may only move counts between sides.
        for tag in options.where:
            keep &= self._among(entries, TAG + tag, options.allowed(tag))
        if options.exclude_voters:
            keep &= ~self._among(entries, "voter", list(options.exclude_voters))
        if options.aliases:
            entries, distinct = self.renamed(entries)
            keep &= distinct
        public = self.public(entries) if options.hidden else True
        entries = entries.filter(self.timing.admit(entries, keep, public))
        return _by_side(entries) if options.side_advantage else entries

    def hidden(self) -> Ints:
        """The numbers of the hidden items that the ledger has. An old name hides its new one."""
        found = self.naming.find(self.options.hidden)
        return found[found >= 0]

    def with_hidden(self, entries: Entries) -> Mask:
        """Which of these renamed entries have a hidden item."""
        hidden = self.hidden()
        if entries.a.min(initial=0) >= 0:
            return np.isin(entries.a, hidden) | np.isin(entries.b, hidden)
        lineups = lineups_of(entries)
        return sides_among(lineups, ~sides_without(lineups, hidden)) > 0

    def erased(self) -> Ints:
        """The numbers of the erased items, but for those that were merged into another."""
        aliases = self.options.aliases
        tokens = {*self.ledger.erased, *filter(is_token, aliases.values())} - aliases.keys()
        found = self.naming.find(tokens)
        return found[found >= 0]

    def weighted(self, entries: Entries) -> Floats:
        """The counts, after any half-life."""
        weights = self.timing.weights(entries)
        return entries.counts * weights[:, None] if len(weights) else entries.counts

    def feature_columns(self, entries: Entries) -> list[pl.Series]:
        return [entries.details[FEATURE + name] for name in self.features]

    def feature_values(self, entries: Entries) -> Floats:
        return np.stack([filled(each, 0) for each in self.feature_columns(entries)], axis=1)

    def margins(self, entries: Entries) -> Floats:
        """With `margins`, the first side's score less the second's, or NaN; otherwise empty."""
        if not self.options.margins or "a_score" not in entries.details:
            return np.zeros(0)
        margins = entries.details["a_score"] - entries.details["b_score"] + 0.0
        return margins.fill_null(np.nan).to_numpy(writable=True)

    def times(self, entries: Entries) -> Ints:
        """Empty without `drift`."""
        if not self.options.drift or not len(entries):
            return np.zeros(0, np.int64)
        return entries.details["time"].to_numpy(writable=True)

    def public(self, entries: Entries) -> Mask:
        """An order still has a public part where two of its sides have no hidden item."""
        if entries.a.min(initial=0) >= 0:
            return ~self.with_hidden(entries)
        lineups = lineups_of(entries)
        return sides_among(lineups, sides_without(lineups, self.hidden())) >= 2

    def renamed(self, entries: Entries) -> tuple[Entries, Mask]:
        """And those in which no item now meets or partners itself."""
        renamed, lineups = self.naming.renamed, entries.lineups
        if lineups is None:
            entries = replace(entries, a=renamed(entries.a), b=renamed(entries.b))
            return entries, entries.a != entries.b
        a, b = (np.where(end < 0, end, renamed(end.clip(0))) for end in (entries.a, entries.b))
        lineups = replace(lineups, members=renamed(lineups.members))
        entries = replace(entries, a=a, b=b, lineups=lineups)
        return entries, ~repeats_a_member(lineups_of(entries), len(self.ledger.names))

    def _among(self, entries: Entries, column: str, values: list[str]) -> Mask:
        if column not in entries.details.columns:
            return np.zeros(len(entries), np.bool_)
        among = entries.details[column].is_in(values)
        among = among.fill_null(False) if among.has_nulls() else among
        if self.unseen[column]:
            self.unseen[column] -= set(entries.details[column].filter(among).unique())
        return among.to_numpy()


_VALUES: dict[int, dict[str, set[object]]] = {}  # by the id of a change's details, while they live


def _values_in(details: pl.DataFrame) -> Callable[[str], set[Any]]:
    """A column's distinct values, found once for all the views that follow a ledger."""
    if (key := id(details)) not in _VALUES:
        _VALUES[key] = {}
        weakref.finalize(details, _VALUES.pop, key)
    known = _VALUES[key]

    def values(column: str) -> set[Any]:
        if column not in known:
            known[column] = set(details[column].unique()) if column in details else {None}
        return known[column]

    return values


def _by_side(entries: Entries) -> Entries:
    """Each entry as three: with its `a` on side a, on side b, and where no side was named."""
    m = len(entries)
    sides = np.zeros((m, 2, 4)) if entries.sides is None else entries.sides
    counts = np.concatenate([sides[:, 0], sides[:, 1], entries.counts - sides.sum(axis=1)])
    kept = np.flatnonzero(np.abs(counts).max(axis=1, initial=0) > 1e-12)
    rows, side, counts = kept % max(m, 1), kept // max(m, 1), counts[kept]
    details = list(entries.details[rows]) if entries.details.width else []
    details.append(pl.Series(FEATURE + SIDE, np.array([1.0, -1.0, 0.0])[side]))
    sides = counts[:, None] * (side[:, None] == np.arange(2))[:, :, None]
    tally, a, b = entries.tally[rows], entries.a[rows], entries.b[rows]
    return Entries(tally, a, b, counts, pl.DataFrame(details), sides, entries.lineups)
