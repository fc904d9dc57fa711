"""Keep a view's graph equal to the tallies that it stands for."""

import numpy as np

from duelrank.arrays.compiled import Ints
from duelrank.arrays.index import Index, pair_keys, row_hashes
from duelrank.ledger.ledger import Entries, Ledger
from duelrank.options import ViewOptions
from duelrank.solve.graph import Graph
from duelrank.views.selection import Selection


class LiveGraph:
    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        self._ledger, self._options, self._inbox = ledger, options, ledger.follow()
        self._restart()

    @property
    def changed(self) -> bool:
        return self._inbox.changes != []

    def update(self) -> tuple[Ints | None, float]:
        """Take in what the ledger has added. `graph` may be a new one afterwards.

        Returns the edges that changed (None for all), and by how much weight. Raises FitError.
        """
        changes = self._inbox.take()
        result = None if changes is None else self._apply(changes)
        if result is None:
            self._restart()
            self._add(self.selection.select(self._ledger.entries()))
        self.selection.check()
        return result or (None, self.graph.weight)

    def _restart(self) -> None:
        self.selection, self._edges = Selection(self._ledger, self._options), Index()
        self.graph = Graph(len(self.selection.features))

    def _apply(self, changes: list[Entries]) -> tuple[Ints | None, float] | None:
        """None where only a fresh start gives the right graph."""
        selection, options = self.selection, self._options
        edges: list[Ints] = [np.zeros(0, np.int32)]
        total, faded = 0.0, False
        for change in changes:
            if options.timed and change.counts.min(initial=0) < 0:
                return None  # The newest event may be gone, and every age with it.
            before = selection.now
            entries = selection.select(change)
            if before is not None and selection.now is not None and selection.now > before:
                if options.window:
                    return None  # Old tallies leave the window.
                factor = float(selection.decay(np.array(selection.now - before)))
                if factor < 0.5 or self.graph.won.min(initial=1, where=self.graph.won > 0) < 1e-200:
                    return None  # Repeated fading must not underflow.
                total, faded = total + (1 - factor) * self.graph.weight, True
                self.graph.fade(factor)
            edges.append(self._add(entries))
            total += np.abs(entries.counts).sum()
        return None if faded else np.concatenate(edges), total

    def _add(self, entries: Entries) -> Ints:
        selection, a, b = self.selection, entries.a, entries.b
        edge, x = entries.tally, np.zeros((0, 0))
        if not selection.plain:
            keys = pair_keys(np.minimum(a, b), np.maximum(a, b))
            if selection.features:
                features = selection.feature_values(entries)
                x, hashes = features.to_numpy(), row_hashes(features)
                keys = np.where(hashes == 0, keys, pair_keys(a, b) + hashes)
            edge, _ = self._edges.add(keys)
        n = len(self._ledger.names)
        self.graph.add(n, edge, a, b, entries.counts, selection.weights(entries), x)
        return edge
