"""Teams and orders: speed beside choix and openskill, and how often intervals hold the truth."""

import sys

import choix
import numpy as np
import polars as pl
from openskill.models import PlackettLuce

import duelrank
from benchmarks import games
from benchmarks.measure import QUICK, best_of, report, timed

SHRINK = 20 if QUICK else 1


def with_choix(events):
    orders = games.numbers(events["order"].explode()).reshape(len(events), -1).tolist()
    return best_of(2, lambda: choix.ilsr_rankings(np.max(orders) + 1, orders, alpha=1e-3))[0]


def with_openskill(events):
    """One pass, in which sides come best first."""
    if "order" in events:
        played = [[[name] for name in order] for order in events["order"].to_list()]
    else:
        played = [[a, b] if winner == "a" else [b, a] for a, b, winner in events.rows()]
    model = PlackettLuce()
    ratings = {name: model.rating() for sides in played for side in sides for name in side}

    def rate():
        for sides in played:
            rated = model.rate([[ratings[name] for name in side] for side in sides])
            for side, new in zip(sides, rated, strict=True):
                ratings.update(zip(side, new, strict=True))

    return timed(rate)[0]


def refits(events, size, **options):
    """Seconds for the first fit, and the median for a refit after `size` more events."""
    colds, count = [], 20
    for _ in range(2):
        board = duelrank.Board(**options)

        def step(more, board=board):
            board.add(more)
            return board.refit().top(10)

        colds.append(timed(lambda: step(events[: -count * size]))[0])
    later = events[-count * size :].iter_slices(size)
    return min(colds), np.median([timed(lambda more=more: step(more))[0] for more in later])


def speed(name, events, peer):
    def fit(**options):
        return best_of(3, lambda: duelrank.rank(events, **options).top(10))[0]

    fixed, automatic, theirs = fit(prior=1, intervals=False), fit(intervals=False), peer(events)
    cold, warm = refits(events, 100 // SHRINK)
    return {
        "work": name,
        "peer": peer.__name__.removeprefix("with_"),
        "peer, s": theirs,
        "fixed prior, s": fixed,
        "speed-up": theirs / fixed,
        "automatic prior": theirs / automatic,
        "all defaults": theirs / cold,
        "cold / refit": cold / warm,
    }


def benchmark_table(noise, seed):
    """30 models on 50 tasks. The truth is what 4,000 such tasks would give."""
    random = np.random.default_rng(seed)
    skill, own, suits = (
        random.normal(size=30),
        random.normal(0, 0.6, 30),
        random.normal(size=(2, 30)),
    )

    def tasks(count):
        luck = {
            "as the model expects": lambda: random.gumbel(size=(count, 30)),
            "noise that differs by task": lambda: (
                random.normal(0, 1.3, (count, 30)) * np.exp(random.normal(0, 0.7, (count, 1)))
            ),
            "noise that differs by model": lambda: random.normal(0, 1.3, (count, 30)) * np.exp(own),
            "models that suit some tasks": lambda: (
                random.gumbel(size=(count, 30)) + random.normal(size=(count, 2)) @ suits
            ),
        }[noise]()
        task, model = np.indices(luck.shape).reshape(2, -1)
        return pl.DataFrame(
            {"task": task, "model": games.named(model), "score": (skill + luck).ravel()}
        )

    many = duelrank.rank(tasks(4_000), prior=0, intervals=False).table
    return games.Games(many["score"].to_numpy()[games.numbers(many["item"]).argsort()], tasks(50))


def coverage():
    boards = {
        "2v2, 40 games each": (10, lambda seed: games.teams(500, 5_000, 2, seed=seed)),
        "2v2, 6 games each": (10, lambda seed: games.teams(1_000, 1_500, 2, seed=seed)),
        "2v2, permanent partners": (
            10,
            lambda seed: games.teams(400, 4_000, 2, seed=seed, permanent=True),
        ),
        "5v5, 50 games each": (10, lambda seed: games.teams(1_000, 5_000, 5, 0.5, seed)),
        "5v5, twice the spread": (10, lambda seed: games.teams(1_000, 5_000, 5, 1.0, seed)),
        "8 players, 16 games each": (10, lambda seed: games.orders(1_000, 2_000, 8, seed=seed)),
    }
    for noise in (
        "as the model expects",
        "noise that differs by task",
        "noise that differs by model",
        "models that suit some tasks",
    ):
        boards[f"30 models on 50 tasks, {noise}"] = (
            30,
            lambda seed, n=noise: benchmark_table(n, seed),
        )
    for name, (seeds, simulate) in boards.items():
        runs = map(simulate, range(1 if QUICK else seeds))
        held = np.mean([run.coverage(duelrank.rank(run.events).table) for run in runs])
        yield {"board": name, "seeds": seeds, "covered": f"{held:.1%}"}


def main(parts):
    duelrank.rank(games.orders(2_000, 20_000, 8).events)  # loads the compiled code
    if "speed" in parts:
        work = [
            ("20,000 orders of 8, 200 items", games.orders(200, 20_000 // SHRINK, 8), with_choix),
            (
                "100,000 orders of 8, 10,000 items",
                games.orders(10_000, 100_000 // SHRINK, 8),
                with_openskill,
            ),
            (
                "200,000 games of 5v5, 10,000 items",
                games.teams(10_000, 200_000 // SHRINK, 5, 0.5),
                with_openskill,
            ),
        ]
        report("Teams and orders", [speed(name, each.events, peer) for name, each, peer in work])
    if "coverage" in parts:
        report("Coverage of 95% intervals", list(coverage()))


if __name__ == "__main__":
    main(sys.argv[1:] or ["speed", "coverage"])
