"""The experiment of Chen, Fan, Ma and Wang (arXiv:1707.09971), and their rate for the error."""

import numpy as np
import polars as pl

import duelrank
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report
from benchmarks.plots import save, subplots

N, K, P, L = 200, 10, 0.25, 20
TRIALS = 3 if QUICK else 100
METHODS = {
    "Rank Centrality": {"method": "rank-centrality", "prior": 0},
    "regularized MLE": {"method": "mle", "prior": "paper"},
    "default": {},
}


def estimates(strength, p, games, random):
    """Each method's scores, in item order, from `games` comparisons on each edge of G(n, p)."""
    a, b = np.triu_indices(N, 1)
    edge = random.random(len(a)) < p
    a, b = a[edge], b[edge]
    won = random.binomial(games, strength[a] / (strength[a] + strength[b]))
    frame = w.Workload(strength, np.append(a, b), np.append(b, a)).frame()
    frame = frame.with_columns(weight=np.append(won, games - won)).filter(pl.col("weight") > 0)
    for options in METHODS.values():
        table = duelrank.rank(frame, intervals=False, **options).table
        yield table["score"].to_numpy()[np.argsort(w.numbers(table["item"]))]


def accuracy(separation, random):
    strength = np.where(np.arange(N) < K, 1, 1 - separation)
    return [scores[:K].min() > scores[K:].max() for scores in estimates(strength, P, L, random)]


def entrywise_error(p, games, random):
    strength = random.uniform(0.5, 1, N)
    strength /= np.exp(np.log(strength).mean())
    return [
        np.abs(np.exp(scores) - strength).max() / strength.max()
        for scores in estimates(strength, p, games, random)
    ]


def main():
    random = np.random.default_rng(0)
    figure, (top, *errors) = subplots(3)
    gaps = np.arange(0.1, 0.46, 0.05)
    found = np.array([np.mean([accuracy(gap, random) for _ in range(TRIALS)], 0) for gap in gaps])
    top.plot(gaps, found, "o-", label=list(METHODS))
    top.set(xlabel="separation Δ_K", ylabel="share of trials with the exact top 10")
    rows = [
        {"Δ_K": gap, **dict(zip(METHODS, row, strict=True))}
        for gap, row in zip(gaps, found, strict=True)
    ]
    report(f"Top-K accuracy at n = {N}, p = {P}, L = {L}", rows)

    sweeps = {
        "L": [(P, games) for games in (5, 10, 20, 40, 80, 160)],
        "p": [(p, L) for p in (0.06, 0.12, 0.25, 0.5, 1)],
    }
    rows = []
    for axes, (name, points) in zip(errors, sweeps.items(), strict=True):
        p, games = np.array(points).T
        x = games if name == "L" else p
        error = np.mean(
            [[entrywise_error(*point, random) for point in points] for _ in range(TRIALS // 3)], 0
        )
        rate = np.sqrt(np.log(N) / (N * p * games))
        axes.loglog(x, error, "o-", label=list(METHODS))
        axes.loglog(x, rate * error[-1, 0] / rate[-1], "k--", label="c·√(log n / npL)")
        axes.set(xlabel=name, ylabel="entrywise error")
        slopes = np.polyfit(np.log(x), np.log(error), 1)[0]
        rows.append({"against": name, **dict(zip(METHODS, slopes, strict=True)), "theory": -0.5})
    report("Slope of log entrywise error", rows)
    save(figure, "paper")


if __name__ == "__main__":
    main()
