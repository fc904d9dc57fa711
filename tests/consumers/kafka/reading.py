"""Run `consume` in a thread, and read back what it stored."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from duelrank.storage.base import NotFound
from duelrank.storage.format import unpack_tallies
from duelrank_consumers.kafka.consumer import consume
from duelrank_consumers.kafka.options import parse
from duelrank_consumers.kafka.reading import Reading
from tests.servers.support import wait_until


def win(winner="oak", loser="elm", **more):
    return json.dumps({"winner": winner, "loser": loser, **more}).encode()


@contextmanager
def running(role):
    """Yield the future of a function that runs until its event is set."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(role, stop)
        try:
            yield future
        finally:
            stop.set()
            if not future.done():
                future.result(60)


def consuming(store, brokers, topic, board=None, **settings):
    """Run a consumer whose board is named after its topic, unless given."""
    source, *options = parse({"brokers": brokers, "topic": topic, **settings})
    return running(lambda stop: consume(store, board or topic, source, stop, Reading(*options)))


def failure(store, brokers, topic, **settings):
    """The error with which a consumer stops."""
    with consuming(store, brokers, topic, **settings) as running:
        return running.exception(60)


def rows(store, board):
    """The rows of every delta, with their items' names."""
    try:
        deltas = store.deltas(board, 1, 1 << 30)
    except NotFound:
        return []
    found = []
    for delta in deltas:
        tallies, _ = unpack_tallies(delta.data)
        for row in tallies.rows.iter_rows(named=True):
            found.append(row | {"a": tallies.items[row["a"]], "b": tallies.items[row["b"]]})
    return found


def wins(store, board):
    """How often each item came first in an event, which for `win` is how often it won."""
    counts = Counter()
    for row in rows(store, board):
        counts[row["a"]] += row.get("weight", 1)
    return counts


def await_wins(store, board, **expected):
    wait_until(lambda: wins(store, board).total() >= sum(expected.values()))
    assert wins(store, board) == expected
