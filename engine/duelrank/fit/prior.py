"""Choose the strength λ of the prior from the tallies."""

import math

import numpy as np

from duelrank.compiled import Floats
from duelrank.fit.balance import Balance
from duelrank.fit.graph import Graph
from duelrank.fit.laplacian import dot
from duelrank.fit.newton import Newton

BELIEF = 2.0  # as if this many more items had shown a spread of 1, which steadies tiny boards
AGREEMENT = 0.9  # the correlation with a weak-prior fit below which the evidence is not trusted


def paper_prior(graph: Graph) -> float:
    """The paper's √(np log n / L), times L because our likelihood sums over events."""
    items = int(graph.groups.active.sum())
    return math.sqrt(2 * graph.weight / items * math.log(items))


def fit_with_auto_prior(newton: Newton, tolerance: float) -> bool:
    """Fit with the λ that the evidence favours, unless that would change the order of items.

    The evidence takes pairings to say nothing about skill. On a ladder or in divisions everyone
    wins about half, it concludes that all are equal, and its λ erases the ranking. There the
    ridge is made negligible, and virtual draws shrink each item towards its own opponents.
    """
    balance, graph = newton.balance, newton.balance.graph
    if balance.draws:
        balance.draws, balance.prior = False, 1.0
        balance.scores[:] = 0
        balance.evaluate()

    def retune() -> None:
        balance.prior = _evidence_prior(balance)

    newton.solve(0.05, retune=retune)
    evidence, weak = balance.prior, 1 / graph.groups.active.sum()
    if evidence > weak:
        balance.prior = weak
        step = newton.direction(newton.forces()[0], 0.01)[: graph.n]
        if (
            _correlation(balance.scores, balance.scores + step, balance.data_stiffness())
            < AGREEMENT
        ):
            balance.draws = True
            balance.scores += step
            balance.evaluate()
            return newton.solve(tolerance)
        balance.prior = evidence
    return newton.solve(tolerance, retune=retune)


def _evidence_prior(balance: Balance) -> float:
    """Solve MacKay's λ = (n - λ·tr H⁻¹) / ‖θ‖², taking H as diagonal so that no refit is needed."""
    force, stiffness = balance.on_items()
    precision = balance.data_stiffness()
    pull = (force + stiffness * balance.scores) ** 2  # θ(λ)² = pull / (precision + λ)²
    free = precision * (1 - 1 / balance.graph.groups.own_size)  # A group's mean is not estimated.
    prior = balance.prior
    for _ in range(30):
        inverse = 1 / (precision + prior)
        share, square = free * inverse, pull * inverse**2
        count, norm = share.sum() + BELIEF, square.sum() + BELIEF
        # Newton's method on log λ, held back where the evidence is flat.
        slope = 1 + prior * (dot(share, inverse) / count - 2 * dot(square, inverse) / norm)
        change = min(max(math.log(count / norm / prior) / max(slope, 0.1), -1), 1)
        prior *= math.exp(change)
        if abs(change) < 0.02:
            break
    return prior


def _correlation(left: Floats, right: Floats, weight: Floats) -> float:
    covariance = np.cov(left, right, aweights=weight + 1e-300, ddof=0)
    if covariance[0, 0] < 1e-12:
        return 1.0  # All scores are equal, under any prior.
    return float(covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1]))
