"""Drift: speed beside kickscore, live refits, and how often curves hold the truth."""

import subprocess
import sys
from pathlib import Path

import kickscore
import numpy as np
import polars as pl

import duelrank
from benchmarks import games
from benchmarks.forecasts import tennis
from benchmarks.measure import DATA, QUICK, best_of, report, timed
from benchmarks.teams import refits
from duelrank.options import POINTS

DRIFT = 70  # points a year, on tennis


def with_kickscore(matches):
    """A constant plus a Wiener kernel, fitted to its default tolerance."""
    model, years = kickscore.BinaryModel("logit"), matches["time"].dt.epoch("d") / 365
    kernel = kickscore.kernel.Constant(1) + kickscore.kernel.Wiener(
        (DRIFT / POINTS) ** 2, years.min() - 0.01
    )
    for name in {*matches["winner"], *matches["loser"]}:
        model.add_item(name, kernel=kernel)
    for (winner, loser, _), year in zip(matches.rows(), years, strict=True):
        model.observe([winner], [loser], t=year)
    model.fit()


def on_tennis():
    matches = tennis().select(winner="a", loser="b", time="time").sort("time")
    matches = matches[: 500 if QUICK else None]
    with_kickscore(matches[:200])  # which compiles too
    theirs = timed(lambda: with_kickscore(matches))[0]
    for drift in (DRIFT, "auto"):
        for intervals in (False, True):
            options = {"drift": drift, "intervals": intervals}
            ours = best_of(5, lambda options=options: duelrank.rank(matches, **options).table)[0]
            yield {
                **options,
                "duelrank, s": ours,
                "kickscore, s": theirs,
                "speed-up": theirs / ours,
            }


def on_the_command_line():
    def run(file, *flags):
        command = [sys.executable, "-m", "duelrank_service", "rank", str(file), *flags]
        return best_of(3, lambda: subprocess.run(command, check=True, capture_output=True))[0]

    small, football = (
        run(Path(__file__).parents[1] / "examples" / "votes.csv"),
        DATA / "football" / "results.csv",
    )
    for flags in ([], ["--format", "csv"]):
        seconds = run(football, "--drift", "auto", *flags)
        yield {
            "rows": "all" if flags else "top 10",
            "s": seconds,
            "over a small file": seconds / small,
        }


def live():
    shrink = 50 if QUICK else 1
    events = games.wandering(10_000 // shrink, 1_000_000 // shrink, 730, 100).events
    for drift in (100, "auto"):
        cold, warm = refits(events, 1_000 // shrink, drift=drift)
        yield {"drift": drift, "cold, s": cold, "refit, s": warm, "cold / refit": cold / warm}


def curves(items, count, drift, seed):
    """The drift that is learnt, and the share of points that the curves cover."""
    simulated, board = (
        games.wandering(items, count, 730, drift, seed=seed),
        duelrank.Board(drift="auto"),
    )
    board.add(simulated.events)
    found = board.history([f"p{item}" for item in range(min(items, 50))])
    day = (found["time"].dt.epoch("s") - games.START // 86_400 * 86_400) // 86_400
    field = simulated.truth - simulated.truth.mean(axis=1, keepdims=True)
    truth = pl.Series(1000 + POINTS * field[day, games.numbers(found["item"])])
    held = truth.is_between(found["rating_low"], found["rating_high"]).mean()
    return board.refit().summary["fit"]["drift"]["points"], held


def coverage():
    for case in ((20, 2_000, 100), (200, 20_000, 50), (200, 20_000, 200), (1_000, 10_000, 100)):
        learnt, held = np.mean([curves(*case, seed) for seed in range(1 if QUICK else 10)], axis=0)
        named = dict(zip(("items", "events", "drift"), case, strict=True))
        yield {**named, "learnt": learnt, "covered": f"{held:.1%}"}


def main(parts):
    if "speed" in parts:
        report("Tennis", list(on_tennis()))
        report("All of football, with --drift auto", list(on_the_command_line()))
        report("10,000 items and a million events over two years", list(live()))
    if "coverage" in parts:
        report("Curves over two years", list(coverage()))


if __name__ == "__main__":
    main(sys.argv[1:] or ["speed", "coverage"])
