"""Simulated events for a topic, and the exact count of what they hold."""

import json
import threading
from collections import Counter
from contextlib import closing
from itertools import cycle, permutations

import numpy as np

PARTITIONS = 4
ITEMS = [f"item-{number:02}" for number in range(30)]
RESULTS = [(a, b, winner) for a, b in permutations(ITEMS, 2) for winner in ("a", "b", "tie")]
LINES = [json.dumps(dict(zip(("a", "b", "winner"), r, strict=True))).encode() for r in RESULTS]
TRICKLE = 40  # events each time, between the bursts


def edge(a, b, winner):
    """One key for a result, whichever item came first."""
    if winner == "tie":
        return min(a, b), "tied", max(a, b)
    return (a, "beat", b) if winner == "a" else (b, "beat", a)


class Traffic:
    """A steady trickle that flows unless `held` is taken, and bursts on request.

    Among the events are bad lines, and events with an id that are sent again much later.
    """

    def __init__(self, kafka, topic, seed):
        self.held = threading.RLock()
        self.bad = 0
        self.partitions = list(range(PARTITIONS))  # those that are written to
        self._kafka, self._topic, self._random = kafka, topic, np.random.default_rng(seed)
        self._counts = np.zeros(len(RESULTS), int)
        self._identified = []
        self._producer = self._connect()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._trickle, daemon=True)
        self._thread.start()

    @property
    def events(self):
        return int(self._counts.sum())

    def edges(self):
        edges = Counter()
        for result, count in zip(RESULTS, self._counts.tolist(), strict=True):
            edges[edge(*result)] += count
        return +edges

    def send(self, events):
        with self.held:
            drawn = self._random.integers(len(LINES), size=events)
            lines = [LINES[index] for index in drawn.tolist()]
            for index in range(0, events, 1000):
                event_id = b', "event_id": "%d"}' % len(self._identified)
                lines[index] = lines[index][:-1] + event_id
                self._identified.append(lines[index])
            lines.append(self._identified[self._random.integers(len(self._identified))])
            lines.insert(self._random.integers(events), b'{"a": "torn')
            rest = [b"\n".join(lines[start : start + 100]) for start in range(4, len(lines), 100)]
            self._write(self._producer, lines[:4] + rest)
            self._counts += np.bincount(drawn, minlength=len(LINES))
            self.bad += 1

    def transact(self):
        """Write events in transactions, and abort every other one."""
        with self.held, closing(self._connect(transactional_id=self._topic)) as producer:
            producer.init_transactions()
            for committed in (False, True, False):
                drawn = self._random.integers(len(LINES), size=50)
                producer.begin_transaction()
                self._write(producer, [LINES[index] for index in drawn])
                if committed:
                    producer.commit_transaction()
                    self._counts += np.bincount(drawn, minlength=len(LINES))
                else:
                    producer.abort_transaction()

    def reconnect(self):
        with self.held:
            self._producer.close(timeout=1)
            self._producer = self._connect()

    def close(self):
        self._done.set()
        self._thread.join()
        self._producer.close(timeout=1)

    def _connect(self, **options):
        return self._kafka.producer(batch_size=1 << 18, **options)

    def _write(self, producer, messages):
        sent = [
            producer.send(self._topic, message, partition=partition)
            for partition, message in zip(cycle(self.partitions), messages)
        ]
        for future in sent:
            future.get(120)

    def _trickle(self):
        while not self._done.wait(0.04):
            self.send(TRICKLE)
