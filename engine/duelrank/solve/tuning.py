"""Choose the prior from the tallies. `benchmarks.prior` and `.forecasts` chose the constants.

The evidence takes pairings to say nothing of skill beyond what results say. That holds for random
pairs and for matchmaking, and fails in two ways, each measured from 0 to 1:

ladder  Opponents are near equals. Everyone wins about half, so the evidence finds all equal, and
        its ridge would erase the order.
tour    The strong play more, so an item with few games is not an average one.

As either grows, the pull to the mean gives way to a pull towards each item's own opponents. Every
step is continuous, so no event makes the prior jump.
"""

import math

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, dot, ramp
from duelrank.models.links import Logit
from duelrank.models.prior import Prior
from duelrank.solve.design import Pairs, add_to_ends
from duelrank.solve.evidence import BELIEF, Posterior, propagate
from duelrank.solve.features import Features
from duelrank.solve.graph import Graph
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import LinearSolver

NEWCOMERS = 1.0  # holds an item with one game nearer to the mean than to a far opponent
TOUR_TIES = 2.0
FIRM = 1.5  # the ridge from which those two apply in full
SMOOTHER = (1.1, 2.0)  # Matchmaking stays near the first, and short ladders reach the second.
GAMES = (3.0, 16.0)  # an item; with fewer, noise looks like a ladder and a knockout like a tour
CHANCE = 3.0  # standard errors of a correlation that count for nothing
TOUR = 0.3  # the correlation, beyond those, of a full tour


def paper_prior(graph: Graph) -> Prior:
    """The paper's √(np log n / L), times L because our likelihood sums over events."""
    items = int(graph.groups.active.sum())
    return Prior(math.sqrt(2 * graph.weight / items * math.log(items)))


def auto_prior(graph: Graph, features: Features) -> tuple[Prior, bool]:
    """The prior for the logistic MLE, and whether the solve behind it succeeded."""
    posterior = propagate(graph, features)
    apart = _differences(graph, posterior.means) if graph.x.size else posterior.margins
    items, games = int(graph.groups.active.sum()), graph.won + graph.lost
    # Each pair that met counts in full, so that a half-life does not close this gate.
    enough = ramp(2 * np.maximum(games, games > 0).sum() / items, *GAMES)
    loose = Prior(1 / items, NEWCOMERS, ties=1.0)
    ladder, solved = _ladder(graph, posterior, apart, loose) if enough else (0.0, True)
    ladder, tour = enough * ladder, enough * _tour(graph, posterior.means)
    plain = _ridge_for_mode(graph, posterior, apart)
    ridge = plain * (1 - tour / 2)
    ridge *= min(loose.ridge / ridge, 1) ** ladder
    # In a widely spread field, neither the mean nor an item's opponents say much about it.
    firmness, either = min(plain / FIRM, 1), 1 - (1 - ladder) * (1 - tour)
    ties = ladder + (1 - ladder) * tour * TOUR_TIES * firmness
    return Prior(ridge, NEWCOMERS * either * max(firmness, 0.25), ties), solved


def _ridge_for_mode(graph: Graph, posterior: Posterior, apart: Floats) -> float:
    """The λ that puts the posterior's mode as far out as the evidence's λ puts its mean.

    A fit is a mode, and the likelihood's flat side keeps that nearer to zero than the mean.
    """
    slope, _ = Logit().terms(posterior.margins, graph.won, graph.lost)
    outwards = dot(apart, slope) - dot(apart, posterior.slope)
    change = outwards / (dot(posterior.means, posterior.means) + BELIEF[1])
    return posterior.ridge + float(np.clip(change, -posterior.ridge / 2, 0))


def _ladder(graph: Graph, posterior: Posterior, apart: Floats, loose: Prior) -> tuple[float, bool]:
    """By how much lifting the ridge would bring opponents' scores together, against their spread.

    Matchmaking pairs near equals too, but there the records show it, with the ridge or without.
    """
    games, means, items = graph.won + graph.lost, posterior.means, graph.groups.active.sum()
    # One Newton step from the means, under the loose prior. A virtual tie acts as a spring.
    springs, precision = (
        loose.virtual_ties(games, graph.a, graph.b, graph.games) / 4,
        loose.precision(graph.games),
    )
    weight, totals = posterior.curvature + springs, np.zeros((graph.n, 2))
    add_to_ends(graph.a, graph.b, posterior.slope - springs * apart, weight, weight, totals)
    system = Laplacian(graph.a, graph.b, weight, weight, precision, totals[:, 1] + precision)
    # A ladder's slope shows in the gradient only as a share of about 1 / items.
    gradient, tolerance = totals[:, 0] - precision * means, min(0.3 / items, 1e-3)
    step, _, solved = LinearSolver().solve(system, graph.groups, gradient, tolerance)

    def roughness(scores: Floats, apart: Floats) -> float:
        """1 where opponents' scores are unrelated, and near 0 where they are close."""
        centered, tiny = _centered(graph, scores), 1e-9 * graph.weight
        between = float(np.einsum("e,e,e", games, apart, apart))
        return min((between + tiny) / (float(dot(centered, graph.games * centered)) + tiny), 1.0)

    lifted = means + step
    smoother = math.log(roughness(means, apart) / roughness(lifted, _differences(graph, lifted)))
    return ramp(smoother, *map(math.log, SMOOTHER)), solved


def _tour(graph: Graph, means: Floats) -> float:
    """By the correlation, over games, between a player's score and its log number of games."""
    games = np.maximum(graph.games, 0)
    scores, busy = _centered(graph, means), _centered(graph, np.log1p(games))
    spreads = dot(scores, games * scores) * dot(busy, games * busy)
    correlation = dot(scores, games * busy) / (math.sqrt(spreads) + 1e-9 * graph.weight)
    error = math.sqrt(dot(games * busy, games * busy) / games.sum())
    error /= math.sqrt(dot(busy, games * busy)) + 1e-9
    return ramp(float(correlation) - CHANCE * error, 0, TOUR)


def _differences(graph: Graph, scores: Floats) -> Floats:
    return Pairs(graph.a, graph.b, graph.x[:, :0]).predict(scores, ALL)


def _centered(graph: Graph, values: Floats) -> Floats:
    """Less their mean over each group's games."""
    return values - graph.groups.means(values * graph.groups.shares(np.maximum(graph.games, 0)))
