from collections import Counter

import numpy as np
import pytest

import duelrank
from benchmarks import pairs, workloads
from tests.engine.plain import record


def board_of(*batches, **options):
    board = duelrank.Board(seed=0, **options)
    for batch in batches:
        board.add(batch)
    return board


@pytest.mark.parametrize("goal", ["top", "order"])
@pytest.mark.parametrize("count", [2, 3, 30])
def test_items_without_events_are_all_paired_on_both_sides(goal, count):
    board = board_of()
    assert board.suggest(5, goal) == []
    board.add_items(range(count))
    suggested = board.suggest(600, goal)
    assert all(a != b for a, b in suggested)
    assert {a for a, _ in suggested} == {b for _, b in suggested} == set(map(str, range(count)))


def test_suggestions_gather_at_the_cut_and_still_explore():
    board = board_of(workloads.uniform(100, 30_000).frame(), record("rare", "item-0", 1, 1))
    picks = Counter(item for pair in board.suggest(2_000) for item in pair)
    near_cut = board.refit().table["item"][4:18]
    assert sum(picks[item] for item in near_cut) > 2_800
    assert picks["rare"] > 100
    assert board.suggest(20) != board.suggest(20)


def test_separate_groups_are_joined_and_hidden_items_left_out():
    events = record("oak", "elm", 30, 20) + record("elm", "yew", 9, 9) + record("ash", "fir", 9, 9)
    suggested = board_of(events, hidden=["yew"]).suggest(100)
    assert sum((a in ("ash", "fir")) != (b in ("ash", "fir")) for a, b in suggested) > 30
    assert "yew" not in {item for pair in suggested for item in pair}


def test_a_large_board_suggests_its_contenders():
    board = board_of(workloads.uniform(8_000, 200_000).frame())
    leaders = set(board.refit().top(300)["item"])
    assert np.mean([a in leaders for a, _ in board.suggest(500)]) > 0.7


def test_suggested_pairs_find_the_top_sooner(monkeypatch):
    monkeypatch.setattr(pairs, "BUDGETS", {"uniform": 4_000, "top": 4_000})
    exact = {
        goal: sum(pairs.run(goal, seed)[4_000][0] for seed in range(20)) for goal in pairs.BUDGETS
    }
    assert exact["top"] >= exact["uniform"] + 2


def test_a_small_budget_finds_more_of_the_top_than_a_double_elimination():
    ours, theirs = np.sum(
        [pairs.shortlist(seed, spread=2, batch=100) for seed in range(12)], axis=0
    )
    assert ours > theirs


@pytest.mark.parametrize("goal", ["top", "order"])
@pytest.mark.parametrize("count", [1, 4])
def test_a_pair_does_not_come_straight_back(goal, count):
    events = (
        record("oak", "elm", 50, 50) + record("elm", "ash", 90, 1) + record("elm", "yew", 90, 1)
    )
    board = board_of(events, top=1)
    asked = [frozenset(pair) for _ in range(40) for pair in board.suggest(count, goal)]
    assert all(len(set(asked[start : start + 4])) == 4 for start in range(len(asked) - 3))


@pytest.mark.parametrize("count", [1, 25])
def test_the_whole_order_gives_every_item_its_share_of_games(count):
    random, board = np.random.default_rng(0), board_of()
    truth = random.normal(size=30)
    board.add_items(range(30))
    for _ in range(300 // count):
        a, b = np.array(board.suggest(count, "order"), int).T
        games = workloads.play(truth, a, b, random)
        board.add({"winner": w, "loser": v} for w, v in zip(games.winner, games.loser, strict=True))
    table = board.refit().table
    assert np.ptp((table["wins"] + table["losses"]).to_numpy()) <= 4
