"""Keep a view's graph equal to the tallies that it stands for."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import DUST, Floats, Ints
from duelrank.arrays.index import Index, combined, filled, grown, pair_keys, row_hashes
from duelrank.ledger.entries import Entries
from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions
from duelrank.solve.estimate import Change
from duelrank.solve.graph import GAMES, Graph
from duelrank.solve.joint.contests import Contests, Results, add_records
from duelrank.solve.policy import SMALL
from duelrank.views.lineups import lineups_of, sides_without, sizes
from duelrank.views.naming import Naming
from duelrank.views.records import Records
from duelrank.views.selection import Selection

_LONG_AGO = 1 << 50  # Times count from so many seconds back, so that 0 is never.


class Update(NamedTuple):
    change: Change
    entries: list[Entries]  # that were added to the graph
    fresh: bool  # The graph is a new one, and those are all of its entries.


class LiveGraph:
    """The graph is a `Graph` for plain duels between single items, and otherwise `Contests`."""

    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        self._ledger, self._options, self._inbox = ledger, options, ledger.follow()
        self._modelled = options.ties == "model" or options.margins or bool(options.drift)
        self.selection = Selection(ledger, options)
        self._restart(self._modelled)

    def _restart(self, general: bool) -> None:
        self.graph: Graph | Contests = (Contests if general else Graph)(
            len(self.selection.features)
        )
        self._edges, self._last = Index(), np.zeros(0, np.int64)
        self._faded = 1.0  # the product of all factors by which it has been
        self._in_lineups = 0.0  # events
        self._records: Records | None = None
        self._played: list[Ints] = []  # the edges that have changed since those
        self._secret, self._secret_events = np.zeros((0, 4)), 0.0  # what hidden items add to those

    @property
    def changed(self) -> bool:
        changes = self._inbox.changes
        if changes and not any(map(self.selection.touches, changes)):
            self._inbox.take()
        return self._inbox.changes != [] or self.selection.timing.outdated

    def update(self) -> Update:
        """Take in what the ledger has added."""
        changes = self._inbox.take()
        update = None if changes is None or self.selection.timing.outdated else self._apply(changes)
        if update is None:
            self.selection = Selection(self._ledger, self._options)
            entries = self.selection.select(self._ledger.entries())
            self._restart(self._modelled or _in_lineups(entries) > 0)
            self._take(entries)
            update = Update(Change(None, self.graph.weight), [entries], fresh=True)
        return update

    def entries(self) -> Entries:
        """All that the graph holds, read again from the ledger."""
        return Selection(self._ledger, self._options).select(self._ledger.entries())

    def public_totals(self) -> tuple[Records, float]:
        """Each item's record, and the number of events, without those of hidden items."""
        record, played = self.graph.record, self._played
        if len(self._secret):
            self._records = Records.of(record - grown(self._secret, len(record))[: len(record)])
        elif self._records is None:
            self._records = Records.of(record)
        elif played:
            self._records = self._records.after(record, self.graph.ends(np.concatenate(played)))
        self._played = []
        return self._records, round(self.graph.events - self._secret_events, 9) + 0.0

    def rested(self) -> Floats:
        """With `drift` or `active_within`: the seconds since each item's last game."""
        last = grown(self._last, self.graph.n)[: self.graph.n] - _LONG_AGO
        return np.asarray(np.maximum((self.selection.timing.now or 0) - last, 0), np.float64)

    def graph_with(self, changes: Entries) -> Graph | Contests:
        """A copy of the graph, after changes to entries that it holds."""
        graph = deepcopy(self.graph)
        self._add(graph, changes)
        return graph

    def _apply(self, changes: list[Entries]) -> Update | None:
        """None where only a fresh start gives the right graph."""
        selection, timing, options = self.selection, self.selection.timing, self._options
        before, selection.naming = selection.naming, Naming(self._ledger.names, options.aliases)
        if not before.moves.items() <= selection.naming.moves.items():
            return None  # A new name has got a number of its own.
        edges: list[Ints] = [np.zeros(0, np.int32)]
        added, total, faded, kinds = [], 0.0, False, self._kinds
        for change in changes or ([_nothing(self._ledger)] if self._behind else []):
            retracts = change.counts.min(initial=0) < 0
            if retracts and (options.timed or options.active_within):
                return None  # The newest event may be gone, and every age with it.
            then = timing.now
            added.append(entries := selection.select(change))
            if entries.a.min(initial=0) < 0:
                last = retracts and self._in_lineups + _in_lineups(entries) < DUST
                if last or isinstance(self.graph, Graph) or (retracts and self.graph.m <= SMALL):
                    return None  # Another model may be called for.
            if then is not None and timing.now is not None and timing.now > then:
                if options.window:
                    return None  # Old tallies leave the window.
                if options.half_life:
                    factor = float(timing.decay(np.array(timing.now - then)))
                    self._faded *= factor
                    if factor < 0.5 or self._faded < 1e-100:
                        return None  # Repeated fading must not underflow.
                    total, faded = total + (1 - factor) * self.graph.weight, True
                    self.graph.fade(factor)
                    self._secret[:, GAMES] *= factor
            edges.append(self._take(entries))
            total += np.abs(entries.counts).sum()
        if kinds != self._kinds:
            return None
        self._played += edges
        if faded or len(self._played) > 64:
            self._records, self._played = None, []
        return Update(Change(None if faded else np.concatenate(edges), total), added, fresh=False)

    @property
    def _behind(self) -> bool:
        """Whether events that it passed over have named new items."""
        return self.graph.n < len(self._ledger.names)

    @property
    def _kinds(self) -> object:
        return self.graph.kinds if isinstance(self.graph, Contests) else None

    def _take(self, entries: Entries) -> Ints:
        selection, n = self.selection, len(self._ledger.names)
        if len(hidden := selection.hidden()):
            secret = entries.filter(selection.with_hidden(entries))
            lineups, weights = lineups_of(secret), selection.timing.weights(secret)
            self._secret, shown = grown(self._secret, n), sides_without(lineups, hidden)
            self._secret_events += add_records(self._secret, lineups, secret.counts, weights)
            self._secret_events += add_records(
                self._secret, lineups, -secret.counts, weights, shown
            )
        if (self._options.drift or self._options.active_within) and "time" in entries.details:
            lineups, self._last = lineups_of(entries), grown(self._last, n)
            times = filled(entries.details["time"], -_LONG_AGO) + _LONG_AGO
            np.maximum.at(self._last, lineups.members, np.repeat(times, sizes(lineups)))
        self._in_lineups += _in_lineups(entries)
        return self._add(self.graph, entries)

    def _add(self, graph: Graph | Contests, entries: Entries) -> Ints:
        selection, names, a, b = self.selection, self._ledger.names, entries.a, entries.b
        x: Floats = np.zeros((0, 0))
        weights = selection.timing.weights(entries)
        if isinstance(graph, Graph) and selection.plain:
            graph.add(len(names), entries.tally, a, b, entries.counts, weights, x)
            return entries.tally
        keys = (
            pair_keys(np.minimum(a, b), np.maximum(a, b))
            if isinstance(graph, Graph)
            else pair_keys(a, b)
        )
        if selection.features:
            x = selection.feature_values(entries)
            hashes = row_hashes(selection.feature_columns(entries), len(entries))
            keys = np.where(hashes == 0, keys, pair_keys(a, b) + hashes)
        if isinstance(graph, Graph):
            edge, _ = self._edges.add(keys)
            graph.add(len(names), edge, a, b, entries.counts, weights, x)
            return edge
        margin, time = selection.margins(entries), selection.times(entries)
        for apart in (margin, time):
            keys = combined(keys, apart.view(np.uint64)) if len(apart) else keys
        if graph.n < len(names):
            seeds = selection.naming.values[graph.n :].hash().to_numpy()
            graph.seeds = np.append(graph.seeds, seeds)
        results = Results(lineups_of(entries), entries.counts, weights, x, margin, time)
        return graph.add(len(names), self._edges.add(keys)[0], results)


def _nothing(ledger: Ledger) -> Entries:
    none = np.zeros(0, np.int32)
    return Entries(none, none, none, np.zeros((0, 4)), ledger.details.clear())


def _in_lineups(entries: Entries) -> float:
    return 0.0 if entries.lineups is None else float(entries.counts[entries.a < 0].sum())
