"""The forces on every item at the current scores, kept up to date edge by edge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from duelrank.arrays.compiled import Floats, Ints, kernel, sum_shares
from duelrank.arrays.index import grown
from duelrank.solve.graph import GAMES, Graph
from duelrank.solve.laplacian import Laplacian
from duelrank.solve.models import Model

CHUNK = 1 << 16  # edges at a time, so that temporaries stay in the cache
ALL = slice(None)


def pick(array: NDArray[Any], rows: NDArray[Any] | slice) -> NDArray[Any]:
    """array[rows], several times quicker for a list of rows."""
    return array[rows] if isinstance(rows, slice) else array.take(rows, axis=0)


class Balance:
    """One model on one graph. After changing scores or edges, `evaluate` the edges concerned.

    scores   (n,)  θ
    effects  (k,)  the features' coefficients
    """

    def __init__(self, graph: Graph, model: Model) -> None:
        self.graph, self.model = graph, model
        self.prior = 1.0  # λ
        self.draws = False  # whether each item has virtual draws with its opponents
        features = graph.x.shape[1]
        self.effects, self.effect_ridge = np.zeros(features), np.zeros(features)
        self._effect_totals: Floats = np.zeros((features, 2))  # force and stiffness
        self._scores, self._totals = np.zeros(0), np.zeros((0, 2))  # force and stiffness
        self._force = np.zeros(0, np.float32)  # Only pushes read these, and need no more.
        self._at_a = self._at_b = np.zeros(0)
        self.grow()

    def grow(self) -> None:
        """Make room for the graph's new items and edges."""
        n, m = self.graph.n, self.graph.m
        self._scores, self._totals = grown(self._scores, n), grown(self._totals, n)
        self._force, self._at_a = grown(self._force, m), grown(self._at_a, m)
        self._at_b = self._at_a if self.model.symmetric else grown(self._at_b, m)
        self.scores: Floats = self._scores[:n]

    def evaluate(self, edges: Ints | None = None) -> None:
        """Recompute these edges, or all of them."""
        n, k = self.graph.n, len(self.effects)
        if edges is not None:
            self._evaluate(np.unique(edges) if k else edges, self._totals, self._effect_totals)
            return

        def share(edges: slice) -> Floats:
            totals = np.zeros((n + k, 2))
            for start in range(edges.start, edges.stop, CHUNK):
                self._evaluate(slice(start, min(start + CHUNK, edges.stop)), totals, totals[n:])
            return totals

        self._totals[:n], self._effect_totals = np.split(sum_shares(share, self.graph.m), [n])

    def _evaluate(self, edges: Ints | slice, totals: Floats, effect_totals: Floats) -> None:
        """Add a slice of edges to the totals, or replace what listed edges had added."""
        graph, listed = self.graph, not isinstance(edges, slice)
        a, b, shift = pick(graph.a, edges), pick(graph.b, edges), np.zeros(0)
        if len(self.effects):
            x = pick(graph.x, edges)
            shift = np.einsum("ek,k->e", x, self.effects)
        force, at_a, at_b = self.model.edges(self.scores, shift, a, b, *self.results(edges))
        if len(self.effects):
            effect_totals[:, 0] += np.einsum("e,ek->k", force - listed * self._force[edges], x)
            effect_totals[:, 1] += np.einsum("e,ek->k", at_a - listed * self._at_a[edges], x * x)
        start, known = (edges.start, a[:0]) if isinstance(edges, slice) else (0, edges)
        _replace(self._force, self._at_a, self._at_b, totals, start, known, a, b, force, at_a, at_b)

    def results(self, edges: Ints | slice) -> tuple[Floats, Floats]:
        """Wins and losses on these edges, with any virtual draws."""
        graph = self.graph
        won, lost = pick(graph.won, edges), pick(graph.lost, edges)
        if self.draws:
            return _with_draws(won, lost, graph.a[edges], graph.b[edges], graph.record)
        return won, lost

    def on_items(self, items: NDArray[Any] | slice = ALL) -> tuple[Floats, Floats]:
        """The net force on these items and their stiffness, with the prior's."""
        totals = pick(self._totals[: self.graph.n], items)
        force, stiffness = self.model.prior(self.prior, pick(self.scores, items))
        stiffness = totals[:, 1] + stiffness
        stiffness[stiffness <= 0] = 1
        return totals[:, 0] + force, stiffness

    def on_effects(self) -> tuple[Floats, Floats]:
        force, stiffness = self._effect_totals.T
        return force - self.effect_ridge * self.effects, stiffness + self.effect_ridge

    def data_stiffness(self) -> Floats:
        """Each item's stiffness without the prior's."""
        return np.maximum(self._totals[: self.graph.n, 1], 0)

    def dispersion(self, information: float) -> float:
        """The variance of results over the model's, given the edges' total information.

        A tie is half a win for certain, so ties make results less noisy than wins and losses.
        """
        even = self.model.link.terms(np.zeros(1), np.ones(1), np.zeros(1))[1][0]
        return float(max(1 - max(self.graph.tied, 0) * even / (information + 4 * even), 0.1))

    def system(self) -> Laplacian:
        """How the forces on items respond to scores. Valid until the next `evaluate`."""
        graph = self.graph
        at_a = self._at_a[: graph.m]
        at_b = at_a if self.model.symmetric else self._at_b[: graph.m]
        ridge = np.zeros(graph.n) + self.model.prior(self.prior, self.scores)[1]
        return Laplacian(graph.a, graph.b, at_a, at_b, ridge, self.on_items()[1])


@kernel
def _replace(
    forces: Floats,
    all_a: Floats,
    all_b: Floats,
    totals: Floats,
    start: int,
    known: Ints,
    a: Ints,
    b: Ints,
    force: Floats,
    at_a: Floats,
    at_b: Floats,
) -> None:
    """Store new terms and add them to the totals. Those of `known` edges replace old ones."""
    for row in range(len(a)):
        f, ka, kb = force[row], at_a[row], at_b[row]
        e = np.uint32(known[row] if len(known) else start + row)
        if len(known):
            f, ka, kb = f - forces[e], ka - all_a[e], kb - all_b[e]
        forces[e], all_a[e], all_b[e] = force[row], at_a[row], at_b[row]
        i, j = np.uint32(a[row]), np.uint32(b[row])
        totals[i, 0] += f
        totals[i, 1] += ka
        totals[j, 0] -= f
        totals[j, 1] += kb


@kernel
def _with_draws(
    won: Floats, lost: Floats, a: Ints, b: Ints, record: Floats
) -> tuple[Floats, Floats]:
    """Spread 1 + 8 / (4 + games) draws over each item's games.

    One draw cancels the MLE's outward bias, much as Firth's correction does. The rest fades with
    experience, and keeps a newcomer's few lucky wins from carrying it far past its opponents.
    """
    more_won, more_lost = np.empty(len(a)), np.empty(len(a))
    for e in range(len(a)):
        share = 0.0
        for item in (a[e], b[e]):
            games = max(record[np.uint32(item), GAMES], 1.0)
            share += (12 + games) / ((4 + games) * games)
        half = (won[e] + lost[e]) * share / 2
        more_won[e], more_lost[e] = won[e] + half, lost[e] + half
    return more_won, more_lost
