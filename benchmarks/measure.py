"""Timing and reporting, shared by the benchmarks."""

import os
import time
from pathlib import Path

# With QUICK set, benchmarks shrink their inputs: that checks the scripts, and measures nothing.
QUICK = bool(os.environ.get("QUICK"))
DATA = Path(__file__).parents[2] / "shared" / "data"  # docs/benchmarks.md lists these data sets


def timed(work):
    """Seconds taken, and the result."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best_of(repeats, work):
    return min((timed(work) for _ in range(repeats)), key=lambda run: run[0])


def report(title, rows):
    """Print dicts as a Markdown table."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(_cell(row.get(name, '')) for name in columns)} |", flush=True)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)
