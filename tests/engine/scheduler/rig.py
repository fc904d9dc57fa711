"""Feed boards, read them back, and drive workers by hand."""

import json
from collections import Counter
from contextlib import contextmanager
from threading import Event, Thread

from duelrank.options import BoardSettings
from duelrank.readers.stream import Stream
from duelrank.scheduler import Scheduler
from duelrank.scheduler.worker import Worker
from duelrank.storage.format import pack_tallies
from duelrank.storage.log import Commit, random_id
from duelrank.storage.replica import read_ledger
from tests.servers.support import wait_until


def win(winner, loser, **more):
    return {"winner": winner, "loser": loser, **more}


def tallies_of(*events):
    taken = Stream().read(events, arrival=2e9)
    assert not taken.rejections
    return taken.tallies


def commit_of(*events, **fields):
    return Commit(random_id(), pack_tallies(tallies_of(*events)), **fields)


def feed(store, *events, board="b", **fields):
    store.create(board, BoardSettings())
    store.commit(board, commit_of(*events, **fields))


def head(store, view="default", board="b"):
    return json.loads(store.head(board, view) or "{}")


def items(store, view="default"):
    return [row["item"] for row in head(store, view)["items"]]


def wins(store, board="b"):
    """The stored count for each (winner, loser)."""
    tallies, counts = read_ledger(store, board).tallies(), Counter()
    for a, b, outcome, weight in tallies.rows["a", "b", "outcome", "weight"].rows():
        pair = tallies.items[a], tallies.items[b]
        counts[pair[::-1] if outcome else pair] += weight
    return counts


class Stepper:
    """A worker that takes the board `b`, with a clock that moves only when told."""

    def __init__(self, store):
        store.create("b", BoardSettings())
        self.now, self.lease = 0.0, store.acquire("b", random_id(), [])
        self.worker = Worker(store, self.lease, 0.1, lambda: self.now)

    def step(self, after=0.0):
        self.now += after
        try:
            return self.worker.step()
        finally:
            wait_until(lambda: not self.worker.compacting)


@contextmanager
def running(store, **options):
    scheduler, stop = Scheduler(store, 0.01, **{"lease": 0.6, **options}), Event()
    thread = Thread(target=scheduler.run, args=(stop,))
    thread.start()
    try:
        yield scheduler
    finally:
        stop.set()
        thread.join()
