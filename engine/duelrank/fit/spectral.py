"""A rough spectral estimate, for the polish to start from."""

import numpy as np

from duelrank.compiled import Floats
from duelrank.fit.graph import Graph
from duelrank.fit.laplacian import Laplacian

SWEEPS = 3


def rough_spectral(graph: Graph, prior: float) -> Floats:
    """A few sweeps of π ← inflow / out-rate. The polish does not repay more."""
    virtual = np.full(graph.n, max(2 * prior, 1.0))
    zeros = np.zeros(graph.n)
    out_rate = np.bincount(graph.a, graph.lost, graph.n) + np.bincount(graph.b, graph.won, graph.n)
    chain = Laplacian(graph.a, graph.b, graph.lost, graph.won, zeros, out_rate + virtual)
    stationary = np.ones(graph.n)
    for _ in range(SWEEPS):
        stationary += chain.jacobi(virtual * (1 - stationary) - chain(stationary))
        np.maximum(stationary, 1e-12, out=stationary)
    return graph.groups.center(np.log(stationary))
