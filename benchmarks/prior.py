"""`prior="auto"` against the best fixed prior, which only hindsight can choose."""

from itertools import product

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import duelrank
from benchmarks import workloads as w
from benchmarks.coverage import coverage
from benchmarks.measure import QUICK, report

FIXED = (0.0001, 0.001, 0.01, 0.03, 0.06, 0.1, 0.15, 0.25, 0.5, 1, 2, 4, 10, 30)

WORKLOADS = {
    "uniform, 200 items": lambda seed: w.uniform(200, 20_000, seed),
    "uniform, spread 0.3": lambda seed: w.uniform(1_000, 20_000, seed, spread=0.3),
    "matchmade, spread 0.3": lambda seed: w.matchmade(1_000, 50_000, seed, spread=0.3),
    "matchmade, spread 1": lambda seed: w.matchmade(1_000, 50_000, seed),
    "matchmade, spread 2": lambda seed: w.matchmade(1_000, 50_000, seed, spread=2),
    "3 divisions": lambda seed: w.divisions(1_000, 42_000, seed, count=3),
    "5 divisions": lambda seed: w.divisions(1_000, 42_000, seed, count=5),
    "10 divisions": lambda seed: w.divisions(1_000, 42_000, seed, count=10),
    "ladder, 48 items, reach 11": lambda seed: w.ladder(48, 767, seed, reach=11),
    "ladder, 200 items, reach 50": lambda seed: w.ladder(200, 4_000, seed),
    "ladder, 1,000 items": lambda seed: w.ladder(1_000, 100_000, seed),
    **{name: w.NAMED[name] for name in ("wide", "sparse", "skewed", "ladder") if not QUICK},
}


def judge(workload, frame, prior):
    """Score RMSE, Spearman's correlation with the truth, and the prior used."""
    ranking = duelrank.rank(frame, prior=prior, intervals=False)
    table = ranking.table.filter(group=0)
    truth, scores = workload.truth[w.numbers(table["item"])], table["score"].to_numpy()
    return np.std(scores - truth), spearmanr(scores, truth)[0], ranking.summary["fit"]["prior"]


def compare(*workloads):
    """The best fixed prior is the best on average over the workloads."""
    runs = [
        [judge(workload, frame, prior) for prior in ("auto", *FIXED)]
        for workload, frame in ((each, each.frame()) for each in workloads)
    ]
    (rmse, spearman, chosen), *fixed = np.mean(runs, axis=0)
    return {
        "λ chosen": chosen,
        "RMSE / best fixed": float(rmse / min(each[0] for each in fixed)),
        "Spearman - best fixed": f"{spearman - max(each[1] for each in fixed):+.3f}",
    }


def sparse(pairs, games, spread, items=1_000, seeds=4):
    """RMSE over the best fixed prior's, and the coverage of intervals."""

    def make(seed, ties=0.0):
        return pairs(items, items * games // 2, seed, spread=spread, ties=ties)

    return compare(*map(make, range(seeds)))["RMSE / best fixed"], coverage(make, seeds)[0]


def largest_jump(workload):
    """The most rating points by which one event moved an item that had no part in it.

    It looks once all items are in one group, since joining two moves both of them.
    """
    board, before, largest = duelrank.Board(intervals=False), None, 0.0
    for event in workload.frame().iter_slices(1):
        board.add(event)
        table = board.refit().table
        if before is not None:
            both = before.join(table, on="item").filter(~pl.col("item").is_in(event.row(0)))
            largest = max(largest, (both["rating"] - both["rating_right"]).abs().max())
        whole = table["rank"].count() == len(workload.truth)
        before = table if whole else None
    return largest


def main():
    rows = []
    for name, make in WORKLOADS.items():
        seeds = 1 if QUICK or len((first := make(0)).truth) > 1_000 else 4_000 // len(first.truth)
        rows.append({"workload": name, **compare(*map(make, range(min(seeds, 20))))})
    report("The automatic prior", rows)

    rows = []
    for pairs, games in [
        *product([w.uniform], (3, 6, 12, 30)),
        *product([w.matchmade], (6, 12, 30)),
    ]:
        row = {"pairs": pairs.__name__, "games an item": games}
        for spread in (1, 2, 3):
            ratio, covered = sparse(pairs, games, spread, seeds=1 if QUICK else 8)
            row[f"spread {spread}"] = f"{covered:.1%}, {ratio:.2f}"
        rows.append(row)
    report("Sparse boards of 1,000 items: coverage, and RMSE over the best fixed prior's", rows)

    jumps = [largest_jump(w.ladder(48, 767, seed, reach=11)) for seed in range(1 if QUICK else 10)]
    report(
        "The largest move of an uninvolved item", [{"median": np.median(jumps), "most": max(jumps)}]
    )


if __name__ == "__main__":
    main()
