"""Choose pairs to compare next. This needs a ranking's `candidates`, and no fit.

Items are given turns, turns are paired with near equals, and pairs that would tell little are
drawn again. `benchmarks.pairs` chose the constants.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from duelrank import limits
from duelrank.errors import OptionError, quote

Goal = Literal["top", "order"]
Pair = tuple[str, str]
Numbers = NDArray[np.float64]
Items = NDArray[np.intp]

EXPLORE = 0.03  # the share of turns that go to items by how rarely they were seen
ALIVE, GREED = 0.05, 3.0  # While games are few, a doubt below the first is raised to the second.
JOIN = 0.5  # the largest share of pairs that join items to a main group that holds most of them
# In score, how far from equal opponents may be. Contenders for the top are near equals already.
BLUR = {"top": 2.0, "order": 0.3}
RECENT = 6  # pairs before one comes back
REDRAWS = 24


class Recent:
    """The pairs that one caller has just had. Threads may share it."""

    def __init__(self) -> None:
        self.pairs = deque[Pair](maxlen=RECENT)


def suggest(
    candidates: pl.DataFrame,
    count: int,
    goal: Goal = "top",
    random: Generator | None = None,
    recent: Recent | None = None,
) -> list[Pair]:
    """Draw `count` pairs at random, so that concurrent callers get different ones.

    `views.candidates` has the columns. `recent` is kept clear of, and brought up to date.
    """
    if goal not in ("top", "order"):
        raise OptionError(f"goal {quote(goal)} is neither top nor order")
    if not 0 <= count <= limits.PAIRS:
        raise OptionError(f"count must be from 0 to {limits.PAIRS:,}")
    n, random, recent = len(candidates), random or np.random.default_rng(), recent or Recent()
    if n < 2 or not count:
        return []
    score, p_top, games, main = (
        candidates[name].to_numpy() for name in ("score", "p_top", "games", "main")
    )
    if goal == "top":
        weight = _weights(p_top, games)
        turns = _by_weight(weight, 2 * count, random)
    else:
        # From more turns than are needed, so that even one pair has near equals to choose from.
        weight, turns = np.full(n, 1 / n), _by_exposure(games, 2 * max(count, n // 4), random)
    turns = turns[np.argsort(score[turns] + BLUR[goal] * random.normal(size=len(turns)))]
    pairs = random.permutation(turns.reshape(-1, 2))[:count]
    if n / 2 <= main.sum() < n:
        joins = random.random(count) < min(JOIN, 2 * (1 - main.mean()))
        pairs[joins, 0] = random.choice(np.flatnonzero(~main), joins.sum())
        pairs[joins, 1] = random.choice(n, joins.sum(), p=weight * main / (weight @ main))

    news = _news(candidates)
    _redraw(pairs, news, weight, random)
    _spread_out(pairs, candidates["item"], recent, news, weight, random)
    a, b = random.permuted(pairs, axis=1).T
    chosen = list(zip(candidates["item"].gather(a), candidates["item"].gather(b), strict=True))
    recent.pairs.extend(chosen[-RECENT:])
    return chosen


def _weights(p_top: Numbers, games: Numbers) -> Numbers:
    """An item is worth a comparison while it could fall on either side of the cut.

    Early on, those with a faint chance sit out, as in a knockout.
    """
    doubt, rarity = p_top * (1 - p_top), 1 / (1 + games) ** 2
    worth = doubt * np.minimum(doubt / ALIVE, 1) ** (GREED / (1 + np.median(games) / 4)) + 1e-7
    return np.asarray((1 - EXPLORE) * worth / worth.sum() + EXPLORE * rarity / rarity.sum())


def _by_weight(weight: Numbers, count: int, random: Generator) -> Items:
    """Systematic sampling: each item gets its expected number of turns, rounded up or down."""
    order = random.permutation(len(weight))
    points = (random.random() + np.arange(count)) / count
    return order[np.searchsorted(weight[order].cumsum()[:-1], points)]


def _by_exposure(games: Numbers, count: int, random: Generator) -> Items:
    """Each turn goes to the item that has had the fewest."""
    had = games + random.random(len(games))
    ascending = np.sort(had)
    level = ((count + ascending.cumsum()) / np.arange(1, len(had) + 1)).min()
    turns = np.repeat(np.arange(len(had)), np.ceil(level - had).clip(0).astype(np.intp))
    return random.permutation(turns)[:count]


def _news(candidates: pl.DataFrame) -> Callable[[Items], Numbers]:
    """What one more result of each pair would tell, as a share of a first one."""
    n, known, worth, second = len(candidates), np.array([-1]), np.ones(1), 1.0
    if "met" in candidates.columns:
        second = candidates["second"][0]
        met = candidates.select("met").with_row_index().explode("met").unnest("met").drop_nulls()
        other = met["opponent"].replace_strict(candidates["item"], range(n), default=-1).to_numpy()
        keys = np.where(other < 0, -1, met["index"].to_numpy().astype(np.intp) * n + other)
        order = np.argsort(keys)
        known, worth = np.append(-1, keys[order]), np.append(1, met["news"].to_numpy()[order])

    def news(pairs: Items) -> Numbers:
        a, b = pairs.T
        share = (a != b).astype(np.float64)
        for key in (a * n + b, b * n + a):
            place = np.searchsorted(known, key, side="right") - 1
            share *= np.where(known[place] == key, worth[place], 1)
        if second < 1:  # The same holds for a pair that comes twice in this list.
            again = np.ones(len(a), np.bool_)
            again[np.unique(np.minimum(a, b) * n + np.maximum(a, b), return_index=True)[1]] = False
            share[again] *= second
        return np.asarray(share)

    return news


def _redraw(
    pairs: Items, news: Callable[[Items], Numbers], weight: Numbers, random: Generator
) -> None:
    """Keep each pair with the chance of its news. Each new try strays further from the weights."""
    n, doubtful = len(weight), np.arange(len(pairs))
    for attempt in range(REDRAWS):
        doubtful = doubtful[news(pairs)[doubtful] <= random.random(len(doubtful))]
        if not len(doubtful):
            return
        flatter = weight ** max(1 - 2 * attempt / REDRAWS, 0)
        sides = 1 if attempt < REDRAWS // 6 else 2  # At first, one item keeps its turn.
        pairs[doubtful, :sides] = random.choice(
            n, (len(doubtful), sides), p=flatter / flatter.sum()
        )
    same = pairs[:, 0] == pairs[:, 1]
    pairs[same, 0] = (pairs[same, 1] + random.integers(1, n, same.sum())) % n


def _spread_out(
    pairs: Items,
    names: pl.Series,
    recent: Recent,
    news: Callable[[Items], Numbers],
    weight: Numbers,
    random: Generator,
) -> None:
    """Replace the first few pairs where they repeat a recent one. A long list is for a machine."""
    n = len(names)
    had = deque(_sets(recent.pairs.copy()), maxlen=min(RECENT, n * (n - 1) // 4))
    for place in range(min(len(pairs), 2 * RECENT)):
        tries = pairs[place : place + 1]
        if {names[int(item)] for item in pairs[place]} in had:
            tries = np.tile(pairs[place], (REDRAWS, 1))
            tries[0::2, 0] = tries[0::2, 1]  # A pair of one item is redrawn.
            tries[1::2, 1] = tries[1::2, 0]
            _redraw(tries, news, weight, random)
            tries = np.concatenate([tries, (pairs[place] + np.arange(1, min(n, 9))[:, None]) % n])
        named = list(_sets(zip(*(names.gather(side) for side in tries.T), strict=True)))
        best = next((k for k, pair in enumerate(named) if pair not in had), 0)
        pairs[place] = tries[best]
        had.append(named[best])


def _sets(pairs: Iterable[Iterable[str]]) -> Iterable[set[str]]:
    return map(set, pairs)
