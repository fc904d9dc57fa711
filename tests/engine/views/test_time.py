"""Drift, history and seasons."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from pytest import approx

import duelrank
from benchmarks import games
from duelrank.errors import FitError
from duelrank.options import POINTS
from tests.engine.views.test_lineups import column

DAY = 86_400


def board_of(events, **options):
    board = duelrank.Board(**options)
    board.add(events)
    return board


def test_a_fixed_drift_is_the_mode_of_a_random_walk():
    """Against a dense Newton solve, with a game every 256 days so that periods do not matter."""
    events = games.wandering(4, 60, 5, 0).events
    step = (events["time"].to_numpy() - events["time"].min()) // DAY
    ranking = duelrank.rank(events.with_columns(time=step * 256 * DAY), drift=120, prior=0.5)
    x = np.zeros((60, 5, 4))
    x[np.arange(60), step, games.numbers(events["a"])] = 1
    x[np.arange(60), step, games.numbers(events["b"])] = -1
    assert np.abs(x).sum(axis=0).all()
    walk, x = np.diff(np.eye(5), axis=0), x.reshape(60, -1)
    springs = walk.T @ walk / ((120 / POINTS) ** 2 * 256 / 365) + np.diag([0.5, 0, 0, 0, 0])
    prior, theta, won = (
        np.kron(springs, np.eye(4)),
        np.zeros(20),
        events["winner"].to_numpy() == "a",
    )
    for _ in range(20):
        p = 1 / (1 + np.exp(-x @ theta))
        hessian = x.T * p * (1 - p) @ x + prior
        theta += np.linalg.solve(hessian, x.T @ (won - p) - prior @ theta)
    center = np.eye(4) - 1 / 4
    errors = np.sqrt((center @ np.linalg.inv(hessian)[-4:, -4:] @ center).diagonal())
    table = ranking.table.sort("item")
    assert table["score"].to_numpy() == approx(center @ theta[-4:], abs=1e-7)
    assert table["se"].to_numpy() == approx(errors, rel=0.01)


@pytest.mark.parametrize(("drift", "low", "high"), [(0, 0, 40), (100, 80, 120), (400, 340, 470)])
def test_auto_learns_how_fast_scores_wander_and_its_curves_cover_them(drift, low, high):
    simulated = games.wandering(100, 15_000, 730, drift)
    board = board_of(simulated.events, drift="auto")
    assert low < board.refit().summary["fit"]["drift"]["points"] < high
    assert abs(board.refit().summary["fit"]["drift"]["newcomers"]) < 25
    curves = board.history([f"p{item}" for item in range(50)])
    day = (curves["time"].dt.epoch("s") - simulated.events["time"].min()) // DAY
    field = simulated.truth - simulated.truth.mean(axis=1, keepdims=True)
    truth = pl.Series(1000 + POINTS * field[day, games.numbers(curves["item"])])
    assert truth.is_between(curves["rating_low"], curves["rating_high"]).mean() > 0.92
    assert (
        not drift
        or (curves["rating"] - truth).std()
        > (curves["rating_high"] - curves["rating"]).mean() / 2.3
    )


def test_auto_learns_that_newcomers_start_low():
    random = np.random.default_rng(0)
    talent, played, rows = random.normal(0, 0.5, 200), np.zeros(200), []
    for day in range(1_000):
        a, b = games.lobbies(20 + day * 180 // 1_000, 10, 2, random).T
        strength = talent + 0.4 * np.log1p(played)
        rows.append(
            games.duels(a, b, strength[a] - strength[b], random).with_columns(time=day * DAY)
        )
        played[a], played[b] = played[a] + 1, played[b] + 1
    fit = duelrank.rank(pl.concat(rows), drift="auto").summary["fit"]
    assert fit["drift"]["newcomers"] == approx(0.4 * np.log1p(played).mean() * POINTS, rel=0.3)


def test_an_idle_item_keeps_its_rating_grows_unsure_and_does_not_take_the_top():
    events = games.wandering(20, 6_000, 2_000, 0, seed=3).events
    early = pl.col("time") < pl.col("time").min() + 600 * DAY
    middling = duelrank.rank(events).table["item"][9]
    events = events.filter(early | ((pl.col("a") != middling) & (pl.col("b") != middling)))
    now = duelrank.rank(events, drift=80, top=3)
    assert column(now, "se")[middling] > 2 * now.table["se"].median()
    assert column(now, "p_top")[middling] < 0.1


def test_an_item_that_is_long_gone_keeps_its_rating_and_loses_its_rank():
    events = games.wandering(6, 600, 300, 0).events.to_dicts()
    events += [{"winner": "old", "loser": "p0", "time": "1950-01-01", "weight": 30}]
    ranking = duelrank.rank(events, drift=100)
    [gone] = ranking.table.filter(pl.col("rank").is_null()).to_dicts()
    assert (gone["item"], gone["rating"] > 1000, gone["se"] > 4) == ("old", True, True)
    assert "recent enough" in ranking.summary["notes"][0]


def test_a_ranking_over_years_says_that_it_is_all_time():
    events = [{"order": list("abc"), "time": f"{year}-06-01"} for year in (2020, 2024)]
    [note] = duelrank.rank(events).summary["notes"]
    assert "all-time" in note
    assert "--drift auto" in note
    assert duelrank.rank(events, drift="auto").summary["notes"] == []
    assert duelrank.rank(events[:1]).summary["notes"] == []


def test_the_table_as_of_a_later_date_is_the_same_and_less_sure():
    events = games.wandering(10, 500, 300, 100).events
    now, later = (duelrank.rank(events, drift=100, as_of=at) for at in (None, "2025-01-01"))
    assert column(later) == approx(column(now), abs=1e-6)
    assert (later.table["se"] > 1.5 * now.table["se"]).all()


def test_without_drift_history_is_the_ranking_as_of_each_date():
    events = games.wandering(6, 300, 20, 100).events
    board = board_of(events)
    curve = board.history(["p2"])
    assert curve.columns == ["item", "time", "rating", "rating_low", "rating_high"]
    assert len(curve) == 20
    for point in curve[[3, -1]].to_dicts():
        row = duelrank.rank(events, as_of=point["time"].date()).table.filter(item="p2")
        assert (point["rating"], point["rating_low"]) == approx(row["rating", "rating_low"].row(0))


@pytest.mark.parametrize("options", [{}, {"anchor": {"p0": 1500}}, {"hidden": "p5"}])
def test_a_curve_ends_at_the_table_and_does_not_jump_to_it(options):
    board = board_of(games.wandering(6, 2_000, 400, 100).events, drift=100, **options)
    curve, row = board.history(["p2"]), board.refit().table.filter(item="p2")
    assert curve["rating", "rating_high"].row(-1) == approx(row["rating", "rating_high"].row(0))
    assert curve["rating", "rating_high"].row(-2) == approx(
        curve["rating", "rating_high"].row(-1), abs=12
    )


def test_history_names_what_it_lacks():
    with pytest.raises(FitError, match="needs events with a time"):
        board_of([{"winner": "oak", "loser": "elm"}]).history(["oak"])
    dated = [{"winner": "oak", "loser": "elm", "time": "2024-01-01"}]
    with pytest.raises(FitError, match="not an item"):
        board_of(dated, hidden="elm").history(["elm"])
    assert board_of(dated).history("oak")["time"].to_list() == [datetime(2024, 1, 1, tzinfo=UTC)]


def test_a_season_leaves_out_what_came_before_it():
    events = games.wandering(6, 300, 20, 100).events
    start = events["time"][100]
    season = duelrank.rank(events, since=datetime.fromtimestamp(start, UTC).date())
    assert column(season) == approx(column(duelrank.rank(events.filter(pl.col("time") >= start))))


def test_football_is_led_by_todays_best(data):
    top = duelrank.rank(data / "football" / "results.csv", drift="auto").top()["item"].to_list()
    assert {"Spain", "Argentina", "France", "Brazil"} <= set(top)
    assert not {"Czechoslovakia", "Yugoslavia", "Basque Country"} & set(top)


def test_a_backtest_counts_a_repeated_id_once_and_a_retracted_event_not_at_all():
    events = games.teams(12, 400, 2).events.with_row_index("event_id")
    events = events.with_columns(time=games.START + pl.col("event_id").cast(int) // 20 * DAY)
    stray = {"winner": ["p0", "p1"], "loser": "p2", "time": games.START + 15 * DAY}
    noisy = [{**stray, "retract": True}, *events.to_dicts(), *events[::7].to_dicts(), stray]
    clean, found = (duelrank.backtest(each, period="2d") for each in (events, noisy))
    assert 0.3 < clean["log_loss"] < 0.69
    assert (found["events"], found["log_loss"]) == approx((clean["events"], clean["log_loss"]))
