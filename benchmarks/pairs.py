"""How many comparisons suggested pairs save over uniform ones, on 100 simulated items."""

import numpy as np
import polars as pl
from scipy.stats import kendalltau

import duelrank
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report
from benchmarks.plots import save, subplots

RUNS = 4 if QUICK else 200
BUDGETS = {"uniform": 1_024_000, "top": 64_000, "order": 64_000}


def run(goal, seed):
    """At each doubling of the comparisons: whether the top 10 is exact, and Kendall's tau."""
    random = np.random.default_rng(seed)
    truth = -np.sort(-random.normal(size=100))
    board, done, marks = duelrank.Board(seed=seed), 0, {}
    board.add_items(w.item_names(100))
    for mark in 1_000 * 2 ** np.arange(11):
        if mark > BUDGETS[goal]:
            break
        while done < mark:
            count = mark - done if goal == "uniform" else max(100, mark // 20)
            if goal == "uniform":
                a, b = w.uniform_pairs(100, count, random)
            else:
                a, b = map(w.numbers, pl.DataFrame(board.suggest(count, goal), orient="row"))
            board.add(w.play(truth, a, b, random).frame())
            done += count
        order = w.numbers(board.refit().table["item"])
        marks[mark] = set(order[:10]) == set(range(10)), kendalltau(order, np.sort(order))[0]
    return marks


def main():
    figure, [axes] = subplots(1)
    rows = {}
    for goal in BUDGETS:
        runs = [run(goal, seed) for seed in range(RUNS // (4 if goal == "order" else 1))]
        marks = list(runs[0])
        exact, tau = np.mean([list(each.values()) for each in runs], axis=0).T
        for mark, share, agreement in zip(marks, exact, tau, strict=True):
            row = rows.setdefault(mark, {"comparisons": int(mark)})
            if goal != "order":
                row[f"exact top 10, {goal}"] = f"{share:.0%}"
            if goal != "top":
                row[f"Kendall's τ, {goal}"] = float(agreement)
        if goal != "order":
            axes.semilogx(marks, exact, "o-", label="suggested" if goal == "top" else goal)
    axes.set(xlabel="comparisons", ylabel="share of runs with the exact top 10")
    save(figure, "pairs")
    report("Suggested against uniform pairs", list(rows.values()))


if __name__ == "__main__":
    main()
