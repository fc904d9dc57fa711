"""How often intervals and rank ranges hold the truth, and how often `settled` is wrong."""

from functools import partial

import numpy as np
import polars as pl

import duelrank
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report

WORKLOADS = {  # name: seeds, workload
    "uniform, 100 items": (60, partial(w.uniform, 100, 5_000)),
    "uniform, 2,000 items": (4, partial(w.uniform, 2_000, 40_000)),
    "wide": (2, partial(w.uniform, 10_000, 1_000_000)),
    "skewed, 5,000 items": (4, partial(w.skewed, 5_000, 100_000)),
    "matchmade, spread 0.3": (6, partial(w.matchmade, 1_000, 50_000, spread=0.3)),
    "matchmade, spread 1": (6, partial(w.matchmade, 1_000, 50_000)),
    "matchmade, spread 2": (6, partial(w.matchmade, 1_000, 50_000, spread=2)),
    # A ladder's errors are nearly all one stretch or squeeze, so a seed counts for little.
    "ladder, 1,000 items": (150, partial(w.ladder, 1_000, 100_000)),
    "ladder": (100, partial(w.ladder, 10_000, 1_000_000)),
}


def covered(workload, **options):
    """For each item: whether its interval holds its true score, and its range its true rank."""
    table = duelrank.rank(workload.frame(), **options).table.filter(group=0)
    truth = workload.truth[w.numbers(table["item"])]
    rating = 1000 + (truth - truth.mean()) * 400 / np.log(10)
    rank = 1 + np.argsort(np.argsort(-truth))
    return table.select(
        interval=pl.lit(rating).is_between("rating_low", "rating_high"),
        rank=pl.lit(rank).is_between("best_rank", "worst_rank"),
    )


def coverage(make, seeds, ties=0.0, **options):
    runs = [covered(make(seed, ties=ties), **options) for seed in range(seeds)]
    return pl.concat(runs).mean().row(0)


def first_claim(seed, tie=False, look=1_000, most=400_000):
    """Refit after every `look` comparisons. Whether the first `settled` is right; None if never.

    Pairs are the board's own suggestions, which settle soonest and so give it the most claims.
    """
    random = np.random.default_rng(seed)
    truth = -np.sort(-random.normal(size=100))
    truth[10] = truth[9] if tie else truth[10]
    board = duelrank.Board(seed=seed)
    a, b = w.uniform_pairs(100, look, random)
    for _ in range(most // look):
        board.add(w.play(truth, a, b, random).frame())
        ranking = board.refit()
        if ranking.summary["top"]["settled"]:
            return set(w.numbers(ranking.top()["item"])) == set(range(10))
        a, b = map(w.numbers, pl.DataFrame(board.suggest(look), orient="row"))
    return None


def main():
    rows = []
    for name, (seeds, make) in WORKLOADS.items():
        seeds = 1 if QUICK else seeds
        (interval, rank), (tied, tied_rank) = (coverage(make, seeds, ties) for ties in (0, 0.3))
        shares = {"intervals": interval, "with 30% ties": tied, "rank ranges": min(rank, tied_rank)}
        rows.append({"workload": name, "seeds": seeds} | {k: f"{v:.1%}" for k, v in shares.items()})
    report("Coverage at 95%", rows)

    rows = []
    for name, runs, tie in (("N(0, 1) scores", 200, False), ("a true tie at the cut", 40, True)):
        claims = [first_claim(seed, tie) for seed in range(2 if QUICK else runs)]
        settled = len(claims) - claims.count(None)
        wrong = "" if tie else claims.count(False)
        rows.append({"truth": name, "runs": len(claims), "settled": settled, "wrong": wrong})
    report("First claims that the top 10 of 100 is settled, in 400,000 comparisons", rows)


if __name__ == "__main__":
    main()
