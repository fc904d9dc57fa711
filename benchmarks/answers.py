"""Fragility on the arena's counts, and reliability against split halves."""

import json

import numpy as np
import polars as pl

import duelrank
from benchmarks import workloads as w
from benchmarks.forecasts import football, tennis
from benchmarks.measure import DATA, best_of, report


def arena():
    counts = json.loads((DATA / "arena" / "chatbotarena_20240814.json").read_text())
    a, b = np.array(counts["models"])[np.array(counts["X"]).T]
    results = zip(("a", "b", "tie", "both_bad"), np.array(counts["Y"]).T, strict=True)
    frames = (pl.DataFrame({"a": a, "b": b, "winner": w, "weight": n}) for w, n in results)
    return pl.concat(frames).filter(pl.col("weight") > 0)


def fragility(top):
    board = duelrank.Board(top=top)
    board.add(arena())
    board.refit()
    seconds, found = best_of(5, board.fragility)
    return {"top": top, "events": found["events"], "ms": 1e3 * seconds}


def split_halves(name, frame):
    frame = frame.sample(fraction=1, shuffle=True, seed=0)
    halves = [duelrank.rank(frame.gather_every(2, offset)) for offset in (0, 1)]
    first, second = (half.table.filter(group=0) for half in halves)
    both = first.join(second, on="item")
    return {
        "data": name,
        "reliability of a half": np.mean([half.summary["fit"]["reliability"] for half in halves]),
        "correlation of the halves": np.corrcoef(both["score"], both["score_right"])[0, 1],
    }


def main():
    report("Fragility of the arena's top", [fragility(top) for top in (1, 10)])
    winner = pl.col("points").replace_strict({1.0: "a", 0.0: "b", 0.5: "tie"})
    real = {"football": football(), "tennis": tennis(), "challengers": tennis("challengers")}
    frames = {name: matches.select("a", "b", winner=winner) for name, matches in real.items()}
    for games in (3, 12):
        frames[f"uniform, {games} games a half"] = w.uniform(3_000, 3_000 * games).frame()
    report("Reliability", [split_halves(*each) for each in frames.items()])


if __name__ == "__main__":
    main()
