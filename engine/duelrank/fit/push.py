"""The local solver: move only the items that new results have put out of balance."""

import numpy as np

from duelrank.compiled import Ints
from duelrank.fit.balance import Balance

ROUNDS = 40


def push(balance: Balance, edges: Ints, tolerance: float, budget: int) -> bool:
    """Restore the balance around changed `edges`, to `tolerance` standard errors for each item.

    Each round moves the items that are out of balance, which passes force on to their
    neighbours. Gives up, returning False, once it has visited `budget` edges.
    """
    graph, model = balance.graph, balance.model
    found: Ints | None = edges
    if balance.draws:  # An item's virtual draws are spread over all of its edges.
        found = graph.edges_of(np.union1d(graph.a[edges], graph.b[edges]), budget)
    for _ in range(ROUNDS):
        if found is None:
            return False
        budget -= len(found)
        balance.evaluate(found)
        items = np.concatenate([graph.a[found], graph.b[found]])
        force, stiffness = balance.on_items(items)
        step = force / stiffness
        loose = step**2 * model.information(balance.scores[items], stiffness) > tolerance**2
        if not loose.any():
            force, stiffness = balance.on_effects()
            return bool(np.all(force**2 < (2 * tolerance) ** 2 * stiffness))
        items, firsts = np.unique(items[loose], return_index=True)
        balance.scores[items] += np.clip(model.move(step[loose][firsts]), -1, 1)
        found = graph.edges_of(items, max(budget, 0))
    return False
