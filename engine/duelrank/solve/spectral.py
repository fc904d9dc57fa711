"""A rough spectral estimate, for the polish to start from."""

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.solve.graph import Graph
from duelrank.solve.laplacian import Laplacian

SWEEPS = 2


def rough_spectral(graph: Graph, prior: float) -> Floats:
    """A few sweeps of π ← inflow / out-rate. The polish does not repay more."""
    virtual = np.full(graph.n, max(2 * prior, 1.0))
    zeros = np.zeros(graph.n)
    wins, losses, ties, games = graph.record.T
    out_rate = games * (losses + ties / 2) / np.maximum(wins + losses + ties, 1e-300)
    chain = Laplacian(graph.a, graph.b, graph.lost, graph.won, zeros, out_rate + virtual)
    stationary = np.ones(graph.n)
    for _ in range(SWEEPS):
        stationary += chain.jacobi(virtual * (1 - stationary) - chain(stationary))
        np.maximum(stationary, 1e-12, out=stationary)
    return graph.groups.center(np.log(stationary))
