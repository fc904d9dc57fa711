"""Refits against the cold fit: `add` of 1,000 events with a new item, `refit` and `top(10)`."""

import numpy as np
import polars as pl

import duelrank
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report, timed

FIXED = {"prior": 1, "intervals": False}
START = 1_700_000_000


def batches(name, workload, count, size=1_000):
    random, truth = np.random.default_rng(1), workload.truth
    for k in range(count):
        pairs = (
            w.ladder_pairs(truth, size, random)
            if name == "ladder"
            else w.uniform_pairs(len(truth), size, random)
        )
        frame = w.play(truth, *pairs, random).frame()
        yield pl.concat([frame, frame[:1].with_columns(winner=pl.lit(f"new-{k}"))])


def step(board, frame):
    board.add(frame)
    return board.refit().top(10)


def refit_cost(name, options, hours_a_batch=None):
    """With `hours_a_batch`, events have times: a year of them, and then that much later each."""
    workload = w.NAMED[name](seed=7)
    frame, stream = workload.frame(), list(batches(name, workload, 50))
    if hours_a_batch:
        frame = frame.with_columns(
            time=START - np.random.default_rng(0).integers(365 * 86_400, size=len(frame))
        )
        stream = [
            batch.with_columns(time=START + 3_600 * hours_a_batch * k)
            for k, batch in enumerate(stream)
        ]
    colds = []
    for _ in range(2):
        board = duelrank.Board(**options)
        colds.append(timed(lambda: step(board, frame))[0])  # noqa: B023
    warm = [timed(lambda batch=batch: step(board, batch))[0] for batch in stream]
    shown = ", ".join(f"{key}={value}" for key, value in options.items()) or "defaults"
    return {
        "workload": name + (f", {hours_a_batch} h a batch" if hours_a_batch else ""),
        "options": shown,
        "cold, ms": 1e3 * min(colds),
        "warm median, ms": 1e3 * np.median(warm),
        "warm mean, ms": 1e3 * np.mean(warm),
        "cold / median": min(colds) / np.median(warm),
    }


def drift(name, method, refits):
    """The largest distance from the exact fit, in standard errors, at ten moments."""
    workload = w.NAMED[name](seed=7)
    board, seen, worst = duelrank.Board(method=method, **FIXED), [workload.frame()], 0
    step(board, seen[0])
    for k, batch in enumerate(batches(name, workload, refits, size=50), 1):
        seen.append(batch)
        board.add(batch)
        warm = board.refit()
        if k % (refits // 10) == 0:
            exact = duelrank.rank(pl.concat(seen), method=method, prior=1).table
            both = exact.join(warm.table, on="item")
            worst = max(worst, ((both["score"] - both["score_right"]).abs() / both["se"]).max())
    both = exact.join(board.refit().table, on="item")
    quiet = (both["score"] - both["score_right"]).abs().max()
    return {
        "workload": name,
        "method": method,
        "refits": refits,
        "worst, in se": worst,
        "once quiet, in score": quiet,
    }


def main():
    duelrank.rank(w.NAMED["wide"]().frame())  # loads the compiled code
    cases = [
        ("wide", {}),
        ("wide", {}, 1),
        ("wide", {"half_life": "180d"}, 1),
        ("wide", {"half_life": "180d"}, 24),
    ]
    if not QUICK:
        cases += [
            ("sparse", {}),
            ("ladder", {}),
            ("huge", FIXED),
            ("huge", {"method": "spectral", **FIXED}),
        ]
    report("Warm refits", [refit_cost(*case) for case in cases])
    names = ["wide"] if QUICK else ["wide", "sparse", "ladder"]
    rows = [
        drift(name, method, 10 if QUICK else 2_000)
        for name in names
        for method in ("mle", "spectral")
    ]
    report("Distance from the exact fit", rows)


if __name__ == "__main__":
    main()
