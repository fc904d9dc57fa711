"""Keep a view's graph equal to the tallies that it stands for."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import Floats, Ints
from duelrank.arrays.index import Index, pair_keys, row_hashes
from duelrank.ledger.entries import Entries
from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions
from duelrank.solve.estimate import Change
from duelrank.solve.graph import Graph
from duelrank.views.naming import Naming
from duelrank.views.selection import Selection


class Update(NamedTuple):
    change: Change
    entries: list[Entries]  # that were added to the graph
    fresh: bool  # The graph is a new one, and those are all of its entries.


class LiveGraph:
    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        self._ledger, self._options, self._inbox = ledger, options, ledger.follow()
        self._restart()

    @property
    def changed(self) -> bool:
        return self._inbox.changes != [] or self.selection.timing.outdated

    def update(self) -> Update:
        """Take in what the ledger has added."""
        changes = self._inbox.take()
        update = None if changes is None or self.selection.timing.outdated else self._apply(changes)
        if update is None:
            self._restart()
            entries = self.selection.select(self._ledger.entries())
            self._take(entries)
            update = Update(Change(None, self.graph.weight), [entries], fresh=True)
        return update

    def entries(self) -> Entries:
        """All that the graph holds, read again from the ledger."""
        return Selection(self._ledger, self._options).select(self._ledger.entries())

    def public_totals(self) -> tuple[Floats, float]:
        """Each item's record, and the number of events, without those of hidden items."""
        record, secret = self.graph.record.copy(), self._secret
        record[: secret.n] -= secret.record
        return record, round(self.graph.events - secret.events, 9) + 0.0

    def graph_with(self, changes: Entries) -> Graph:
        """A copy of the graph, after changes to entries that it holds."""
        graph = deepcopy(self.graph)
        self._add(graph, changes)
        return graph

    def _restart(self) -> None:
        self.selection, self._edges = Selection(self._ledger, self._options), Index()
        self.graph = Graph(len(self.selection.features))
        self._faded = 1.0  # the product of all factors by which it has been
        self._secret, self._secret_edges = Graph(0), Index()  # the results of hidden items

    def _apply(self, changes: list[Entries]) -> Update | None:
        """None where only a fresh start gives the right graph."""
        selection, timing, options = self.selection, self.selection.timing, self._options
        before, selection.naming = selection.naming, Naming(self._ledger.names, options.aliases)
        if not before.moves.items() <= selection.naming.moves.items():
            return None  # A new name has got a number of its own.
        edges: list[Ints] = [np.zeros(0, np.int32)]
        added, total, faded = [], 0.0, False
        for change in changes:
            if options.timed and change.counts.min(initial=0) < 0:
                return None  # The newest event may be gone, and every age with it.
            then = timing.now
            added.append(entries := selection.select(change))
            if then is not None and timing.now is not None and timing.now > then:
                if options.window:
                    return None  # Old tallies leave the window.
                factor = float(timing.decay(np.array(timing.now - then)))
                self._faded *= factor
                if factor < 0.5 or self._faded < 1e-100:
                    return None  # Repeated fading must not underflow.
                total, faded = total + (1 - factor) * self.graph.weight, True
                self.graph.fade(factor)
                self._secret.fade(factor)
            edges.append(self._take(entries))
            total += np.abs(entries.counts).sum()
        return Update(Change(None if faded else np.concatenate(edges), total), added, fresh=False)

    def _take(self, entries: Entries) -> Ints:
        if len(self.selection.hidden()):
            secret = entries.filter(self.selection.secret(entries))
            edge, _ = self._secret_edges.add(pair_keys(secret.a, secret.b))
            weights, x = self.selection.timing.weights(secret), np.zeros((0, 0))
            self._secret.add(
                len(self._ledger.names), edge, secret.a, secret.b, secret.counts, weights, x
            )
        return self._add(self.graph, entries)

    def _add(self, graph: Graph, entries: Entries) -> Ints:
        selection, a, b = self.selection, entries.a, entries.b
        edge, x = entries.tally, np.zeros((0, 0))
        if not selection.plain:
            keys = pair_keys(np.minimum(a, b), np.maximum(a, b))
            if selection.features:
                features = selection.feature_values(entries)
                x, hashes = features.to_numpy(), row_hashes(features)
                keys = np.where(hashes == 0, keys, pair_keys(a, b) + hashes)
            edge, _ = self._edges.add(keys)
        weights = selection.timing.weights(entries)
        graph.add(len(self._ledger.names), edge, a, b, entries.counts, weights, x)
        return edge
