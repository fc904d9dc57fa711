"""Without a prior: whether the results determine every score.

No chain of wins can say so of teams. Scores that run away, and differences between permanent
partners, both leave the Hessian flat along some direction, which a solve cannot recover.
"""

import numpy as np

from duelrank.arrays.compiled import Ints
from duelrank.solve.equations import Point
from duelrank.solve.joint.objective import Joint
from duelrank.solve.linear.krylov import conjugate_gradients
from duelrank.solve.linear.solver import MOST_STEPS

FLAT = 1e-7  # of a game's information; the faint ridge leaves a runaway score far less
LOST = 0.02  # of a unit move; a determined score comes back to within far less


class Undetermined(Exception):
    def __init__(self, items: Ints) -> None:
        self.items = items


def require_determined(objective: Joint, point: Point) -> None:
    hessian, groups = objective.hessian(point), objective.groups
    games, timeline = objective.outcomes.contests.games, objective.timeline
    information = hessian.diagonal[hessian.k :]
    information = timeline.totals(information) if timeline else information
    loose = groups.active & (information < FLAT * games)
    if not loose.any():
        move = np.random.default_rng(0).standard_normal((len(hessian.diagonal), 4))
        found = conjugate_gradients(hessian, hessian.precondition, hessian(move), 1e-7, MOST_STEPS)
        lost, main = objective.scores(move - found.solution), groups.label
        for root in groups.roots:  # Most of a group is what the rest is measured against.
            lost[main == root] -= np.median(lost[main == root], axis=0)
        loose = groups.active & (np.abs(lost).max(axis=1) > LOST)
    if loose.any():
        raise Undetermined(np.flatnonzero(loose))
