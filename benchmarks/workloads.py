"""Simulated comparisons with known true scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Workload:
    truth: np.ndarray  # item i is named f"item-{i}"
    winner: np.ndarray
    loser: np.ndarray
    tied: np.ndarray | None = None

    def frame(self):
        names = item_names(len(self.truth))
        winner, loser = names.gather(self.winner), names.gather(self.loser)
        if self.tied is None:
            return pl.DataFrame({"winner": winner, "loser": loser})
        return pl.DataFrame({"a": winner, "b": loser, "winner": np.where(self.tied, "tie", "a")})


def item_names(count):
    return "item-" + pl.Series(np.arange(count)).cast(pl.String)


def numbers(names):
    return names.str.strip_prefix("item-").cast(pl.Int64).to_numpy()


def play(truth, a, b, random, ties=0.0):
    """A share `ties` of games are tied, in a way that leaves the expected points as they were."""
    a, b = a[a != b], b[a != b]
    p, luck = 1 / (1 + np.exp(truth[b] - truth[a])), random.random(len(a))
    closeness = np.minimum(p, 1 - p)
    tied = np.abs(luck - p) < ties / 2 * closeness / closeness.mean() if ties else None
    return Workload(truth, np.where(luck < p, a, b), np.where(luck < p, b, a), tied)


def uniform_pairs(items, events, random):
    a = random.integers(items, size=events)
    return a, (a + random.integers(1, items, size=events)) % items


def ladder_pairs(truth, events, random, reach=50):
    place = random.integers(len(truth), size=events)
    away = random.integers(1, reach + 1, size=events) * random.choice([-1, 1], events)
    other = np.where((place + away < 0) | (place + away >= len(truth)), place - away, place + away)
    order = np.argsort(truth)
    return order[place], order[other]


def uniform(items, events, seed=0, spread=1.0, ties=0.0):
    random = np.random.default_rng(seed)
    return play(
        random.normal(0, spread, items), *uniform_pairs(items, events, random), random, ties
    )


def ladder(items, events, seed=0, reach=50, ties=0.0):
    """Opponents are within `reach` places of true rank."""
    random = np.random.default_rng(seed)
    truth = random.normal(size=items)
    return play(truth, *ladder_pairs(truth, events, random, reach), random, ties)


def skewed(items, events, seed=0, ties=0.0):
    """Items are drawn by Zipf's law, with exponent 0.9."""
    random = np.random.default_rng(seed)
    weight = np.arange(1, items + 1) ** -0.9
    a, b = random.choice(items, (2, events), p=weight / weight.sum())
    return play(random.normal(size=items), a, b, random, ties)


def matchmade(items, events, seed=0, spread=1.0, ties=0.0):
    """Each round pairs neighbours by a running Elo."""
    random = np.random.default_rng(seed)
    truth, elo, rounds = random.normal(0, spread, items), np.zeros(items), []
    for _ in range(2 * events // items):
        order = np.argsort(elo + random.normal(0, 0.05, items))
        games = play(truth, order[0:-1:2], order[1::2], random, ties)
        tied = games.tied if ties else np.zeros(len(games.winner), bool)
        surprise = 1 / (1 + np.exp(elo[games.winner] - elo[games.loser])) - tied / 2
        change = 0.18 * surprise  # K = 32
        elo[games.winner] += change
        elo[games.loser] -= change
        rounds.append((games.winner, games.loser, tied))
    winner, loser, tied = np.concatenate(rounds, axis=1)
    return Workload(truth, winner, loser, tied.astype(bool) if ties else None)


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
