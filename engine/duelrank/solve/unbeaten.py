"""Chains of wins: whether scores exist without a prior, and whether results go round in circles."""

import numpy as np

from duelrank.arrays.compiled import Ints, Mask
from duelrank.solve.graph import Graph


class Unbounded(Exception):
    """The rest of their group never beat or tied these items; or, unless `unbeaten`, always won."""

    def __init__(self, items: Ints, unbeaten: bool) -> None:
        self.items, self.unbeaten = items, unbeaten


def _circles(graph: Graph, wins: Mask, losses: Mask) -> tuple[Ints, Ints, Ints]:
    """Winners, losers, and a label that items share if each leads to the other by these results."""
    from scipy.sparse import coo_array, csgraph

    winner = np.concatenate([graph.a[wins], graph.b[losses]])
    loser = np.concatenate([graph.b[wins], graph.a[losses]])
    beats = coo_array((np.ones(len(winner)), (winner, loser)), shape=(graph.n, graph.n))
    return winner, loser, csgraph.connected_components(beats, connection="strong")[1]


def has_circle(graph: Graph) -> bool:
    """Whether the pairs that always went one way fit no order."""
    wins, losses = graph.won > 0, graph.lost > 0
    winner, loser, part = _circles(graph, wins & ~losses, losses & ~wins)
    return bool((part[winner] == part[loser]).any())


def require_finite_scores(graph: Graph) -> None:
    """Without a prior, every item must lead to every other of its group by a chain of wins."""
    winner, loser, part = _circles(graph, graph.won > 0, graph.lost > 0)
    across = part[winner] != part[loser]
    if across.any():
        won, lost, size = part[winner[across]], part[loser[across]], np.bincount(part)
        best, worst = (
            ends[size[ends].argmin()] for ends in (np.setdiff1d(won, lost), np.setdiff1d(lost, won))
        )
        unbeaten = bool(size[best] <= size[worst])
        raise Unbounded(np.flatnonzero(part == (best if unbeaten else worst)), unbeaten)
