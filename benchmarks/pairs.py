"""How many comparisons suggested pairs save over uniform ones, on simulated items."""

from itertools import product

import numpy as np
import polars as pl
from scipy.stats import kendalltau

import duelrank
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report
from benchmarks.plots import save, subplots

RUNS = 4 if QUICK else 100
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


def shortlist(seed, spread, batch, items=500, calls=1_000):
    """How many of the top 10 are found by suggested pairs, and by a double elimination."""
    random = np.random.default_rng(seed)
    truth = random.normal(0, spread, items)
    best, board = set(np.argsort(-truth)[:10]), duelrank.Board(seed=seed)
    board.add_items(w.item_names(items))
    for _ in range(calls // batch):
        a, b = map(w.numbers, pl.DataFrame(board.suggest(batch), orient="row"))
        board.add(w.play(truth, a, b, random).frame())
    found = w.numbers(board.refit().top()["item"])
    return len(best & set(found)), len(best & set(double_elimination(truth, random)[:10]))


def double_elimination(truth, random):
    """Items by how long they last, in two brackets. It takes two calls an item, less two."""
    unbeaten, beaten, out = random.permutation(len(truth)), np.zeros(0, int), []

    def round_of(items):
        games = w.play(truth, items[0:-1:2], items[1::2], random)
        return np.append(items[len(games.winner) * 2 :], games.winner), games.loser

    while len(unbeaten) + len(beaten) > 2:
        if len(beaten) > len(unbeaten) or len(unbeaten) == 1:
            beaten, losers = round_of(random.permutation(beaten))
            out += list(losers)
        else:
            unbeaten, losers = round_of(unbeaten)
            beaten = np.append(beaten, losers)
    return [*unbeaten, *beaten, *out[::-1]]


def main():
    rows = []
    for spread, batch in product((1, 2, 3), (50, 250)):
        ours, theirs = np.mean(
            [shortlist(seed, spread, batch) for seed in range(RUNS // 2)], axis=0
        )
        rows.append(
            {
                "spread": spread,
                "pairs a call": batch,
                "suggested": ours,
                "double elimination": theirs,
            }
        )
    report("Found of the top 10 of 500, in 1,000 comparisons", rows)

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
