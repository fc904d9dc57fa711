"""Gradients and Hessians against finite differences, and which step a refit takes."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import duelrank
from benchmarks import workloads
from duelrank.arrays.compiled import ALL
from duelrank.models.links import link_for
from duelrank.models.prior import Prior
from duelrank.solve.equations import evaluate, update
from duelrank.solve.features import Features
from duelrank.solve.graph import Graph
from duelrank.solve.linear.solver import LinearSolver
from duelrank.solve.methods import Mle, Spectral
from duelrank.solve.policy import Lag, Step, choose

PRIORS = [Prior(0.0), Prior(0.7), Prior(0.1, newcomers=2.0, ties=1.5)]


def random_graph(features, items=6, edges=25):
    random, graph = np.random.default_rng(0), Graph(features)
    a, b = (side.astype(np.int32) for side in workloads.uniform_pairs(items, edges, random))
    counts, x = random.poisson(0.4, (edges, 4)) * 1.0, random.normal(size=(edges, features))
    graph.add(items, np.arange(edges, dtype=np.int32), a, b, counts, np.zeros(0), x)
    return graph, random.normal(size=features + items)


def derivative(function, theta, step=1e-5):
    moves = step * np.eye(len(theta))
    return np.array([function(theta + move) - function(theta - move) for move in moves]) / (
        2 * step
    )


def residual_of(equations):
    return lambda theta: equations.residual(evaluate(equations, theta), ALL)[0]


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("features", [0, 2])
@pytest.mark.parametrize("link", ["logit", "probit", stats.hypsecant])
def test_the_gradient_and_hessian_are_the_values_derivatives(link, features, prior):
    graph, theta = random_graph(features)
    objective = Mle(link_for(link)).equations(graph, prior, Features.of(graph))
    point = evaluate(objective, theta)
    gradient, diagonal = objective.residual(point, ALL)
    hessian = np.array([objective.hessian(point)(unit) for unit in np.eye(len(theta))])
    assert gradient == approx(derivative(objective.value, theta), abs=1e-6)
    assert hessian == approx(-derivative(residual_of(objective), theta), abs=1e-5)
    assert diagonal == approx(hessian.diagonal())


@pytest.mark.parametrize("prior", PRIORS[1:])
@pytest.mark.parametrize("fractions", [False, True])
def test_a_walks_flows_are_linear_so_one_step_balances_them(fractions, prior):
    graph, theta = random_graph(0)
    walk = Spectral(fractions).equations(graph, prior, Features.of(graph))
    point = evaluate(walk, theta)
    residual, diagonal = walk.residual(point, ALL)
    assert diagonal == approx(-derivative(residual_of(walk), theta).diagonal(), rel=1e-6)
    step, solved = walk.direction(point, residual, 1e-12, LinearSolver())
    assert solved
    assert residual_of(walk)(theta + step) == approx(0, abs=1e-8)


@pytest.mark.parametrize(
    ("method", "features"), [(Mle(link_for("logit")), 2), (Spectral(False), 0)]
)
def test_updating_the_rows_of_a_moved_item_equals_evaluating_all(method, features):
    graph, theta = random_graph(features)
    equations = method.equations(graph, PRIORS[2], Features.of(graph))
    point = evaluate(equations, theta)
    point.theta[features + 3] += 0.5
    rows = graph.edges_of(np.array([3, 3]), most=1_000)
    assert update(equations, point, rows).totals == approx(
        evaluate(equations, point.theta).totals, abs=1e-5
    )


@pytest.mark.parametrize(
    ("lag", "facts", "step"),
    [
        (Lag(), {"quiet": True}, Step.KEEP),
        (Lag(0.001, 0.001), {"quiet": True}, Step.REVIEW),
        (Lag(0.001, 0.001), {"edges": 100}, Step.REVIEW),
        (Lag(0.3, 0.001), {}, Step.REVIEW),
        (Lag(0.001, 0.001), {}, Step.LOCAL),
        (Lag(0.1, 0.05), {}, Step.SWEEP),
        (Lag(0.001, 0.001), {"local": False}, Step.SWEEP),
        (Lag(0.001, 0.001), {"softness": 50}, Step.SWEEP),
    ],
)
def test_the_policy_takes_the_cheapest_step_that_will_do(lag, facts, step):
    usual = {"edges": 1_000_000, "quiet": False, "local": True, "softness": 1}
    assert choose(lag, **usual | facts) is step


def test_a_linear_solve_that_fails_is_not_taken_for_convergence(monkeypatch):
    def gave_up(multiply, precondition, target, tolerance, most):
        return duelrank.solve.linear.krylov.Answer(0 * target, most, False)

    monkeypatch.setattr("duelrank.solve.linear.solver.conjugate_gradients", gave_up)
    monkeypatch.setattr("duelrank.solve.newton.MOST_STEPS", 5)
    board = duelrank.Board(prior=1)
    board.add([{"a": "oak", "b": "elm", "winner": "tie"}])
    summary = board.refit().summary
    assert not summary["fit"]["converged"]
    assert "did not converge" in summary["notes"][0]


def test_errors_that_cannot_be_solved_for_are_left_out_with_a_note(monkeypatch):
    monkeypatch.setattr("duelrank.certainty.sampling.MOST_STEPS", 1)
    ranking = duelrank.rank(workloads.uniform(1_500, 20_000).frame())
    assert ranking.table["se"].null_count() == 1_500
    assert ranking.summary["top"]["probability"] is None
    assert "standard errors did not converge" in ranking.summary["notes"][0]
