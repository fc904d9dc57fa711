import numpy as np
import polars as pl
import pytest
from pytest import approx

import duelrank
from benchmarks import coverage, workloads
from duelrank import rank
from duelrank.certainty.direct import Aged
from tests.engine.plain import column, dense_errors, record, simulate

SHAPES = {
    "sparse": lambda: workloads.uniform(1_500, 12_000),
    "skewed": lambda: workloads.skewed(1_500, 40_000),
    "ladder": lambda: workloads.ladder(1_500, 60_000, reach=20),
    "divisions": lambda: workloads.divisions(2_400, 60_000, count=2),
}


def error_ratios(ranking, frame, anchor=None):
    table = ranking.table
    assert table["group"].max() == 0
    position = {item: k for k, item in enumerate(table["item"])}
    a, b = (frame[side].replace_strict(position).to_numpy() for side in ("winner", "loser"))
    prior = ranking.summary["fit"]["prior"]
    exact = dense_errors(a, b, table["score"].to_numpy(), prior, position.get(anchor))
    return table["se"].to_numpy()[exact > 1e-6] / exact[exact > 1e-6]


@pytest.mark.parametrize("anchor", [None, "item-3"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_standard_error_is_within_five_percent(shape, anchor):
    frame = SHAPES[shape]().frame()
    ranking = rank(frame, anchor={anchor: 1000} if anchor else {})
    assert error_ratios(ranking, frame, anchor) == approx(1, abs=0.05)
    assert ranking.table.head(len(ranking.head)).equals(ranking.head)


def test_errors_stay_right_over_warm_refits():
    frame = workloads.uniform(1_500, 33_000).frame()
    club = pl.DataFrame({"winner": ["x", "y"] * 20 + ["x"], "loser": ["y", "x"] * 20 + ["item-1"]})
    board = duelrank.Board()
    for batch in (frame[:30_000], *frame[30_000:].iter_slices(300), club):
        board.add(batch)
        ranking = board.refit()
    assert error_ratios(ranking, pl.concat([frame, club])) == approx(1, abs=0.05)


@pytest.mark.parametrize("options", [{"method": "spectral"}, {"method": "rank-centrality"}, {}])
def test_probing_agrees_with_the_direct_inverse(options, monkeypatch):
    events = simulate(150, 3_000, seed=3, ties=0.1, effects={} if options else {"length": 0.4})
    direct = rank(events, **options)
    monkeypatch.setattr("duelrank.certainty.sampling.WIDEST", 0)
    probed = rank(events, **options)
    assert column(probed, "se") == approx(column(direct, "se"), rel=0.05)
    for name, effect in direct.summary["fit"]["effects"].items():
        assert probed.summary["fit"]["effects"][name] == approx(effect, rel=1e-3)


@pytest.mark.parametrize("method", ["mle", "spectral", "rank-centrality"])
def test_errors_are_the_spread_of_the_methods_own_scores(method):
    random, truth = np.random.default_rng(0), np.linspace(2, -2, 8)
    a, b = workloads.uniform_pairs(8, 3_000, random)
    frames = (workloads.play(truth, a, b, random).frame() for _ in range(150))
    runs = pl.concat(rank(frame, method=method, prior=0.01).table for frame in frames)
    ratios = runs.group_by("item").agg(pl.col("score").std() / pl.col("se").mean())["score"]
    assert ratios.to_numpy() == approx(1, abs=0.2)
    assert ratios.mean() == approx(1, abs=0.07)


def test_the_spectral_estimate_is_noisier():
    frame = workloads.uniform(50, 20_000, spread=1.5).frame()
    mle, spectral = (rank(frame, method=m).table["se"].mean() for m in ("mle", "spectral"))
    assert spectral > 1.05 * mle


@pytest.mark.parametrize("ties", [0, 0.3])
@pytest.mark.parametrize(
    ("name", "seeds"),
    [("uniform, 100 items", 30), ("skewed, 5,000 items", 1), ("matchmade, spread 1", 2)],
)
def test_intervals_and_rank_ranges_cover_the_truth(name, seeds, ties):
    intervals, ranges = coverage.coverage(coverage.WORKLOADS[name][1], seeds, ties)
    assert 0.93 <= intervals <= 0.97
    assert ranges >= 0.93


@pytest.mark.parametrize(("items", "events"), [(40, 6_000), (3_000, 90_000)])
def test_the_tops_probabilities_are_those_of_the_errors(items, events):
    ranking = rank(workloads.uniform(items, events).frame(), top=3)
    table = ranking.table
    draws = np.random.default_rng(1).normal(table["score"], table["se"], (4_000, items))
    inside = draws >= np.partition(draws, -3)[:, [-3]]
    assert table["p_top"].to_numpy() == approx(inside.mean(axis=0), abs=0.05)
    assert table["p_top"].sum() == approx(3, abs=0.1)
    assert ranking.summary["top"]["probability"] == approx(
        inside[:, :3].all(axis=1).mean(), abs=0.04
    )


def test_the_top_settles_only_when_it_is_clear_and_everything_is_compared():
    clear = record("oak", "elm", 80, 20) + record("elm", "ash", 50, 50)

    def settled(events, **options):
        return rank(events, **options).summary["top"]["settled"]

    assert settled(clear, top=1)
    assert not settled(clear, top=2)
    assert not settled(clear, top=3)
    assert not settled(clear + record("fir", "yew", 1), top=1)
    board = duelrank.Board(top=1)
    board.add(clear)
    board.add_items(["yew"])
    assert not board.refit().summary["top"]["settled"]


def test_without_intervals_there_are_no_certainty_columns():
    ranking = rank(record("oak", "elm", 3, 1), intervals=False)
    assert not {"se", "rating_low", "best_rank", "p_top"} & set(ranking.table.columns)
    assert ranking.summary["top"]["probability"] is None


def test_a_row_is_the_same_however_it_is_read():
    ranking = rank(workloads.uniform(1_800, 5_000).frame(), prior=0.01)
    first = ranking.top(200)
    assert first.equals(ranking.table.head(200))
    assert first.equals(ranking.top(200))


def test_an_error_follows_the_one_opponent_that_it_leans_on():
    def games(winner, loser, wins, losses):
        pairs = [(winner, loser)] * wins + [(loser, winner)] * losses
        return pl.DataFrame(pairs, ["winner", "loser"], orient="row")

    start = [workloads.uniform(1_200, 30_000).frame(), games("x", "y", 60, 40)]
    batches = pl.concat([*start, games("y", "item-1", 7, 1)]), games("y", "item-1", 35, 5)
    board = duelrank.Board(top=1_000, prior=1)
    for batch in batches:
        board.add(batch)
        ranking = board.refit()
    assert error_ratios(ranking, pl.concat(batches)) == approx(1, abs=0.05)


def test_chances_add_up_to_a_large_k():
    ranking = rank(workloads.uniform(2_500, 12_000).frame(), top=1_000)
    assert ranking.table["p_top"].sum() == approx(1_000, rel=0.005)


@pytest.mark.parametrize("shortcut", [False, True])
def test_a_ladders_errors_stay_near_the_exact_ones_between_factorizations(shortcut):
    ladder = workloads.ladder(2_000, 100_000, reach=20)
    events, names = ladder.frame(), workloads.item_names(2_000).gather(ladder.truth.argsort())
    board = duelrank.Board(prior=0.01)
    board.add(events[:-1_000])
    board.refit()
    more = [{"winner": "new", "loser": names[1_990]}, {"winner": names[3], "loser": "other"}]
    more += [{"a": names[1_500], "b": names[900], "winner": "tie", "weight": 20}] * shortcut
    for batch in (events[-1_000:], more):
        board.add(batch)
        live = board.refit()
    assert isinstance(live.source.errors.inverse, Aged) != shortcut
    exact = board.refit()
    both = live.table.join(exact.table, on="item")
    assert (both["se"] / both["se_right"] - 1).abs().max() < 0.05
    assert (both["p_top"] - both["p_top_right"]).abs().max() < 0.06
    assert live.compare("new", "other") == approx(exact.compare("new", "other"), rel=0.03, abs=1e-3)
    assert both["wins"].equals(both["wins_right"], check_names=False)
