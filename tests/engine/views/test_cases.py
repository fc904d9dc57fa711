"""Small inputs that rankers often get wrong."""

import json
import math
import tracemalloc
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from pytest import approx

import duelrank
from duelrank import rank
from tests.engine.plain import column, record

METHODS = ["mle", "spectral", "rank-centrality"]
CHAIN = ["oak", "elm", "ash", "fir"]


def chain(names, wins, losses):
    return [e for a, b in pairwise(names) for e in record(a, b, wins, losses)]


def gap(ranking, a="oak", b="elm"):
    return column(ranking)[a] - column(ranking)[b]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("wins", [3, 1000])
def test_every_gap_of_a_chain_is_its_log_odds(method, wins):
    table = rank(chain(CHAIN, wins, 1), prior=0, method=method).table
    assert table["item"].to_list() == CHAIN
    assert -np.diff(table["score"]) == approx(math.log(wins), abs=1e-7)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("length", [30, 200])
def test_scores_hundreds_apart_are_right_or_a_clear_error(method, length):
    events = chain([f"i{k}" for k in range(length)], 1000, 1)
    if method == "mle":
        ranking = rank(events, prior=0)
        json.dumps(ranking.document(), allow_nan=False)
        assert -np.diff(ranking.table["score"]) == approx(math.log(1000), abs=1e-5)
    else:
        with pytest.raises(duelrank.Error, match="use method mle"):
            rank(events, prior=0, method=method)


@pytest.mark.parametrize("method", METHODS)
def test_an_unbeaten_item_is_finite_by_default_and_an_error_without_a_prior(method):
    events = record("oak", "elm", 2) + record("elm", "ash", 1, 1)
    first = rank(events, method=method).table.row(0, named=True)
    assert (first["item"], first["provisional"]) == ("oak", True)
    assert 300 < first["rating_high"] - first["rating_low"] < 2000
    with pytest.raises(duelrank.Error, match="'oak' is unbeaten"):
        rank(events, prior=0, method=method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prior", [0, 0.1, 5])
def test_a_separate_group_moves_nothing_and_gets_no_rank(method, prior):
    alone = record("oak", "elm", 30, 10)
    both = rank(record("ash", "fir", 2, 1) + alone, prior=prior, method=method)
    assert gap(both) == approx(gap(rank(alone, prior=prior, method=method)), abs=1e-8)
    assert column(both, "rank") == {"oak": 1, "elm": 2, "ash": None, "fir": None}
    assert both.table["group"].to_list() == [0, 0, 1, 1]
    with pytest.raises(duelrank.Error, match="no chain"):
        both.win_probability("oak", "ash")


def test_a_newcomer_has_a_wide_interval_and_runs_repeat():
    events = record("oak", "elm", 30, 20) + record("yew", "oak", 1) + record("elm", "yew", 1)
    ranking = rank(events)
    table, se = ranking.table, column(ranking, "se")
    assert table.select(pl.col("rating").is_between("rating_low", "rating_high").all()).item()
    assert se["yew"] > 1.5 * se["oak"]
    assert column(ranking, "provisional") == {"oak": False, "elm": False, "yew": True}
    assert table.equals(rank(events).table)


@pytest.mark.parametrize("order", [1, -1])
def test_an_even_record_shares_a_rank(order):
    table = rank(record("oak", "elm", 1, 1)[::order], prior=0).table
    assert table.select("rank", "item", "score").rows() == [(1, "elm", 0), (1, "oak", 0)]


def test_only_ties_give_equal_scores():
    table = rank([{"a": "elm", "b": other, "winner": "tie"} for other in ("oak", "ash")]).table
    assert table["score"].to_list() == [0, 0, 0]
    assert table["se"].is_between(0.1, 2).all()


def test_both_bad_is_a_tie_unless_dropped():
    events = [*record("oak", "elm", 2, 1), {"a": "oak", "b": "elm", "winner": "both_bad"}]
    assert gap(rank(events, prior=0)) == approx(0.510826, abs=1e-6)
    dropped = rank(events, prior=0, both_bad="drop")
    assert (gap(dropped), dropped.summary["events"]) == (approx(math.log(2)), 3)


def test_a_winner_who_did_not_play_is_refused_with_its_line(tmp_path):
    (tmp_path / "votes.csv").write_text("a,b,winner\noak,elm,oak\noak,elm,ash\n")
    with pytest.raises(duelrank.Error, match=r"line 3.*'ash'"):
        rank(tmp_path / "votes.csv")


def test_two_items():
    ranking = rank(record("oak", "elm", 5, 2), prior=0, anchor={"elm": 1500})
    assert column(ranking) == approx({"oak": 0.916291, "elm": 0}, abs=1e-6)
    assert column(ranking, "se") == approx({"oak": 0.836660, "elm": 0}, abs=1e-6)
    assert column(ranking, "rating")["elm"] == 1500
    assert len(ranking.top(10)) == 2
    assert ranking.win_probability("oak", "elm") == approx(5 / 7)


def test_errors_are_relative_to_the_mean_or_the_anchor():
    events = chain(CHAIN[:3], 10, 10)
    assert column(rank(events, prior=0), "se")["oak"] == approx(1 / 3, abs=1e-6)
    anchored = rank(events, prior=0, anchor={"ash": 1000})
    assert column(anchored, "se")["oak"] == approx(0.632456, abs=1e-6)
    with pytest.raises(duelrank.Error, match="anchor 'yew'"):
        rank(events, anchor={"yew": 1000})


def test_weights_count_as_events():
    assert gap(rank(record("oak", "elm", 1, 0.5), prior=0)) == approx(math.log(2))
    for weight in (-1, math.inf, math.nan):
        with pytest.raises(duelrank.Error, match="weight"):
            rank(record("oak", "elm", weight))


def test_a_million_events_on_three_items_are_three_tallies():
    board = duelrank.Board()
    for _ in range(10):
        board.add(
            pl.DataFrame({"winner": CHAIN[:3] * 33_334, "loser": ["elm", "ash", "oak"] * 33_334})
        )
    assert board.refit().summary["events"] == 1_000_020
    assert len(board._ledger) == 3


def test_a_ring_takes_memory_by_its_pairs():
    n = 50_000
    items = pl.Series(np.arange(n))
    frame = pl.DataFrame({"a": items, "b": (items + 1) % n})
    frame = pl.concat(frame.with_columns(winner=pl.lit(side)) for side in "aab")
    tracemalloc.start()
    table = rank(frame, prior=0).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6  # A dense matrix would take 20 GB.
    # Each edge has a stiffness of 3/4, and a ring's pseudo-inverse has the diagonal (n² - 1) / 12n.
    assert table["se"].to_numpy() == approx(math.sqrt(n / 12 / 0.75), rel=0.05)


def test_ratings_are_those_of_other_tools():
    events = [*record("oak", "elm", 3, 1), *record("elm", "ash", 2), *record("oak", "ash", 1, 1)]
    table = rank([*events, {"a": "elm", "b": "ash", "winner": "tie"}], prior=0).table
    assert table["rating"].to_list() == approx([1095.10, 1010.06, 894.84], abs=0.005)
    assert table["score"].exp().to_list() == approx([1.728798, 1.059621, 0.545890], abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_an_empty_board_has_an_empty_ranking(method):
    ranking = duelrank.Board(method=method).refit()
    assert ranking.table.schema == rank(record("oak", "elm", 1)).table.schema
    assert ranking.document()["items"] == []
    assert ranking.summary["top"] == {
        "k": 10,
        "probability": None,
        "settled": False,
        "separation": None,
    }


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_extreme_weights_and_features_do_not_poison_a_board(link):
    events = (
        record("oak", "elm", 1e9, 1e-9) + record("elm", "ash", 1e-9) + record("ash", "fir", 5, 3)
    )
    events += record("fir", "oak", 1e9, features={"big": 1e6}) + record(
        "ash", "oak", 2, 1, features={"big": 1e-6}
    )
    ranking = rank(events, link=link)
    assert ranking.summary["fit"]["converged"]
    json.dumps(ranking.document(), allow_nan=False)


@pytest.mark.parametrize("method", METHODS)
def test_an_even_record_shares_a_rank_after_a_warm_refit(method):
    board = duelrank.Board(method=method)
    for wins in range(1, 8):
        for winner, loser in (("oak", "elm"), ("elm", "oak")):
            board.add(record(winner, loser, wins))
            table = board.refit().table
        assert table.select("rank", "item").rows() == [(1, "elm"), (1, "oak")]
