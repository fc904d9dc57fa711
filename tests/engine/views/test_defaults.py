"""Defaults on the boards and options that people really have."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit

import duelrank
from benchmarks import workloads
from duelrank import rank
from tests.engine.plain import column, record


def test_the_main_group_is_the_one_with_the_most_results():
    chain = pl.DataFrame(list(pairwise(map(str, range(31)))), ["winner", "loser"], orient="row")
    ranks = column(rank(pl.concat([workloads.uniform(30, 5_000).frame(), chain])), "rank")
    assert {item for item, place in ranks.items() if place} == set(workloads.item_names(30))


def test_a_few_stray_results_do_not_block_the_top_and_many_do():
    clear = [event for other in "uvwxyz" for event in record("oak", other, 80, 20)]
    stray = rank(clear + record("fir", "yew", 1), top=1).summary
    assert stray["top"]["settled"]
    assert "cannot settle" not in stray["notes"][0]
    assert not rank(clear + record("fir", "yew", 60, 40), top=1).summary["top"]["settled"]


def voters_of(events):
    board = duelrank.Board()
    board.add(events)
    return board.voters()


def test_on_a_sparse_board_honest_voters_fit_and_a_coin_does_not():
    random = np.random.default_rng(0)
    truth, (a, b) = random.normal(0, 2, 200), workloads.uniform_pairs(200, 1_500, random)
    voter = np.arange(1_500) % 10
    won = random.random(1_500) < np.where(voter == 0, 0.5, expit(truth[a] - truth[b]))
    report = voters_of(
        pl.DataFrame({"a": a, "b": b, "winner": np.where(won, a, b), "voter": voter})
    )
    assert report["voter"][0] == "0"
    assert report["infit"][0] > 1.4
    assert report["infit"][1:].mean() == approx(1, abs=0.15)


def test_side_bias_is_within_one_and_only_for_events_with_sides():
    crowd = [{"winner": "oak", "loser": "elm", "voter": f"u{k % 5}"} for k in range(90)]
    crowd += [{"winner": "elm", "loser": "oak", "voter": f"u{k % 5}"} for k in range(10)]
    bias = dict(
        voters_of(crowd + record("oak", "elm", 0, 3, voter="odd"))["voter", "side_bias"].rows()
    )
    assert bias == {"odd": approx(-1)} | dict.fromkeys(f"u{k}" for k in range(5))


def test_a_sides_advantage_is_noted_and_one_option_fits_it():
    random = np.random.default_rng(0)
    truth, (a, b) = random.normal(size=10), workloads.uniform_pairs(10, 4_000, random)
    won = random.random(4_000) < expit(truth[a] - truth[b] + 0.4)
    frame = pl.DataFrame({"a": a, "b": b, "winner": np.where(won, "a", "b")})
    assert "Side a (left or first) has an advantage" in rank(frame).summary["notes"][0]
    board = duelrank.Board(side_advantage=True)
    unsided = [{"winner": 1, "loser": 2}]
    for batch in (frame[:3_000], frame[3_000:], unsided):
        board.add(batch)
        ranking = board.refit()
    expected = rank([frame.with_columns(x=1), pl.DataFrame(unsided)], features="x")
    assert ranking.summary["notes"] == []
    assert column(ranking) == approx(column(expected), abs=1e-3)
    assert ranking.summary["fit"]["effects"]["side a"]["value"] == approx(0.4, abs=0.1)


@pytest.mark.parametrize(
    ("options", "cause", "note"),
    [
        ({"hidden": "gpt 4"}, "nearest is 'GPT-4'", "in hidden"),
        ({"exclude_voters": "15,70"}, "repeating the flag", "in exclude_voters"),
        ({"exclude_voters": "150"}, "nearest is '15'", "in exclude_voters"),
        ({"features": "lenght"}, "nearest is 'length'", "feature 'lenght'"),
    ],
)
def test_a_mistyped_name_stops_a_batch_and_is_noted_on_a_board(options, cause, note):
    frame = pl.DataFrame({"winner": ["GPT-4"], "loser": "oak", "voter": "15", "length": 1.0})
    with pytest.raises(duelrank.Error, match=cause):
        rank(frame, **options)
    board = duelrank.Board(**options)
    board.add(frame)
    assert note in " ".join(board.refit().summary["notes"])


HOURLY = [{"winner": "oak", "loser": "elm", "time": 1_700_006_400 + 3_600 * k} for k in range(49)]


@pytest.mark.parametrize("hours", [23, 24, 25, 48])
def test_a_window_in_hours_has_so_many_hourly_events(hours):
    assert rank(HOURLY, window=f"{hours}h").summary["events"] == hours


def test_a_moment_inside_a_boards_grain_is_refused():
    with pytest.raises(duelrank.Error, match="time_grain"):
        duelrank.Board(as_of="2023-11-15T09:00")
    assert rank(HOURLY, as_of="2023-11-15T09:00").summary["events"] == 10


def test_the_span_is_that_of_the_events_that_count():
    def on(date, **more):
        return record("oak", "elm", 2, 1, time=date, tags={"year": date[:4]}, **more)

    events = on("2024-03-01") + on("2025-06-02") + on("2025-09-03")
    whole = {"first": "2024-03-01", "last": "2025-09-03"}
    assert rank(events).summary["span"] == whole
    assert "2024-03-01 to 2025-09-03" in repr(rank(events))
    assert rank(events, split="year").parts["2025"].summary["span"]["first"] == "2025-06-02"
    assert rank(record("oak", "elm", 1)).summary["span"] is None
    board = duelrank.Board()
    for batch in (events, on("2025-12-24"), on("2025-12-24", retract=True)):
        board.add(batch)
        span = board.refit().summary["span"]
    assert span == whole


@pytest.mark.parametrize(
    "options", [{"hidden": "yew"}, {"aliases": {"yew": "oak"}}, {"both_bad": "drop"}]
)
def test_a_files_span_leaves_out_what_its_view_does(options):
    last = {"a": "oak", "b": "yew", "winner": "both_bad", "time": "2025-01-01"}
    ranking = rank([*record("oak", "elm", 2, 1, time="2024-03-01"), last], **options)
    assert ranking.summary["span"] == {"first": "2024-03-01", "last": "2024-03-01"}


def test_a_retracted_pair_leaves_no_trace_in_rank_centralitys_errors():
    events = record("oak", "elm", 6, 3) + record("elm", "ash", 5, 4)
    board = duelrank.Board(method="rank-centrality", prior=1)
    for batch in (events, record("oak", "ash", 1), record("oak", "ash", 1, retract=True)):
        board.add(batch)
        errors = column(board.refit(), "se")
    assert errors == approx(column(rank(events, method="rank-centrality", prior=1), "se"))


def test_an_error_does_not_name_an_item_that_is_hidden_by_its_old_name():
    events = record("old", "oak", 2) + record("oak", "elm", 2, 1)
    with pytest.raises(duelrank.Error, match=r"^a hidden item is unbeaten"):
        rank(events, aliases={"old": "secret"}, hidden="old", prior=0)


def test_an_alias_to_a_new_name_leaves_the_ledger_alone_and_meets_that_name_later():
    board = duelrank.Board(aliases={"Oak": "oak", "OAK": "oak"})
    board.add(record("Oak", "elm", 3, 1) + record("OAK", "elm", 1))
    assert column(board.refit(), "wins") == {"oak": 4, "elm": 1}
    assert "oak" not in board._ledger.names.values
    board.add(record("oak", "elm", 2))
    assert column(board.refit(), "wins") == {"oak": 6, "elm": 1}
