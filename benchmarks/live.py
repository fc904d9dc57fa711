"""`duelrank serve` under a steady stream: the delay to stream clients, and its memory.

python -m benchmarks.live [MINUTES]
"""

import asyncio
import re
import sys
import time
from array import array
from pathlib import Path

import numpy as np

from benchmarks import wire, workloads
from benchmarks.measure import QUICK, report
from duelrank_service.settings import ScheduleSettings
from tests.servers.service import Service

ITEMS, PAIRS, RATE, CLIENTS = (1_200, 8_000, 2_000, 10) if QUICK else (10_000, 200_000, 20_000, 200)
POSTS = 50  # a second
SAMPLES = 10  # periods in the report on memory


class Watcher(asyncio.Protocol):
    """Notes when each ranking arrives and how many events it counts, without decoding it."""

    def __init__(self):
        self.times, self.events, self._tail = array("d"), array("d"), b""

    def connection_made(self, transport):
        transport.write(b"GET /v1/boards/live/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")

    def data_received(self, data):
        *messages, self._tail = (self._tail + data).split(b"}\n\n")
        for message in messages:
            if found := re.search(rb'"events":(\d+)', message):
                self.times.append(time.perf_counter())
                self.events.append(int(found[1]))

    def delays(self, acknowledged, counts):
        shown = np.asarray(self.times)[np.searchsorted(self.events, counts)]
        return np.maximum(shown - acknowledged, 0)


def process_files(service, name):
    """The text of /proc/PID/NAME, for the server and for each of its workers."""
    pids = service.process.pid, *service.workers.values()
    return [Path(f"/proc/{pid}/{name}").read_text() for pid in pids]


def resident_megabytes(service):
    """Pages that the processes share, such as libraries', count once for each."""
    statuses = process_files(service, "status")
    return sum(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) for status in statuses) / 1024


async def run(service, bodies, seconds):
    loop, size = asyncio.get_running_loop(), RATE // POSTS
    async with wire.poster(service.port, "live") as post:
        for body in bodies:  # Every pair is met before the clock starts.
            await post(body)
    total = len(bodies) * size
    service.ranking("live", events=total)
    joined = [
        await loop.create_connection(Watcher, "127.0.0.1", service.port) for _ in range(CLIENTS)
    ]
    watchers = [watcher for _, watcher in joined]

    async def all_shown():
        async with asyncio.timeout(120):
            while not all(each.events and each.events[-1] == total for each in watchers):
                await asyncio.sleep(0.01)

    await all_shown()
    acknowledged, counts, memory = [], [], []
    posts, started = int(seconds * POSTS), time.perf_counter()
    async with wire.poster(service.port, "live") as post:
        for number in range(posts):
            await asyncio.sleep(started + number / POSTS - time.perf_counter())
            await post(bodies[number % len(bodies)])
            acknowledged.append(time.perf_counter())
            counts.append(total := total + size)
            if number % 10 == 0:
                memory.append(resident_megabytes(service))
    rate = posts * size / (acknowledged[-1] - started)
    await all_shown()
    for transport, _ in joined:
        transport.close()
    return rate, np.concatenate([each.delays(acknowledged, counts) for each in watchers]), memory


def main():
    seconds = 2 if QUICK else 60 * float(sys.argv[1] if sys.argv[1:] else 1)
    games = workloads.uniform(ITEMS, PAIRS)
    with Service() as service:
        bodies = wire.bodies(games.winner, games.loser, RATE // POSTS)
        rate, delays, memory = asyncio.run(run(service, bodies, seconds))
    row = {"items": ITEMS, "pairs": PAIRS, "clients": CLIENTS, "events/s": rate}
    for name, share in (("median", 0.5), ("99th percentile", 0.99), ("longest", 1)):
        row[name] = float(np.quantile(delays, share)) / ScheduleSettings().interval
    report("From acknowledgement to a stream client, in refit intervals", [row])
    rows = [
        {
            "minutes": k * seconds / 60 / SAMPLES,
            "least": part.min(),
            "median": np.median(part),
            "most": part.max(),
        }
        for k, part in enumerate(np.array_split(np.array(memory), SAMPLES), 1)
    ]
    report("The server's resident MiB on a fixed set of pairs", rows)


if __name__ == "__main__":
    main()
