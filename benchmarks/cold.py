"""A first fit, from columns of names to a table of scores, beside every peer.

The slow peers run on all workloads only with --all-peers, which takes about ten minutes more.
"""

import multiprocessing
import sys
from functools import partial
from statistics import geometric_mean

import numpy as np
import polars as pl

import duelrank
from benchmarks import arena_rank, peers, workloads
from benchmarks.measure import QUICK, best_of, report, timed

NAMES = ["arena"] if QUICK else ["arena", "wide", "sparse", "skewed", "ladder"]
PATIENCE = 30  # seconds that a dense peer gets
DENSE = 10_000  # With more items, the dense peers' n×n matrices outgrow memory.


def table(frame, **options):
    return duelrank.rank(frame, **options).table


def as_arena(frame):
    return frame.select(model_a="winner", model_b="loser", winner=pl.lit("model_a"))


def against_scikit_learn(name):
    frame = workloads.NAMED[name](seed=7).frame()
    pandas = frame.to_pandas()
    theirs, expected = best_of(3, lambda: peers.scikit_learn(pandas.winner, pandas.loser))
    ours, found = best_of(7, partial(table, frame, prior=1, intervals=False))
    auto, _ = best_of(5, partial(table, frame, intervals=False))
    defaults, _ = best_of(3, partial(table, frame))
    return {
        "workload": name,
        "duelrank, s": ours,
        "scikit-learn, s": theirs,
        "speed-up": theirs / ours,
        "largest difference": np.abs(
            expected[found["item"].to_list()].values - found["score"].to_numpy()
        ).max(),
        "auto / fixed prior": auto / ours,
        "all defaults, s": defaults,
    }


def _time_peer(peer, name):
    pandas = workloads.NAMED[name](seed=7).frame().to_pandas()
    peer(pandas.winner[:2].repeat(2), pandas.loser[:2].repeat(2))  # imports
    return timed(lambda: peer(pandas.winner, pandas.loser))[0]


def against_slower_peers(name, ours):
    workload, row = workloads.NAMED[name](seed=7), {"workload": name}
    for peer in (peers.evalica, peers.choix_mle, peers.choix_rank_centrality):
        cell = "too large"
        if len(workload.truth) <= DENSE:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                run = pool.apply_async(_time_peer, (peer, name))
                try:
                    cell = f"{run.get(PATIENCE + 5) / ours:,.0f}x"
                except multiprocessing.TimeoutError:
                    cell = f"over {PATIENCE / ours:,.0f}x"
        row[peer.__name__.replace("_", " ")] = cell
    return row | {"arena-rank": f"{arena_rank.run(as_arena(workload.frame()))[0] / ours:,.0f}x"}


def with_intervals(items):
    frame = workloads.uniform(items, 1_000_000, seed=7).frame()
    ours, theirs = (
        best_of(5, partial(table, frame))[0],
        arena_rank.run(as_arena(frame), intervals=True)[0],
    )
    return {"items": items, "duelrank, s": ours, "arena-rank, s": theirs, "speed-up": theirs / ours}


def main():
    rows = [against_scikit_learn(name) for name in NAMES]
    mean = geometric_mean(row["speed-up"] for row in rows)
    report("Cold fit", [*rows, {"workload": "geometric mean", "speed-up": mean}])
    rows = rows if "--all-peers" in sys.argv else rows[:1]
    report(
        "Other peers' time over duelrank's",
        [against_slower_peers(row["workload"], row["duelrank, s"]) for row in rows],
    )
    report(
        "With intervals, on 1M events",
        [with_intervals(items) for items in ([200] if QUICK else [200, 2_000])],
    )


if __name__ == "__main__":
    main()
