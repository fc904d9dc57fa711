"""Simulated team games, finishing orders and wandering scores, with the truth behind them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

START = 1_600_000_000
YEAR = 365 * 86_400


@dataclass
class Games:
    truth: np.ndarray  # by item, or under drift by day and item
    events: pl.DataFrame

    def errors(self, table):
        """Each row's error in score, about the mean of the items in the table."""
        truth = (self.truth if self.truth.ndim == 1 else self.truth[-1])[numbers(table["item"])]
        return table["score"].to_numpy() - table["score"].mean() - (truth - truth.mean())

    def coverage(self, table):
        return float(np.mean(np.abs(self.errors(table)) < 1.96 * table["se"].to_numpy()))


def numbers(names):
    return names.str.slice(1).cast(pl.Int64).to_numpy()


def named(items):
    """A column of names, or of lists of them."""
    names = ("p" + pl.Series(np.arange(items.max() + 1)).cast(pl.String)).gather(items.ravel())
    return names if items.ndim == 1 else names.reshape(items.shape).arr.to_list()


def lobbies(items, games, size, random):
    """(games, size): distinct items, at random."""
    rounds = -(-games // (items // size))
    order = random.permuted(np.tile(np.arange(items), (rounds, 1)), axis=1)
    return order[:, : items // size * size].reshape(-1, size)[:games]


def duels(a, b, margin, random):
    won = margin + random.logistic(size=len(margin)) > 0
    return pl.DataFrame({"a": named(a), "b": named(b), "winner": np.where(won, "a", "b")})


def teams(items, games, size, spread=1.0, seed=0, against=None, extra=0.0, permanent=False):
    random = np.random.default_rng(seed)
    truth, other = random.normal(0, spread, items), against or size
    lobby = lobbies(items, games, size + other, random)
    if permanent:
        lobby = (size * lobbies(items // size, games, 2, random)).repeat(size, axis=1)
        lobby += np.tile(np.arange(size), 2)
    a, b = lobby[:, :size], lobby[:, size:]
    margin = truth[a].sum(axis=1) - truth[b].sum(axis=1) + extra * (size - other)
    return Games(truth, duels(a, b, margin, random))


def orders(items, games, size, spread=1.0, seed=0):
    random = np.random.default_rng(seed)
    truth, lobby = random.normal(0, spread, items), lobbies(items, games, size, random)
    finish = np.argsort(-(truth[lobby] + random.gumbel(size=lobby.shape)), axis=1)
    return Games(truth, pl.DataFrame({"order": named(np.take_along_axis(lobby, finish, axis=1))}))


def wandering(items, games, days, drift, spread=1.0, seed=0):
    """`drift` is in rating points a year."""
    random = np.random.default_rng(seed)
    steps = random.normal(0, drift * np.log(10) / 400 / 365**0.5, (days, items))
    steps[0] = random.normal(0, spread, items)
    truth, day = steps.cumsum(axis=0), np.sort(random.integers(days, size=games))
    a = random.integers(items, size=games)
    b = (a + random.integers(1, items, size=games)) % items
    events = duels(a, b, truth[day, a] - truth[day, b], random)
    return Games(truth, events.with_columns(time=START // 86_400 * 86_400 + day * 86_400))
