"""One board under load: a topic, two consumers, a scheduler and its standby."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from duelrank.scheduler import read_ledger
from duelrank.stores import open_store
from duelrank.stores.base import NotFound, Unavailable
from duelrank.values import Outcome
from duelrank_consumers.kafka.positions import positions_in
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_consumers.kafka.topic import Topic
from tests.faults.relay import Relay
from tests.faults.traffic import PARTITIONS, Traffic, edge
from tests.servers.redis import RedisCluster, RedisServer
from tests.servers.support import wait_until

ROOT = Path(__file__).parents[2]


class Child:
    """A process that runs `child.py`."""

    def __init__(self, arguments, log):
        self.reports = Counter()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.faults.child", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            cwd=ROOT,
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def order(self, trap=""):
        self.process.stdin.write(f"{trap}\n".encode())

    def await_stop(self):
        assert os.WIFSTOPPED(os.waitpid(self.process.pid, os.WUNTRACED)[1])

    def wake(self):
        self.process.send_signal(signal.SIGCONT)

    def end(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        code = self.process.wait(60)
        self.process.stdin.close()
        return code

    def _listen(self):
        with self.process.stdout as lines:
            for line in lines:
                self.reports[line.decode().strip()] += 1


class Rig(ExitStack):
    """`kind` is sqlite, redis or cluster. The children log to `children.log` in the folder."""

    def __init__(self, kafka, folder, kind, seed=0):
        super().__init__()
        self.kafka, self.kind, self.board = kafka, kind, kafka.create_topic(PARTITIONS)
        self.children = {"consumer": [], "scheduler": []}
        try:
            self.location = self._start_store(folder)
            self.store = self.enter_context(open_store(self.location))
            self.traffic = self.enter_context(closing(Traffic(kafka, self.board, seed)))
            self._log = self.enter_context((folder / "children.log").open("ab"))
            self.callback(self._kill_all)
            for role in 2 * list(self.children):
                self.start(role)
            self.verify()
        except BaseException:
            self.close()
            raise

    def start(self, role):
        location = self.server.url if self.kind == "cluster" else self.location
        child = Child([role, location, self.board, self.kafka.address], self._log)
        self.children[role].append(child)
        return child

    def remove(self, child, how=signal.SIGKILL):
        """End a child and return its exit code."""
        for children in self.children.values():
            if child in children:
                children.remove(child)
        return child.end(how)

    def ready(self, role):
        wait_until(lambda: all(child.reports["ready"] for child in self.children[role]))
        return list(self.children[role])

    def spring(self, role, trap):
        """Set a trap in the one child that will reach it, and return that child once it has."""
        # Any consumer commits, but only a trap can tell which scheduler holds the board.
        children = self.ready(role)[: 1 if role == "consumer" else None]
        for child in children:
            child.reports["trapped"] = 0
            child.order(trap)
        caught = wait_until(lambda: next((c for c in children if c.reports["trapped"]), None), 120)
        for child in children:
            if child is not caught:
                child.order()
        return caught

    def reports(self, role, report):
        return sum(child.reports[report] for child in self.children[role])

    def offsets(self):
        stored = positions_in(self.board, patiently(self.store.positions, self.board))
        return {partition: position.offset for partition, position in stored.items()}

    def catch_up(self):
        """Wait until the store holds everything that the topic holds now."""
        settings = KafkaSettings(brokers=self.kafka.address, topic=self.board)
        with closing(Topic(settings)) as topic:
            ends = topic.extent().end

        def caught_up():
            offsets = self.offsets()
            return all(offsets.get(partition, 0) >= end for partition, end in ends.items())

        wait_until(caught_up, 120)

    def verify(self):
        """The store holds each event once, and a scheduler has published just those."""
        with self.traffic.held:
            self.catch_up()
            assert edges_of(patiently(read_ledger, self.store, self.board)) == self.traffic.edges()
            letters, overflowed = patiently(self.store.dead_letters, self.board)
            assert len(letters) + overflowed == self.traffic.bad
            wait_until(lambda: self._published() == self.traffic.events, 120)
        for role, children in self.children.items():
            assert all(child.process.poll() is None for child in children), f"a {role} died"

    def _start_store(self, folder):
        if self.kind == "sqlite":
            return str(folder / "duelrank.db")
        if self.kind == "cluster":
            self.server = self.enter_context(RedisCluster(folder / "cluster", replicas=1))
            return self.server.url
        self.server = self.enter_context(RedisServer(folder / "redis"))
        self.relay = self.enter_context(closing(Relay(self.server.port)))
        return f"redis://127.0.0.1:{self.relay.port}"

    def _published(self):
        head = patiently(self.store.head, self.board, "default")
        return head and json.loads(head).get("events")

    def _kill_all(self):
        for children in self.children.values():
            for child in children:
                child.end()


def patiently(call, *arguments):
    """Call the store, outwaiting an outage."""

    def attempt():
        try:
            return [call(*arguments)]
        except (Unavailable, NotFound):
            return None

    return wait_until(attempt)[0]


def edges_of(ledger):
    tallies, edges = ledger.tallies(), Counter()
    names = tallies.items.to_list()
    for a, b, outcome, weight in tallies.rows.iter_rows():
        edges[edge(names[a], names[b], Outcome(outcome).name.lower())] += weight
    return edges
