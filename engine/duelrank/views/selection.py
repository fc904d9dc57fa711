"""Which tallies a view counts, under which names, and with what weight."""

from dataclasses import replace

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.events.tallies import FEATURE, TAG
from duelrank.events.values import Outcome
from duelrank.ledger.entries import Entries
from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions, is_token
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
        self.unseen["voter"] = set(options.exclude_voters)
        # Without these, an edge is a tally, and the graph needs no index of its own.
        self.plain = not (ledger.columns or options.aliases or options.needs or self.features)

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
            renamed = self.naming.renamed
            entries = replace(entries, a=renamed(entries.a), b=renamed(entries.b))
            keep &= entries.a != entries.b
        public = ~self.secret(entries) if options.hidden else True
        entries = entries.filter(self.timing.admit(entries, keep, public))
        return _by_side(entries) if options.side_advantage else entries

    def hidden(self) -> Ints:
        """The numbers of the hidden items that the ledger has. An old name hides its new one."""
        found = self.naming.find(self.options.hidden)
        return found[found >= 0]

    def secret(self, entries: Entries) -> Mask:
        """Which of these selected entries are a hidden item's."""
        hidden = self.hidden()
        return np.isin(entries.a, hidden) | np.isin(entries.b, hidden)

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

    def feature_values(self, entries: Entries) -> pl.DataFrame:
        return entries.details[[FEATURE + name for name in self.features]].fill_null(0.0)

    def _among(self, entries: Entries, column: str, values: list[str]) -> Mask:
        if column not in entries.details.columns:
            return np.zeros(len(entries), np.bool_)
        among = entries.details[column].is_in(values).fill_null(False)
        if self.unseen[column]:
            self.unseen[column] -= set(entries.details[column].filter(among).unique())
        return among.to_numpy()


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
    return Entries(tally, a, b, counts, pl.DataFrame(details), sides)
