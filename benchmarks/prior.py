"""`prior="auto"` against the best fixed prior, which only hindsight can choose."""

import numpy as np
from scipy.stats import spearmanr

import duelrank
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report

FIXED = (0.0001, 0.001, 0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30)

WORKLOADS = {
    "uniform, 200 items": lambda seed: w.uniform(200, 20_000, seed),
    "uniform, 4 games an item": lambda seed: w.uniform(2_000, 4_000, seed),
    "uniform, spread 0.3": lambda seed: w.uniform(1_000, 20_000, seed, spread=0.3),
    "uniform, spread 2": lambda seed: w.uniform(1_000, 20_000, seed, spread=2),
    "matchmade, spread 0.3": lambda seed: w.matchmade(1_000, 50_000, seed, spread=0.3),
    "matchmade, spread 1": lambda seed: w.matchmade(1_000, 50_000, seed),
    "matchmade, spread 2": lambda seed: w.matchmade(1_000, 50_000, seed, spread=2),
    "3 divisions": lambda seed: w.divisions(1_000, 42_000, seed, count=3),
    "5 divisions": lambda seed: w.divisions(1_000, 42_000, seed, count=5),
    "10 divisions": lambda seed: w.divisions(1_000, 42_000, seed, count=10),
    "ladder, 1,000 items": lambda seed: w.ladder(1_000, 100_000, seed),
    **{name: w.NAMED[name] for name in ("wide", "sparse", "skewed", "ladder") if not QUICK},
}


def judge(workload, frame, prior):
    """Score RMSE, Spearman's correlation with the truth, and the prior used."""
    ranking = duelrank.rank(frame, prior=prior, intervals=False)
    table = ranking.table.filter(group=0)
    truth, scores = workload.truth[w.numbers(table["item"])], table["score"].to_numpy()
    return np.std(scores - truth), spearmanr(scores, truth)[0], ranking.summary["fit"]["prior"]


def compare(workload):
    frame = workload.frame()
    fixed = np.array([judge(workload, frame, prior) for prior in FIXED])
    rmse, spearman, chosen = judge(workload, frame, "auto")
    return {
        "λ chosen": chosen,
        "RMSE / best fixed": float(rmse / fixed[:, 0].min()),
        "Spearman - best fixed": f"{spearman - fixed[:, 1].max():+.3f}",
    }


def main():
    rows = [{"workload": name, **compare(make(0))} for name, make in WORKLOADS.items()]
    report("The automatic prior", rows)


if __name__ == "__main__":
    main()
