"""Which features a fit can use, and how far one event's value of each is believed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Mask, dot
from duelrank.solve.design import Pairs
from duelrank.solve.graph import Graph
from duelrank.solve.joint.contests import Contests
from duelrank.solve.linear.solver import LinearSolver

# An event's pull on an effect grows with its value, so one wild value could outweigh all others.
# Values are capped at FAR times the size that one event and a share RARE of the rest exceed.
# For a normal feature that is 13 standard deviations.
RARE = 0.01
FAR = 5.0
TRACE = 1e-5  # of one game's information: the precision that keeps an effect finite
HELD = 1e30  # the precision that holds an effect at zero


@dataclass(frozen=True)
class Features:
    """Arrays are (k,)."""

    usable: Mask
    limit: Floats  # on the size of a value
    capped: Mask  # whether any edge has a larger one, even an edge that was emptied
    wild: Mask  # whether any result has one
    precision: Floats
    solved: bool  # whether the solves behind `usable` succeeded

    @classmethod
    def of(cls, graph: Graph | Contests) -> Self:
        if not graph.x.size:
            none = np.zeros(graph.x.shape[1])
            return cls(none > 0, none, none > 0, none > 0, none, True)
        games, size = graph.won + graph.lost, np.abs(graph.x)
        limit = np.array([_limit(column, games) for column in size.T])
        beyond, x = size > limit, np.clip(graph.x, -limit, limit)
        usable, solved = _identified(graph, x)
        typical = np.einsum("e,ek->k", games, x * x) / (games.sum() or 1)  # Orders have none.
        precision = np.where(usable, TRACE * typical, HELD)
        capped, wild = (np.asarray(each.any(axis=0)) for each in (beyond, beyond[games > 0]))
        return cls(usable, limit, capped, wild, precision, solved)

    def values(self, x: Floats) -> Floats:
        return np.clip(x, -self.limit, self.limit) if self.capped.any() else x

    def design(self, graph: Graph) -> Pairs:
        return Pairs(graph.a, graph.b, self.values(graph.x))

    def cover(self, x: Floats) -> bool:
        """Whether these choices still hold with more values. A first nonzero one ends them."""
        return not (np.abs(x) > self.limit)[:, ~self.capped | (self.limit == 0)].any()


def _limit(size: Floats, games: Floats) -> float:
    used = (size > 0) & (games > 0)
    size, games = size[used], games[used]
    largest, few = size.max(initial=0), 1 + RARE * games.sum()
    if games.sum() <= few or games[FAR * size >= largest].sum() > few:
        return float(largest)
    order = np.argsort(-size)
    return FAR * float(size[order][np.argmax(games[order].cumsum() > few)])


def _identified(graph: Graph | Contests, x: Floats) -> tuple[Mask, bool]:
    """The features that neither differences between items nor earlier features explain."""
    played, groups = (graph.won + graph.lost > 0).astype(np.float64), graph.groups
    system, items, linear, basis = graph.gram(played), graph.design, LinearSolver(), list[Floats]()
    identified, solved = np.zeros(x.shape[1], np.bool_), True
    for feature, column in enumerate(x.T):
        values, totals = column * played, np.zeros((graph.n, 2))
        items.accumulate(ALL, values, played, totals)
        by_item = linear.solve(system, groups, totals[:, 0].copy(), 1e-7)
        solved &= by_item.solved
        rest = values - items.predict(by_item.solution, ALL) * played
        for earlier in basis:
            rest -= dot(earlier, rest) * earlier
        if dot(rest, rest) > 1e-9 * dot(values, values):
            identified[feature] = True
            basis.append(rest / np.sqrt(dot(rest, rest)))
    return identified, solved
