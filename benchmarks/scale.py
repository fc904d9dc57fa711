"""How the cold fit's time and memory grow. Each size runs in a process of its own."""

import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor

import polars as pl

import duelrank
from benchmarks import workloads
from benchmarks.measure import QUICK, best_of, report

SIZES = [
    ((10_000, 1_000_000), (10_000, 10_000_000)),
    ((1_000_000, 1_000_000), (1_000_000, 10_000_000)),
    ((10_000, 100_000), (100_000, 1_000_000)),
    ((100_000, 1_000_000), (1_000_000, 10_000_000)),
]


def write(size, path):
    workloads.uniform(*size, seed=7).frame().write_parquet(path)


def fit(path):
    frame = pl.read_parquet(path)
    seconds, _ = best_of(3, lambda: len(duelrank.rank(frame, prior=1, intervals=False).table))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(size):
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.NamedTemporaryFile() as file,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        pool.submit(write, size, file.name).result()
        return pool.submit(fit, file.name).result()


def main():
    rows = []
    for small, large in SIZES[2:3] if QUICK else SIZES:
        (short, _), (long, memory) = measure(small), measure(large)
        sizes = {
            "from": "{:,} items, {:,} events".format(*small),
            "to": "{:,} items, {:,} events".format(*large),
        }
        rows.append(sizes | {"seconds": long, "times longer": long / short, "peak GB": memory})
    report("Ten times the data", rows)


if __name__ == "__main__":
    main()
