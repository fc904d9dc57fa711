"""The local solver: move only the items that new results have put out of balance."""

import numpy as np

from duelrank.arrays.compiled import Ints
from duelrank.solve.balance import Balance

ROUNDS = 40


def push(balance: Balance, edges: Ints, tolerance: float, budget: int) -> bool:
    """Restore the balance around changed `edges`, to `tolerance` standard errors for each item.

    Each round moves the items that are out of balance, which passes force on to their
    neighbours. Gives up, returning False, rather than visit more than `budget` edges.
    The balance must be evaluated, and is left so.
    """
    graph, model = balance.graph, balance.model
    for _ in range(ROUNDS):
        items = np.concatenate([graph.a.take(edges), graph.b.take(edges)], dtype=np.intp)
        force, stiffness = balance.on_items(items)
        step = force / stiffness
        information = model.information(balance.scores.take(items), stiffness)
        loose = np.flatnonzero(step**2 * information > tolerance**2)
        if not len(loose):
            force, stiffness = balance.on_effects()
            return bool(np.all(force**2 < (2 * tolerance) ** 2 * stiffness))
        items, firsts = np.unique(items[loose], return_index=True)
        found = graph.edges_of(items.astype(np.int32), budget)
        if found is None:
            break
        edges, budget = found, budget - len(found)
        balance.scores[items] += np.clip(model.move(step[loose[firsts]]), -1, 1)
        balance.evaluate(edges)
    return False
