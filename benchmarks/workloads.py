"""Simulated comparisons with known true scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Workload:
    truth: np.ndarray  # item i is named f"item-{i}"
    winner: np.ndarray
    loser: np.ndarray

    def frame(self):
        names = item_names(len(self.truth))
        return pl.DataFrame(
            {"winner": names.gather(self.winner), "loser": names.gather(self.loser)}
        )


def item_names(count):
    return "item-" + pl.Series(np.arange(count)).cast(pl.String)


def numbers(names):
    return names.str.strip_prefix("item-").cast(pl.Int64).to_numpy()


def play(truth, a, b, random):
    a, b = a[a != b], b[a != b]
    won = random.random(len(a)) < 1 / (1 + np.exp(truth[b] - truth[a]))
    return Workload(truth, np.where(won, a, b), np.where(won, b, a))


def uniform_pairs(items, events, random):
    a = random.integers(items, size=events)
    return a, (a + random.integers(1, items, size=events)) % items


def ladder_pairs(truth, events, random, reach=50):
    place = random.integers(len(truth), size=events)
    away = random.integers(1, reach + 1, size=events) * random.choice([-1, 1], events)
    other = np.where((place + away < 0) | (place + away >= len(truth)), place - away, place + away)
    order = np.argsort(truth)
    return order[place], order[other]


def uniform(items, events, seed=0, spread=1.0):
    random = np.random.default_rng(seed)
    return play(random.normal(0, spread, items), *uniform_pairs(items, events, random), random)


def ladder(items, events, seed=0, reach=50):
    """Opponents are within `reach` places of true rank."""
    random = np.random.default_rng(seed)
    truth = random.normal(size=items)
    return play(truth, *ladder_pairs(truth, events, random, reach), random)


def skewed(items, events, seed=0):
    """Items are drawn by Zipf's law, with exponent 0.9."""
    random = np.random.default_rng(seed)
    weight = np.arange(1, items + 1) ** -0.9
    a, b = random.choice(items, (2, events), p=weight / weight.sum())
    return play(random.normal(size=items), a, b, random)


def matchmade(items, events, seed=0, spread=1.0):
    """Each round pairs neighbours by a running Elo."""
    random = np.random.default_rng(seed)
    truth, elo, rounds = random.normal(0, spread, items), np.zeros(items), []
    for _ in range(2 * events // items):
        order = np.argsort(elo + random.normal(0, 0.05, items))
        games = play(truth, order[0:-1:2], order[1::2], random)
        change = 0.18 / (1 + np.exp(elo[games.winner] - elo[games.loser]))  # K = 32
        elo[games.winner] += change
        elo[games.loser] -= change
        rounds.append((games.winner, games.loser))
    return Workload(truth, *np.concatenate(rounds, axis=1))


def divisions(items, events, seed=0, count=5):
    """Divisions by true skill, with 5% of games between adjacent ones."""
    random = np.random.default_rng(seed)
    truth, size = random.normal(size=items), items // count
    home = random.integers(count, size=events)
    step = (random.random(events) < 0.05) * np.where(home == count - 1, -1, 1)
    a, b = (
        np.argsort(truth)[d * size + random.integers(size, size=events)]
        for d in (home, home + step)
    )
    return play(truth, a, b, random)


NAMED = {
    "arena": lambda seed=0: uniform(200, 1_000_000, seed),
    "wide": lambda seed=0: uniform(10_000, 1_000_000, seed),
    "sparse": lambda seed=0: uniform(100_000, 2_000_000, seed),
    "skewed": lambda seed=0: skewed(100_000, 2_000_000, seed),
    "ladder": lambda seed=0: ladder(10_000, 1_000_000, seed),
    "huge": lambda seed=0: uniform(1_000_000, 10_000_000, seed),
}
