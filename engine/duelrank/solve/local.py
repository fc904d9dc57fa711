"""The local solver: move only the items whose equations new results have upset."""

import numpy as np

from duelrank.arrays.compiled import Ints
from duelrank.solve.equations import Equations, Point, update
from duelrank.solve.graph import Graph
from duelrank.solve.joint.contests import Contests
from duelrank.solve.newton import Solution

ROUNDS = 40


def push(
    equations: Equations,
    point: Point,
    graph: Graph | Contests,
    edges: Ints,
    tolerance: float,
    budget: int,
) -> Solution:
    """Solve around changed `edges`, to `tolerance` standard errors for each item.

    Each round moves the items that are off, which upsets their neighbours in turn. It gives up
    rather than visit more than `budget` edges, or move an effect, which every edge would feel.
    """
    k = equations.shape[1] - graph.n
    for _ in range(ROUNDS):
        which = k + graph.ends(edges)
        residual, diagonal = equations.residual(point, which)
        step = residual / diagonal
        information = equations.information(point.theta.take(which), diagonal)
        loose = np.flatnonzero(step**2 * information > tolerance**2)
        if not len(loose):
            residual, diagonal = equations.residual(point, slice(k))
            return Solution(point, 0, bool(np.all(residual**2 < (2 * tolerance) ** 2 * diagonal)))
        which, firsts = np.unique(which[loose], return_index=True)
        found = graph.edges_of(which - k, budget)
        if found is None:
            break
        edges, budget = found, budget - len(found)
        point.theta[which] += np.clip(equations.move(step[loose[firsts]]), -1, 1)
        point = update(equations, point, edges)
    return Solution(point, 0, False)
