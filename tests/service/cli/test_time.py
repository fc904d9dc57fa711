import json

import polars as pl
import pytest
from typer.testing import CliRunner

import duelrank
from benchmarks import games
from duelrank_service.cli import app

EVENTS = games.wandering(12, 600, 140, 100).events


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("options", [{}, {"ties": "model"}, {"drift": 100}])
def test_a_forecast_agrees_with_compare(options):
    board = duelrank.Board(side_advantage=True, **options)
    board.add(
        EVENTS.with_columns(
            winner=pl.when(pl.col("a") == "p3").then(pl.lit("tie")).otherwise("winner")
        )
    )
    odds = board.forecast([{"a": ["p1", "p2"], "b": ["p4", "p5"]}]).row(0, named=True)
    found = board.refit().compare(["p1", "p2"], ["p4", "p5"], {"side a": 1})
    for name in ("p_win", "p_tie", "p_loss"):
        assert odds[name] == pytest.approx(found[name], abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"drift": "auto"}, {"window": "4w"}])
def test_no_forecast_sees_its_own_period(options):
    past = [{"winner": w, "loser": x, "time": "2024-01-01"} for w, x in ["ab", "ab", "ab", "ba"]]

    def expected(winner, loser):
        last = [{"winner": winner, "loser": loser, "time": "2024-01-08"}] * 50
        found = duelrank.backtest(past + last, start="2024-01-08", **options)
        return [each["calibration"][0]["forecast"] for each in (found, found["elo"])]

    assert expected("a", "b") == pytest.approx(expected("b", "a"))


def test_an_order_is_one_event_and_needs_a_time():
    orders = games.orders(12, 200, 4).events
    with pytest.raises(duelrank.Error, match="needs events with a time"):
        duelrank.backtest(orders)
    found = duelrank.backtest(orders.with_columns(time=games.START + 400 * pl.row_index()))
    assert found["period"] == "1h" and 85 < found["events"] <= 101 and found["log_loss"] < 0.66


def test_commands(tmp_path):
    fixture = pl.DataFrame({"a": ["p1"], "b": ["new"]})
    pl.concat([EVENTS, fixture], how="diagonal").write_csv(file := tmp_path / "games.csv")
    assert "periods of 1w" in run("backtest", file) or "periods of 1d" in run("backtest", file)
    assert "new?" in run("rank", file, "--forecast")
    assert run("rank", file, "--forecast", "--format", "csv").strip().endswith(",new")
    history = "rank", file, "--drift", 100, "--history", "p1", "--history", "p2"
    assert "±" in run(*history, "--plot", tmp_path / "h.svg")
    assert ">p2<" in (tmp_path / "h.svg").read_text()
    assert {row["item"] for row in json.loads(run(*history, "--format", "json"))} == {"p1", "p2"}
    assert "p1+p2 wins" in run("compare", file, "p1+p2", "p3+p4")
    assert "newcomers: x" in run("balance", file, "p1", "p2", "p3", "x")
