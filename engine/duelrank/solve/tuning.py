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
from collections.abc import Callable
from functools import partial

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, dot, ramp
from duelrank.models.links import Logit
from duelrank.models.prior import Prior
from duelrank.solve.design import add_to_ends
from duelrank.solve.evidence import BELIEF, Posterior, propagate
from duelrank.solve.features import Features
from duelrank.solve.graph import Graph
from duelrank.solve.groups import Groups
from duelrank.solve.joint.contests import Contests
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import LinearSolver

NEWCOMERS = 1.0  # holds an item with one game nearer to the mean than to a far opponent
TOUR_TIES = 2.0
FIRM = 1.5  # the ridge from which those two apply in full
SMOOTHER = (1.1, 2.0)  # Matchmaking stays near the first, and short ladders reach the second.
GAMES = (3.0, 16.0)  # an item; with fewer, noise looks like a ladder and a knockout like a tour
CHANCE = 3.0  # standard errors of a correlation that count for nothing
TOUR = 0.3  # the correlation, beyond those, of a full tour


# The log of how much smoother the scores get under a loose prior, and whether that was solved for
Lift = Callable[[Prior, float], tuple[float, bool]]


def fixed_prior(graph: Graph | Contests, option: str | float) -> Prior:
    """The paper's is √(np log n / L), times L because our likelihood sums over events."""
    if option != "paper":
        return Prior(float(option))
    items = int(graph.groups.active.sum())
    return Prior(math.sqrt(graph.games.sum() / items * math.log(items)))


def auto_prior(graph: Graph, features: Features) -> tuple[Prior, bool]:
    """The prior for the logistic MLE of pairs, and whether the solve behind it succeeded."""
    posterior, games = propagate(graph, features), graph.won + graph.lost
    apart = graph.design.predict(posterior.means, ALL) if graph.x.size else posterior.margins
    slope, _ = Logit().terms(posterior.margins, graph.won, graph.lost)
    outwards = float(dot(apart, slope) - dot(apart, posterior.slope))
    plain = ridge_for_mode(posterior.ridge, outwards, posterior.means)
    meetings, lift = 2 * np.maximum(games, games > 0).sum(), partial(_lift, graph, posterior, apart)
    return blend(graph, plain, posterior.means, meetings, lift)


def blend(
    graph: Graph | Contests,
    plain: float,
    means: Floats,
    meetings: float,
    lift: Lift,
    experience: float = 0.0,
) -> tuple[Prior, bool]:
    """From the evidence's `plain` ridge.

    `meetings` are the items' games with each contest in full, so that no half-life closes a gate.
    As far as a model believes in `experience`, it knows where an item with few games stands.
    """
    items = int(graph.groups.active.sum())
    enough, loose = ramp(meetings / items, *GAMES), Prior(1 / items, NEWCOMERS, ties=1.0)
    # A ladder's slope shows in the gradient only as a share of about 1 / items.
    smoother, solved = lift(loose, min(0.3 / items, 1e-3)) if enough else (0.0, True)
    ladder = enough * ramp(smoother, *map(math.log, SMOOTHER))
    tour = enough * _tour(graph.groups, graph.games, means)
    unlike = tour * (1 - experience)
    ridge = plain * (1 - unlike / 2)
    ridge *= min(loose.ridge / ridge, 1) ** ladder
    # In a widely spread field, neither the mean nor an item's opponents say much about it.
    firmness, either = min(plain / FIRM, 1), 1 - (1 - ladder) * (1 - unlike)
    ties = ladder + (1 - ladder) * tour * TOUR_TIES * firmness
    return Prior(ridge, NEWCOMERS * either * max(firmness, 0.25), ties), solved


def ridge_for_mode(ridge: float, outwards: float, means: Floats) -> float:
    """The λ that puts the posterior's mode as far out as the evidence's λ puts its mean.

    A fit is a mode, and the likelihood's flat side keeps that nearer to zero than the mean.
    `outwards` is the objective's slope along the means, at the means.
    """
    return ridge + float(np.clip(outwards / (dot(means, means) + BELIEF[1]), -ridge / 2, 0))


def roughness(between: float, about_mean: float, weight: float) -> float:
    """1 where opponents' strengths are unrelated, and near 0 where they are close.

    Over all games, which have this `weight`, `between` sums the squared gap between the sides, and
    `about_mean` each side's squared distance from the mean.
    """
    return min((between + 1e-9 * weight) / (about_mean + 1e-9 * weight), 1.0)


def _lift(
    graph: Graph, posterior: Posterior, apart: Floats, loose: Prior, tolerance: float
) -> tuple[float, bool]:
    """By how much lifting the ridge would bring opponents' scores together, against their spread.

    Matchmaking pairs near equals too, but there the records show it, with the ridge or without.
    """
    games, means = graph.won + graph.lost, posterior.means
    # One Newton step from the means, under the loose prior. A virtual tie acts as a spring.
    springs = loose.virtual_ties(games, graph.a, graph.b, graph.games) / 4
    precision = loose.precision(graph.games)
    weight, totals = posterior.curvature + springs, np.zeros((graph.n, 2))
    add_to_ends(graph.a, graph.b, posterior.slope - springs * apart, weight, weight, totals)
    system = Laplacian(graph.a, graph.b, weight, weight, precision, totals[:, 1] + precision)
    gradient = totals[:, 0] - precision * means
    step, _, solved = LinearSolver().solve(system, graph.groups, gradient, tolerance)

    def rough(scores: Floats, gap: Floats) -> float:
        off = centered(graph.groups, graph.games, scores)
        between = float(np.einsum("e,e,e", games, gap, gap))
        return roughness(between, float(dot(off, graph.games * off)), graph.weight)

    lifted = means + step
    return math.log(rough(means, apart) / rough(lifted, graph.design.predict(lifted, ALL))), solved


def _tour(groups: Groups, games: Floats, means: Floats) -> float:
    """By the correlation, over games, between a player's score and its log number of games."""
    games = np.maximum(games, 0)
    scores, busy = centered(groups, games, means), centered(groups, games, np.log1p(games))
    spreads = dot(scores, games * scores) * dot(busy, games * busy)
    correlation = dot(scores, games * busy) / (math.sqrt(spreads) + 5e-10 * games.sum())
    error = math.sqrt(dot(games * busy, games * busy) / games.sum())
    error /= math.sqrt(dot(busy, games * busy)) + 1e-9
    return ramp(float(correlation) - CHANCE * error, 0, TOUR)


def centered(groups: Groups, games: Floats, values: Floats) -> Floats:
    """Less their mean over each group's games."""
    return values - groups.means(values * groups.shares(np.maximum(games, 0)))
