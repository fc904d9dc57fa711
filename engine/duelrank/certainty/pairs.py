"""Choose pairs to compare next. This needs a ranking's `candidates`, and no fit."""

from typing import Literal

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.errors import OptionError, quote

Goal = Literal["top", "order"]

EXPLORE = 0.1  # the share of picks that go to items by how rarely they were seen
JOIN = 0.5  # the largest share of pairs that go to items outside the main group
RIVALS = 8  # For the whole order, an opponent comes from about this many places away.


def suggest(
    candidates: pl.DataFrame,
    count: int,
    goal: Goal = "top",
    random: np.random.Generator | None = None,
) -> list[tuple[str, str]]:
    """Draw `count` pairs at random, so that concurrent callers get different ones.

    `candidates` has the columns item, score, se, p_top, games and main (in the ranked group).
    """
    if goal not in ("top", "order"):
        raise OptionError(f"goal {quote(goal)} is neither top nor order")
    if not 0 <= count <= limits.PAIRS:
        raise OptionError(f"count must be from 0 to {limits.PAIRS:,}")
    n, random = len(candidates), random or np.random.default_rng()
    if n < 2:
        return []
    score, se, p_top, games, main = (
        candidates[name].to_numpy() for name in ("score", "se", "p_top", "games", "main")
    )
    # An item is worth a comparison while it could fall on either side of the cut.
    worth = (p_top * (1 - p_top) if goal == "top" else se**2) * main
    rarity = 1 / (1 + games) ** 2
    weight = EXPLORE * rarity / rarity.sum() + 1e-12
    if worth.any():
        weight += (1 - EXPLORE) * worth / worth.sum()
    weight /= weight.sum()

    first = random.choice(n, count, p=weight)
    if goal == "top":
        second = _other_than(first, weight, random)
    else:
        order = np.argsort(score)
        reach = max(RIVALS, n // 8)
        away = random.integers(1, min(reach, n // 2) + 1, count) * random.choice([-1, 1], count)
        place = np.argsort(order)[first]
        second = order[
            np.where((place + away < 0) | (place + away >= n), place - away, place + away)
        ]

    if main.any() and not main.all():
        outside = np.flatnonzero(~main)
        joins = np.flatnonzero(random.random(count) < min(JOIN, 0.1 + 2 * len(outside) / n))
        first[joins] = random.choice(outside, len(joins))
        second[joins] = random.choice(np.flatnonzero(main), len(joins))

    swap = random.random(count) < 0.5
    a, b = np.where(swap, second, first), np.where(swap, first, second)
    return list(zip(candidates["item"].gather(a), candidates["item"].gather(b), strict=True))


def _other_than(first: np.ndarray, weight: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draw by weight, stepping over each first item's own stretch of the distribution."""
    ends = np.cumsum(weight)
    point = random.random(len(first)) * (1 - weight[first])
    point += weight[first] * (point >= ends[first] - weight[first])
    second = np.minimum(np.searchsorted(ends, point, side="right"), len(weight) - 1)
    return np.asarray(np.where(second == first, (first + 1) % len(weight), second))
