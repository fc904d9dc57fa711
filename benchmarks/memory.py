"""The memory of `duelrank serve` while every event has a new voter and context, under `detail_for`.

python -m benchmarks.memory [MINUTES]

The events are simulated. The board's tallies are constant once `detail_for` has passed.
"""

import re
import sys
import time
from itertools import count

import numpy as np

from benchmarks.live import resident_megabytes
from benchmarks.measure import QUICK
from tests.servers.service import Service

ITEMS, RATE = 60, 500  # events a second, in one post
SETTINGS = {"time_grain": "10s", "detail_for": "30s", "stamp_time": True, "dedupe_window": 10_000}
PERIOD = 2 if QUICK else 60  # seconds from one sample to the next


def votes(random, numbers):
    for _ in range(RATE):
        number, (a, b) = next(numbers), random.choice(ITEMS, 2, replace=False)
        yield {
            "a": f"item {a}",
            "b": f"item {b}",
            "winner": "a" if random.logistic() < (b - a) / 20 else "b",
            "event_id": number,
            "voter": f"voter {number:030}",
            "context": f"prompt {number}",
            "tags": {"topic": f"topic {number % 3}"},
        }


def main(periods):
    random, numbers = np.random.default_rng(0), count()
    with Service("--interval", 1) as service:
        service.http.put("/v1/boards/memory", json=SETTINGS).raise_for_status()
        print("| Seconds | Voters so far | Tallies | Resident MB |\n|---|---|---|---|", flush=True)
        started = time.monotonic()
        for second in range(1, periods * PERIOD + 1):
            service.post("memory", votes(random, numbers))
            time.sleep(max(0, started + second - time.monotonic()))
            if second % PERIOD == 0:
                metrics = service.http.get("/metrics").text
                tallies = float(re.search(r"duelrank_tallies\{.*\} (\S+)", metrics)[1])
                megabytes = resident_megabytes(service)
                print(
                    f"| {second:,} | {second * RATE:,} | {tallies:,.0f} | {megabytes:.0f} |",
                    flush=True,
                )
        service.ranking("memory", events=periods * PERIOD * RATE)
        print("\nThe ranking counts every event.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
