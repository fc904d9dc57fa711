"""Whether scores exist without a prior."""

import numpy as np

from duelrank.arrays.compiled import Ints
from duelrank.solve.graph import Graph


class Unbounded(Exception):
    """The rest of their group never beat or tied these items; or, unless `unbeaten`, always won."""

    def __init__(self, items: Ints, unbeaten: bool) -> None:
        self.items, self.unbeaten = items, unbeaten


def require_finite_scores(graph: Graph) -> None:
    """Without a prior, every item must lead to every other of its group by a chain of wins."""
    from scipy.sparse import coo_array, csgraph

    wins, losses = graph.won > 0, graph.lost > 0
    winner = np.concatenate([graph.a[wins], graph.b[losses]])
    loser = np.concatenate([graph.b[wins], graph.a[losses]])
    beats = coo_array((np.ones(len(winner)), (winner, loser)), shape=(graph.n, graph.n))
    _, part = csgraph.connected_components(beats, connection="strong")
    across = part[winner] != part[loser]
    if across.any():
        won, lost, size = part[winner[across]], part[loser[across]], np.bincount(part)
        best, worst = (
            ends[size[ends].argmin()] for ends in (np.setdiff1d(won, lost), np.setdiff1d(lost, won))
        )
        unbeaten = bool(size[best] <= size[worst])
        raise Unbounded(np.flatnonzero(part == (best if unbeaten else worst)), unbeaten)
