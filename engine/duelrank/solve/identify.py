"""What the data can determine: which features, and whether scores exist without a prior."""

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.solve.graph import Graph
from duelrank.solve.laplacian import Laplacian, dot
from duelrank.solve.linear import LinearSolver
from duelrank.solve.models import margins


class Unbeaten(Exception):
    """No other item of their group has beaten or tied these, so their lead has no limit."""

    def __init__(self, items: Ints) -> None:
        self.items = items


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
        unbeaten = np.setdiff1d(part[winner[across]], part[loser[across]])
        smallest = unbeaten[np.bincount(part)[unbeaten].argmin()]
        raise Unbeaten(np.flatnonzero(part == smallest).astype(np.int32))


def identified_features(graph: Graph) -> Mask:
    """The features that neither differences between items nor earlier features explain."""
    played = (graph.won + graph.lost > 0).astype(np.float64)
    system = Laplacian.symmetric(graph.a, graph.b, played, np.zeros(graph.n))
    solver, basis = LinearSolver(), list[Floats]()
    identified = np.zeros(graph.x.shape[1], np.bool_)
    for feature, column in enumerate(graph.x.T):
        values = column * played
        target = graph.groups.center(system.spread(values[:, None])[:, 0])
        by_item = solver.solve(system, graph.groups, target, 1e-7)
        rest = values - margins(by_item, values[:0], graph.a, graph.b) * played
        for earlier in basis:
            rest -= dot(earlier, rest) * earlier
        if dot(rest, rest) > 1e-9 * dot(values, values):
            identified[feature] = True
            basis.append(rest / np.sqrt(dot(rest, rest)))
    return identified
