"""What people ask of a ranking next."""

import pickle

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import duelrank
from benchmarks import workloads
from duelrank import rank
from tests.engine.plain import column, design, record, simulate


def dense_covariance(events, ranking):
    names, features, x, _, weight = design(events)
    effects = [ranking.summary["fit"]["effects"][name]["value"] for name in features]
    p = stats.logistic.cdf(x @ [*map(column(ranking).get, names), *effects])
    ridge = ranking.summary["fit"]["prior"] * (np.arange(x.shape[1]) < len(names))
    return np.linalg.inv(x.T @ (x * (weight * p * (1 - p))[:, None]) + np.diag(ridge))


@pytest.mark.parametrize("widest", [0, 1_000])
def test_compare_has_the_dense_error_of_items_teams_and_features(widest, monkeypatch):
    monkeypatch.setattr("duelrank.certainty.sampling.WIDEST", widest)
    events = simulate(6, 120, seed=0, effects={"length": 0.5})
    ranking = rank(events, prior=0.5)
    covariance, scores = dense_covariance(events, ranking), column(ranking)
    for a, b, weights in (("i0", "i1", [1, -1]), (["i0", "i1"], ("i2", "i3"), [1, 1, -1, -1])):
        weights = np.pad(weights, (0, 7 - len(weights))).astype(float)
        found = ranking.compare(a, b, {"length": 2})
        difference, se = (
            weights[:6] @ sorted_values(scores),
            np.sqrt(weights @ covariance @ weights),
        )
        assert (found["difference"], found["se"]) == approx((difference, se), rel=1e-3)
        assert found["p_better"] == approx(stats.norm.cdf(difference / se), abs=1e-3)
        weights[6] = 2
        margin = difference + 2 * ranking.summary["fit"]["effects"]["length"]["value"]
        doubt = stats.norm(margin, np.sqrt(weights @ covariance @ weights))
        assert found["p_win"] == approx(doubt.expect(stats.logistic.cdf), abs=1e-4)
        assert (found["p_tie"], found["p_loss"]) == approx((0, 1 - found["p_win"]))


def sorted_values(by_name):
    return [by_name[name] for name in sorted(by_name)]


def test_compare_forecasts_ties_as_often_as_they_happen():
    ties = [{"a": "oak", "b": "elm", "winner": "tie", "weight": 300}]
    found = rank(record("oak", "elm", 450, 250) + ties).compare("oak", "elm")
    assert [found[name] for name in ("p_win", "p_tie", "p_loss")] == approx(
        [0.45, 0.3, 0.25], abs=0.005
    )


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ("Oak", "elm", "nearest is 'oak'"),
        ("oak", "fir", "no chain"),
        ("oak", "secret", "not an item of this ranking$"),
        (["oak", "elm"], "ash", "differ in size"),
        (["oak", "oak"], ["elm", "ash"], "each once"),
    ],
)
def test_compare_names_what_it_cannot_compare(a, b, cause):
    events = [e for other in ("elm", "ash", "secret") for e in record("oak", other, 2, 1)]
    with pytest.raises(duelrank.Error, match=cause):
        rank(events + record("fir", "yew", 1), hidden="secret").compare(a, b)


def test_several_anchors_set_each_groups_mean_and_move_no_difference():
    events = simulate(6, 120, seed=0)
    island = record("fir", "yew", 3, 1)
    ranking = rank(events + island, prior=1, anchor={"i0": 1500, "i1": 1300, "fir": 2000})
    rating, plain = column(ranking, "rating"), rank(events, prior=1)
    assert ((rating["i0"] + rating["i1"]) / 2, rating["fir"]) == approx((1400, 2000))
    assert ranking.compare("i0", "i4") == approx(plain.compare("i0", "i4"))
    contrasts = np.eye(6) - [0.5, 0.5, 0, 0, 0, 0]
    expected = np.sqrt((contrasts @ dense_covariance(events, plain) @ contrasts.T).diagonal())
    assert sorted_values(column(ranking, "se"))[1:7] == approx(expected, rel=1e-4)


@pytest.mark.parametrize(("games", "spread"), [(12, 1), (20, 0.5), (40, 2)])
def test_reliability_is_the_correlation_of_split_halves(games, spread):
    frame = workloads.uniform(1_500, 1_500 * games, spread=spread).frame()
    first, second = (rank(frame.gather_every(2, offset)) for offset in (0, 1))
    both = first.table.join(second.table, on="item")
    agreement = np.corrcoef(both["score"], both["score_right"])[0, 1]
    assert first.summary["fit"]["reliability"] == approx(agreement, abs=0.06)


@pytest.mark.parametrize(
    "options", [{"top": 1}, {"top": 5}, {"method": "spectral"}, {"intervals": False, "prior": 1}]
)
def test_retracting_the_fragile_events_changes_the_top(options):
    board = duelrank.Board(**options)
    board.add(simulate(20, 3_000, seed=2, ties=0.1))
    before, found = set(board.refit().top()["item"]), board.fragility()
    assert set(board.refit().top()["item"]) == before
    assert sum(result["weight"] for result in found["results"]) == found["events"] < 40
    board.add(result | {"retract": True} for result in found["results"])
    after = set(board.refit().top()["item"])
    assert found["leaves"] in before - after
    assert found["enters"] in after - before


def test_fragility_is_exact_for_two_items_and_absent_without_a_rival():
    board = duelrank.Board(top=1)
    assert board.fragility()["events"] is None
    board.add(record("oak", "yew", 30, 20))
    assert board.fragility()["events"] == 11
    board.configure(top=2)
    assert board.fragility()["events"] is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"prior": "paper"}, {"method": "spectral", "prior": 1}])
def test_fragility_finds_nothing_where_it_would_take_every_event(options):
    board = duelrank.Board(top=1, **options)
    board.add(record("oak", "yew", 2))
    assert board.fragility()["events"] is None


@pytest.mark.filterwarnings("error")
def test_fragility_ranks_nothing_from_events_that_have_faded_away():
    board = duelrank.Board(top=1, half_life="1d")
    board.add(record("oak", "yew", 1, time="2024-12-01"))
    board.add(record("yew", "oak", 1, time="2024-01-01", features={"length": 1}))
    assert board.fragility()["events"] is None


@pytest.mark.parametrize("items", [12, 1_500])
def test_a_ranking_can_be_pickled(items):
    frame = workloads.uniform(items, 12_000).frame()
    ranking = rank(
        frame.with_columns(half=pl.int_range(len(frame)) % 2), split="half", link="probit"
    )
    copy = pickle.loads(pickle.dumps(ranking))
    assert copy.document() == ranking.document()
    assert copy.parts["1"].table.equals(ranking.parts["1"].table)
    assert copy.compare("item-1", "item-2") == ranking.compare("item-1", "item-2")
