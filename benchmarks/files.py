"""`duelrank rank` beside evalica's command line, as whole processes, on simulated CSV files."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import workloads
from benchmarks.measure import QUICK, report

PROGRAMS = Path(sys.executable).parent
ITEMS = 200
SIZES = (1_000, 50_000) if QUICK else (1_000, 1_000_000, 10_000_000)

# A child's peak memory starts at its parent's, so a small process starts it and does the measuring.
WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[2:], stdout=open(sys.argv[1], "wb"), stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_votes(path, rows, **more):
    """evalica's layout, with the winner on either side."""
    games = workloads.uniform(ITEMS, rows).frame()
    left = pl.lit(pl.Series(np.random.default_rng(0).random(rows) < 0.5))
    games.select(
        left=pl.when(left).then("winner").otherwise("loser"),
        right=pl.when(left).then("loser").otherwise("winner"),
        winner=pl.when(left).then(pl.lit("left")).otherwise(pl.lit("right")),
        **more,
    ).write_csv(path)


def run(command, output, env=None):
    """Seconds, and peak memory in MB."""
    watched = [sys.executable, "-c", WATCH, output, *command]
    seconds, peak = map(float, subprocess.check_output(watched, env=env).split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def gap(ours, theirs):
    """The largest difference between the two programs' centered scores."""
    both = pl.read_csv(ours).join(pl.read_csv(theirs), on="item")
    difference = both["score"] - both["score_right"].log()
    return (difference - difference.mean()).abs().max()


def main():
    with TemporaryDirectory() as folder:
        votes, ours, theirs = (Path(folder, name) for name in ("votes", "ours", "theirs"))
        duelrank = [PROGRAMS / "duelrank", "rank", votes, "--format", "csv"]
        evalica = [sys.executable, "-m", "evalica", "-i", votes, "pairwise", "bradley-terry"]
        table = []
        for rows in SIZES:
            write_votes(votes, rows)
            run(duelrank, ours)  # Fills the cache of compiled code.
            repeats = range(1 if QUICK else 3)
            seconds, peak = min(run(duelrank, ours) for _ in repeats)
            peer_seconds, peer_peak = min(run(evalica, theirs) for _ in repeats)
            table.append(
                {
                    "rows": rows,
                    "duelrank, s": seconds,
                    "evalica, s": peer_seconds,
                    "ratio": peer_seconds / seconds,
                    "duelrank, MB": peak,
                    "evalica, MB": peer_peak,
                    # With few rows the default prior matters, and evalica has none.
                    "largest score gap": gap(ours, theirs) if rows > ITEMS**2 else "",
                }
            )
        report(f"A CSV on {ITEMS} items, with intervals from duelrank only", table)
        moment = pl.from_epoch(1_600_000_000 + 10 * pl.int_range(pl.len()))
        times = {"dates": moment.dt.date(), "ISO 8601": moment, "Unix": moment.dt.epoch("s")}
        table = []
        for kind, column in times.items():
            write_votes(votes, SIZES[-1], time=column)
            seconds, peak = min(run(duelrank, ours) for _ in repeats)
            table.append({"times": kind, "rows": SIZES[-1], "s": seconds, "MB": peak})
        report("The same with a time on each row", table)
        if not QUICK:
            write_votes(votes, SIZES[0])
            seconds, _ = run(duelrank, ours, os.environ | {"NUMBA_CACHE_DIR": folder})
            report("The very first run, which compiles", [{"rows": SIZES[0], "seconds": seconds}])


if __name__ == "__main__":
    main()
