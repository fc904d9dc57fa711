"""Dependent votes: how often intervals hold the truth, and `settled` is wrong. All simulated."""

from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

import duelrank
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report

_NOISE = np.random.default_rng(0).normal(size=400)


def clustered(seed, items=20, events=4_000, sizes=0.0, **units):
    """Votes in which each cluster has its own liking for each item, and the population's scores.

    `units` gives each field its number of clusters and the spread of those likings, which varies
    threefold between items. Clusters are drawn by Zipf's law, with the exponent `sizes`.
    """
    random = np.random.default_rng(seed)
    truth, (a, b) = random.normal(0, 0.7, items), w.uniform_pairs(items, events, random)
    margin, variance, columns = truth[a] - truth[b], np.zeros(items), {}
    for field, (clusters, spread) in units.items():
        share = np.arange(1, clusters + 1) ** -sizes
        cluster = columns[field] = random.choice(clusters, events, p=share / share.sum())
        spreads = spread * random.uniform(0.5, 1.5, items)
        liking = random.normal(0, spreads, (clusters, items))
        margin, variance = margin + liking[cluster, a] - liking[cluster, b], variance + spreads**2
    winner = np.where(random.random(events) < expit(margin), "a", "b")
    names = w.item_names(items)
    frame = pl.DataFrame({"a": names.gather(a), "b": names.gather(b), "winner": winner, **columns})
    return frame, _population(truth, variance)


def _population(truth, variance):
    """The scores that endless clusters would give. Likings blur gaps, so they are less spread."""
    noise = np.sqrt(variance[:, None] + variance)[..., None] * np.append(_NOISE, -_NOISE)
    chance, scores = expit((truth[:, None] - truth)[..., None] + noise).mean(axis=2), truth.copy()
    for _ in range(200):
        scores += 2 * (chance - expit(scores[:, None] - scores)).mean(axis=1)
    return scores - scores.mean()


def coverage(seeds, cluster="auto", **design):
    """The share of intervals that hold the truth, and of boards on which errors were widened."""
    covered, widened = [], []
    for seed in range(seeds):
        frame, truth = clustered(seed, **design)
        ranking = duelrank.rank(frame, cluster=cluster)
        table = ranking.table
        covered += list(
            (table["score"] - truth[w.numbers(table["item"])]).abs() < 1.96 * table["se"]
        )
        widened.append(bool(ranking.summary["fit"]["dependence"]))
    return float(np.mean(covered)), float(np.mean(widened))


def repeating_judge(seed, items=30, top=3, calls=6_000, look=100, cluster="auto"):
    """Ask suggested pairs of a judge whose verdict on a pair is drawn once.

    Returns whether the first `settled` was right, or None if it never came. Also whether each
    call was a repeat, from when the repeating showed until two thirds of the pairs were asked.
    """
    random = np.random.default_rng(seed)
    truth = -np.sort(-random.normal(size=items))
    wins = np.triu(random.random((items, items)) < expit(truth[:, None] - truth), 1)
    wins |= np.tril(~wins.T, -1)
    board, asked, repeats = duelrank.Board(top=top, seed=seed, cluster=cluster), set(), []
    board.add_items(range(items))
    for _ in range(calls // look):
        shown = board.refit().summary["fit"]["dependence"].get("pair", 0) > 0.9
        pairs = [(int(a), int(b)) for a, b in board.suggest(look)]
        for pair in map(frozenset, pairs):
            repeats += [pair in asked] * (shown and len(asked) < items * (items - 1) / 3)
            asked.add(pair)
        board.add({"a": a, "b": b, "winner": "a" if wins[a, b] else "b"} for a, b in pairs)
        ranking = board.refit()
        if ranking.summary["top"]["settled"]:
            return set(ranking.top()["item"].cast(int)) == set(range(top)), repeats
    return None, repeats


DESIGNS = {
    "independent, 50 voters and 50 prompts": {"voter": (50, 0), "context": (50, 0)},
    "20 prompts": {"context": (20, 0.7)},
    "20 prompts, weakly": {"context": (20, 0.25)},
    "20 prompts, 4 items": {"context": (20, 0.7), "items": 4, "events": 1_000},
    "20 voters of unequal zeal": {"voter": (20, 0.7), "sizes": 1.0},
    "200 voters of unequal zeal": {"voter": (200, 0.7), "sizes": 1.0},
    "30 voters and 30 prompts": {"voter": (30, 0.5), "context": (30, 0.5)},
}


def main():
    rows = []
    for name, design in DESIGNS.items():
        seeds = 2 if QUICK else 4_000 // design.get("items", 20)
        (covered, widened), (plain, _) = (coverage(seeds, each, **design) for each in ("auto", []))
        shares = {"covered": covered, "as independent": plain, "boards widened": widened}
        rows.append({"votes": name} | {key: f"{share:.1%}" for key, share in shares.items()})
    report("Coverage of 95% intervals on dependent votes", rows)

    rows = []
    for (items, top, look), cluster in product(
        ((10, 1, 10), (30, 3, 30), (100, 10, 200)), ("auto", [])
    ):
        runs = [
            repeating_judge(seed, items, top, 60 * look, look, cluster)
            for seed in range(2 if QUICK else 60)
        ]
        claims, repeats = [claim for claim, _ in runs], [each for _, run in runs for each in run]
        rows.append(
            {
                "board": f"top {top} of {items}",
                "cluster": cluster,
                "runs": len(runs),
                "settled": len(runs) - claims.count(None),
                "wrongly": claims.count(False),
                "repeats once shown": f"{np.mean(repeats):.1%}" if repeats else "",
            }
        )
    report("A judge who always repeats a verdict", rows)


if __name__ == "__main__":
    main()
