"""The general model's derivatives against finite differences, and its ties against their orders."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from pytest import approx

from duelrank.arrays.compiled import ALL
from duelrank.arrays.lineups import UNPLACED, Lineups
from duelrank.models.links import link_for
from duelrank.models.margins import Margins
from duelrank.models.prior import Prior
from duelrank.solve.equations import evaluate, update
from duelrank.solve.features import Features
from duelrank.solve.joint.contests import Contests, Results
from duelrank.solve.joint.model import Model
from duelrank.solve.joint.timeline import Timeline
from tests.engine.solve.test_objective import derivative, residual_of

ITEMS = 9
EVERY_KIND = [
    ([[0], [1]], [1, 2]),
    ([[2], [0]], [1, 2]),
    ([[0, 1], [2, 3]], [1, 2]),
    ([[4, 5, 6], [7]], [1, 2]),
    ([[3], [1], [8], [5]], [1, 2, 3, 4]),
    ([[0], [8], [2], [6], [4]], [1, 2, 2, 4, 4]),
    ([[7], [6], [5], [4], [3], [2]], [1, 1, 1, 1, 5, UNPLACED]),
    ([[1, 2], [3], [4, 5, 0], [8]], [1, UNPLACED, UNPLACED, UNPLACED]),
]


def contests_of(listed, features=0, weights=None):
    random, r = np.random.default_rng(0), len(listed)
    sides = [side for teams, _ in listed for side in teams]
    lineups = Lineups(
        np.cumsum([0, *(len(teams) for teams, _ in listed)], dtype=np.int32),
        np.cumsum([0, *map(len, sides)], dtype=np.int32),
        np.concatenate(sides, dtype=np.int32),
        np.concatenate([places for _, places in listed], dtype=np.int32),
    )
    duel = np.array([len(teams) == 2 for teams, _ in listed])[:, None]
    counts = random.uniform(0.5, 2, (r, 4)) * (duel | (np.arange(4) == 0))
    if weights is not None:
        counts = np.outer(weights, [1.0, 0, 0, 0])
    x, margin = random.normal(size=(r, features)) * duel, random.normal(size=r)
    contests = Contests(features)
    results = Results(lineups, counts, np.zeros(0), x, margin, random.integers(3, size=r) * 10)
    contests.add(ITEMS, np.arange(r, dtype=np.int32), results)
    return contests


def objective_of(contests, prior=Prior(0.3), drift=False, **model):  # noqa: B008
    model = Model(link_for("logit"), **{"davidson": False, **model})
    if drift:
        model = replace(model, experience=1.0, timeline=Timeline.of(contests, 10), drift=0.02)
    features = Features.of(contests)
    features = replace(features, precision=0 * features.precision + 0.2)
    objective = model.objective(contests, prior, features)
    return objective, np.random.default_rng(1).normal(size=objective.shape[1])


MODELS = [
    {},
    {"prior": Prior(0.1, newcomers=2.0, ties=1.5)},
    {"davidson": True, "margins": Margins(1.0, 0.4, 0.3, 2.0)},
    {"davidson": True, "drift": True, "prior": Prior(0.1, ties=1.5)},
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("listed", [EVERY_KIND[:4], EVERY_KIND[4:5], EVERY_KIND])
def test_the_gradient_and_hessian_are_the_values_derivatives(listed, model):
    objective, theta = objective_of(contests_of(listed, features=2 * (len(listed) > 1)), **model)
    point = evaluate(objective, theta)
    hessian = objective.hessian(point)
    matrix = hessian(np.eye(len(theta)))
    assert objective.residual(point, ALL)[0] == approx(derivative(objective.value, theta), abs=1e-6)
    assert matrix == approx(-derivative(residual_of(objective), theta), abs=1e-5)
    assert hessian(theta) == approx(matrix @ theta)

    noise = hessian.shake(np.random.default_rng(0), 20_000)
    scale = np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    assert noise @ noise.T / 20_000 / scale == approx(matrix / scale, abs=0.04)


def test_an_items_own_block_is_solved_exactly():
    objective, theta = objective_of(contests_of(EVERY_KIND), drift=True)
    hessian, k = objective.hessian(evaluate(objective, theta)), objective.k
    owner = np.append(-1 - np.arange(k), objective.timeline.item)
    own = hessian(np.eye(len(theta))) * (owner[:, None] == owner)
    assert hessian.local.solve(theta)[k:] == approx(np.linalg.solve(own, theta)[k:])
    assert hessian.local.variance[k:] == approx(np.linalg.inv(own).diagonal()[k:])


def test_updating_the_contests_of_a_moved_item_equals_evaluating_all():
    contests = contests_of(EVERY_KIND, features=1)
    objective, theta = objective_of(contests, davidson=True)
    point = evaluate(objective, theta)
    point.theta[objective.k + 3] += 0.5
    rows = contests.edges_of(np.array([3, 3]), most=1_000)
    assert len(rows) < 2 * contests.m
    moved = update(objective, point, rows).totals
    assert moved == approx(evaluate(objective, point.theta).totals, abs=1e-5)


@pytest.mark.parametrize(("tied", "error"), [(2, 1e-9), (3, 0.03), (5, 0.06)])
@pytest.mark.parametrize("after", [0, 2])
def test_a_tie_counts_as_the_mean_over_its_orders(tied, after, error):
    rest, places = [[8], [7]][:after], [1, *[2] * tied, *[8, 9][:after]]
    ways = [[[6], *([item] for item in way), *rest] for way in permutations(range(tied))]
    spelled = [(way, range(1, len(way) + 1)) for way in ways]
    one, theta = objective_of(contests_of([(ways[0], places)], weights=[1]))
    many, _ = objective_of(contests_of(spelled, weights=np.full(len(ways), 1 / len(ways))))
    assert residual_of(one)(theta / 2) == approx(residual_of(many)(theta / 2), abs=error)
