"""The automatic prior on sparse, ordered and real boards."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from pytest import approx

import duelrank
from benchmarks import coverage, prior, workloads
from duelrank import rank
from tests.engine.plain import column, record


@pytest.mark.parametrize(
    ("pairs", "games", "spread"),
    [
        (workloads.uniform, 3, 1),
        (workloads.uniform, 3, 3),
        (workloads.uniform, 12, 2),
        (workloads.uniform, 30, 3),
        (workloads.matchmade, 6, 1.5),
    ],
)
def test_sparse_boards_have_honest_intervals_and_nearly_the_best_error(pairs, games, spread):
    ratio, covered = prior.sparse(pairs, games, spread, seeds=2)
    assert 0.91 <= covered <= 0.98
    assert ratio < 1.05


def test_a_small_board_does_not_take_its_field_for_narrow():
    def make(seed, ties):
        return workloads.uniform(12, 36, seed, spread=2)

    assert coverage.coverage(make, seeds=60)[0] > 0.91


def test_an_order_without_upsets_grows_surer_with_every_vote():
    def chance(votes):
        events = [e for a, b in combinations(range(10), 2) for e in record(a, b, votes)]
        return rank(events).compare(0, 1)["p_better"]

    assert 0.9 < chance(5) < chance(10) < chance(50)


def test_no_event_makes_a_short_ladder_jump():
    assert prior.largest_jump(workloads.ladder(48, 767, seed=1, reach=11)) < 70


def test_a_short_ladder_keeps_its_spread():
    ladders = (workloads.ladder(48, 767, seed, reach=11) for seed in range(8))
    assert prior.compare(*ladders)["RMSE / best fixed"] < 1.05


def test_a_loser_does_not_inherit_its_one_opponents_rating():
    ladder = workloads.ladder(200, 2_400, reach=10)
    best = f"item-{ladder.truth.argmax()}"
    loss = pl.DataFrame({"winner": [best], "loser": ["winless"]})
    ranks = column(rank(pl.concat([ladder.frame(), loss])), "rank")
    assert ranks[best] < 20 < ranks["winless"]


@pytest.mark.parametrize("folder", ["tennis", "challengers"])
def test_no_winless_player_is_in_a_tours_top_tenth(data, folder):
    table = rank(sorted((data / folder).glob("*.csv"))).table
    assert table.filter(wins=0)["rank"].min() > len(table) / 10


def test_a_field_that_the_results_cannot_order_is_called_so():
    def notes(workload):
        return " ".join(rank(workload.frame()).summary["notes"])

    assert "cannot order" in notes(workloads.ladder(1_000, 3_000))
    assert "cannot order" not in notes(workloads.ladder(1_000, 20_000))


def test_many_ties_do_not_loosen_the_prior():
    drawish = (workloads.uniform(100, 400, seed, ties=0.5) for seed in range(8))
    assert prior.compare(*drawish)["RMSE / best fixed"] < 1.05


def test_idle_teams_do_not_take_the_top_and_idle_days_change_little(data):
    path = data / "football" / "results.csv"
    ranking = rank(path, half_life="1y", top=5)
    chances = ranking.table.sort("p_top", descending=True, nulls_last=True)
    assert chances["item"][0] == "Spain"
    assert chances.filter("provisional")["p_top"].max() < 0.05
    later = column(rank(path, half_life="1y", as_of="2026-12-31"), "rating")["Spain"]
    assert chances["rating_low"][0] < later < chances["rating_high"][0]


def test_no_days_passing_makes_ratings_jump():
    frame = workloads.ladder(60, 900, reach=8).frame().with_columns(time=pl.lit("2026-01-01"))
    board, tables = duelrank.Board(half_life="30d", intervals=False), []
    board.add(frame)
    for day in range(120):
        board.configure(as_of=str(np.datetime64("2026-01-01") + day))
        tables.append(board.refit().table.sort("item")["rating"])
    assert np.abs(np.diff(tables, axis=0)).max() < 25
    assert tables[-1].std() < tables[0].std() / 2


def test_the_prior_is_the_same_for_every_link_in_its_own_units():
    frame = workloads.uniform(300, 1_500).frame()
    logit, probit = (rank(frame, link=link) for link in ("logit", "probit"))
    assert probit.win_probability("item-1", "item-2") == approx(
        logit.win_probability("item-1", "item-2"), abs=0.02
    )


def test_a_board_with_virtual_ties_refits_locally_and_stays_close():
    random = np.random.default_rng(0)
    truth = random.normal(size=4_000)
    a, b = random.choice(4_000, (2, 81_000), p=np.exp(truth / 2) / np.exp(truth / 2).sum())
    frame = workloads.play(truth, a, b, random).frame()
    board = duelrank.Board()
    for batch in (frame[:80_000], *frame[80_000:80_400].iter_slices(10)):
        board.add(batch)
        warm = board.refit()
    assert warm.summary["fit"]["virtual_ties"] > 1
    assert warm.summary["fit"]["iterations"] == 0
    both = rank(frame[:80_400]).table.join(warm.table, on="item")
    assert ((both["score"] - both["score_right"]).abs() / both["se"]).max() < 0.05


def test_without_a_prior_the_error_names_the_smaller_side_of_the_cut():
    circle = record("oak", "elm", 2, 1) + record("elm", "ash", 2, 1)
    with pytest.raises(duelrank.Error, match=r"^'yew' has only lost"):
        rank(circle + record("ash", "yew", 3), prior=0)
