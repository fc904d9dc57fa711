"""Choose the strength λ of the prior from the tallies."""

import math

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.solve.balance import Balance
from duelrank.solve.graph import Graph
from duelrank.solve.laplacian import dot
from duelrank.solve.newton import Newton

BELIEF = 2.0  # as if this many more items had shown a spread of 1, which steadies tiny boards
AGREEMENT = 0.955  # the correlation with a weak-prior fit below which the evidence is not trusted
STRAIN = 0.25  # a step's Rayleigh quotient: near 1 for noise, near 0 where opponents move together
WEAKEST = 1e-8  # From scores that heavy new results contradict, λ would run off to zero.
FEWEST_GAMES = 8  # an item, on average; with fewer, a weak-prior fit is mostly noise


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
        # Where all scores are equal, the forces vanish at any λ, and no later step would settle it.
        for _ in range(1 if np.abs(balance.scores).max() > 1e-3 else 5):
            balance.prior = _evidence_prior(balance)

    newton.solve(0.05, retune=retune)
    items = graph.groups.active.sum()
    evidence, weak = balance.prior, 1 / items
    if evidence > weak and 2 * graph.weight >= FEWEST_GAMES * items:
        balance.prior = weak
        # A ladder's slope shows in the forces only as a share of about 1 / items.
        step = newton.direction(newton.forces()[0], min(0.3 / items, 0.01))[: graph.n]
        if _ridge_hides_order(balance, step):
            balance.draws = True
            balance.scores += step
            balance.evaluate()
            return newton.solve(tolerance)
        balance.prior = evidence
    return newton.solve(tolerance, retune=retune)


def _evidence_prior(balance: Balance) -> float:
    """Solve MacKay's λ = (n - λ·tr H⁻¹) / ‖θ‖², item by item so that no refit is needed."""
    system, prior = balance.system(), balance.prior
    precision = balance.data_stiffness()
    dispersion = balance.dispersion(precision.sum() / 2)
    # θ(λ)² = pull / (precision + λ)²
    pull = (balance.on_items()[0] + system.diagonal * balance.scores) ** 2
    # Uncertain opponents make results worth less, and a group's mean is not estimated at all.
    lost = np.zeros(len(pull))
    _opponents_doubt(system.a, system.b, system.at_a, 1 / system.diagonal, lost)
    free = np.maximum(precision - np.maximum(lost, precision / balance.graph.groups.own_size), 0)
    for _ in range(30):
        inverse = 1 / (precision + prior)
        share = free / (free + prior)
        # The posterior leans outwards from its mode, because curvature falls away from the field.
        square = pull * inverse**2 * (1 + precision * inverse**2 / (2 + 1 / prior))
        count, norm = dispersion * (share.sum() + BELIEF), square.sum() + BELIEF
        # Newton's method on log λ, held back where the evidence is flat.
        slope = (
            1 + dispersion * dot(share, 1 - share) / count - 2 * prior * dot(square, inverse) / norm
        )
        change = min(max(math.log(count / norm / prior) / max(slope, 0.1), -1), 1)
        prior = max(prior * math.exp(change), WEAKEST)
        if abs(change) < 0.02:
            break
    return prior


@kernel
def _opponents_doubt(a: Ints, b: Ints, stiffness: Floats, variance: Floats, lost: Floats) -> None:
    for e in range(len(a)):
        i, j = np.uint32(a[e]), np.uint32(b[e])
        lost[i] += stiffness[e] ** 2 * variance[j]
        lost[j] += stiffness[e] ** 2 * variance[i]


def _ridge_hides_order(balance: Balance, step: Floats) -> bool:
    """Whether `step`, which lifting the ridge brings, moves whole regions and so reorders items.

    Noise moves opponents apart, and strains their edges. It also moves the little-known most.
    """
    system, weight = balance.system(), balance.data_stiffness() ** 2 + 1e-300
    if np.abs(step).max() < 1e-6 or dot(step, system(step)) >= STRAIN * dot(
        step, system.diagonal * step
    ):
        return False
    before, after = (
        scores - np.average(scores, weights=weight)
        for scores in (balance.scores, balance.scores + step)
    )
    spreads = dot(before, weight * before) * dot(after, weight * after)
    return bool(dot(before, weight * after) < AGREEMENT * np.sqrt(spreads))
