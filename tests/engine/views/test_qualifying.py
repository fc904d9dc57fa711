"""Items short of `min_games` or `active_within` keep their rating, and take no place."""

import pytest
from pytest import approx

import duelrank
from benchmarks import workloads
from tests.engine.scheduler.rig import win

LEAGUE = [win(a, b) for a, b in ["xy", "xy", "yx", "yz", "yz", "zy", "xz", "zx"] * 5]
NEWCOMER = [win("new", "x")] * 4


def test_a_newcomer_keeps_its_rating_and_takes_no_place():
    plain = duelrank.rank(LEAGUE + NEWCOMER, top=1).table
    ranking = duelrank.rank(LEAGUE + NEWCOMER, top=1, min_games=5)
    table = ranking.table
    assert plain["item"][0] == "new"
    assert table["item", "rank"].rows() == [("x", 1), ("y", 2), ("z", 3), ("new", None)]
    same = "item", "rating", "rating_low", "wins", "group"
    assert table[same].sort("item").equals(plain[same].sort("item"))
    assert (table["p_top"].sum(), table["worst_rank"].max()) == (approx(1), 3)
    assert table["p_top", "best_rank"].row(3) == (None, None)
    assert "1 items have a rating but no rank" in str(ranking.summary["notes"])
    assert "no chain" not in str(ranking.summary["notes"])
    assert duelrank.rank(LEAGUE + NEWCOMER, min_games=4).table["item", "rank"].row(0) == ("new", 1)


def test_an_idle_item_loses_its_rank_until_it_plays():
    board = duelrank.Board(active_within="1y", min_games=2)
    board.add([event | {"time": "2020-01-01"} for event in NEWCOMER])
    board.add([event | {"time": "2024-01-01"} for event in LEAGUE])
    assert board.refit().table["item", "rank"].row(-1) == ("new", None)
    board.add([NEWCOMER[0] | {"time": "2024-01-02"}])
    assert board.refit().table["item", "rank"].row(0) == ("new", 1)


def test_games_against_a_hidden_item_do_not_qualify():
    events = [*LEAGUE, *NEWCOMER, win("new", "secret")]
    table = duelrank.rank(events, min_games=5, hidden=["secret"]).table
    assert table["item", "rank"].row(-1) == ("new", None)


@pytest.mark.parametrize("least", [10, 22, 99])
def test_the_head_is_the_start_of_the_table_however_few_qualify(least):
    ranking = duelrank.rank(workloads.uniform(1_500, 9_000).frame(), min_games=least)
    table = ranking.table
    assert ranking.head.equals(table.head(30))
    assert (table["rank"].is_not_null() == (table["wins"] + table["losses"] >= least)).all()
    assert table["rank"].is_null().is_sorted()


def test_a_document_says_what_it_covers_and_names_nobody():
    details = {"time": "2026-01-05", "voter": "bo", "tags": {"by": "lab"}}
    events = [event | details for event in [*LEAGUE, win("x", "secret")]]
    events.append(events[0] | {"voter": "ana"})
    options = {"window": "30d", "as_of": "2026-01-31", "where": {"by": ["lab", "secret"]}}
    ranking = duelrank.rank(events, hidden=["secret"], exclude_voters=["ana"], **options)
    assert ranking.summary["covers"] == options | {"where": {"by": ["lab"]}, "excluded_voters": 1}
    assert duelrank.rank(events).summary["covers"] == {}
