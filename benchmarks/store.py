"""A scheduler's restart against a cold fit, and what a store holds for each tally."""

import json
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from threading import Event, Thread

import numpy as np
import polars as pl

import duelrank
from benchmarks import workloads
from benchmarks.measure import QUICK, report, timed
from duelrank.events.tallies import Tallies
from duelrank.options import BoardSettings
from duelrank.publishing import Pace, Publisher
from duelrank.scheduler import Scheduler
from duelrank.scheduler.compaction import worthwhile
from duelrank.storage import open_store
from duelrank.storage.format import pack_tallies
from duelrank.storage.leases import Lease
from duelrank.storage.log import Commit, random_id
from duelrank.storage.replica import read_ledger
from tests.servers.redis import RedisServer
from tests.servers.support import wait_until

BOARD = "simulated"
BATCH = 100_000
PATIENCE = 900


def feed(store, workload):
    names = workloads.item_names(len(workload.truth))
    store.create(BOARD, BoardSettings())
    for start in range(0, len(workload.winner), BATCH):
        sides = np.stack(
            [side[start : start + BATCH] for side in (workload.winner, workload.loser)]
        )
        items, numbers = np.unique(sides, return_inverse=True)
        a, b = numbers.reshape(2, -1).astype(np.uint32)
        rows = pl.DataFrame({"a": a, "b": b, "outcome": np.zeros(len(a), np.uint8)})
        store.commit(BOARD, Commit(random_id(), pack_tallies(Tallies(names.gather(items), rows))))


@contextmanager
def scheduling(store):
    stop = Event()
    thread = Thread(target=Scheduler(store).run, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def settle(store):
    """Run a scheduler until it has compacted the board and published the full table."""
    with scheduling(store):
        wait_until(lambda: not worthwhile(store.status(BOARD), 0, quiet=True), PATIENCE)
        wait_until(Publisher(store, Lease(BOARD, ""), "default", Pace()).warm_start, PATIENCE)


def restart(location):
    """Seconds from a new scheduler's start to its first head."""
    with open_store(location) as store:

        def version():
            return json.loads(store.head(BOARD, "default"))["version"]

        before = version()
        with scheduling(store):
            return timed(lambda: wait_until(lambda: version() > before, PATIENCE))[0]


def measure(location, workload):
    """Returns the number of tallies, and the timings."""
    with open_store(location) as store:
        feed(store, workload)
        settle(store)
        ledger = read_ledger(store, BOARD)
    frame = workload.frame()
    return len(ledger), {
        "restart to first publish, s": restart(location),
        "cold fit of the events, s": timed(lambda: duelrank.rank(frame))[0],
    }


def redis_bytes(client, tallies):
    sizes = {key.decode(): client.memory_usage(key, samples=0) for key in client.scan_iter()}
    published = sum(size for key, size in sizes.items() if key.endswith(":default"))
    total = sum(sizes.values())
    return {
        "bytes a tally, snapshot and log": (total - published) / tallies,
        "bytes a tally, all told": total / tallies,
    }


def main():
    workload = workloads.uniform(2_000, 50_000) if QUICK else workloads.NAMED["huge"]()
    with TemporaryDirectory() as folder, RedisServer(folder) as server:
        tallies, times = measure(server.url, workload)
        size = redis_bytes(server.client, tallies)
    row = {"items": len(workload.truth), "tallies": tallies, **times, **size}
    report("A restart on Redis, with plain simulated events and all defaults", [row])


if __name__ == "__main__":
    main()
