"""One board under load: a topic, two consumers, a scheduler and its standby."""

import json
from collections import Counter
from contextlib import ExitStack, closing, suppress

from duelrank.events.values import Outcome
from duelrank.storage import open_store
from duelrank.storage.errors import NotFound, Unavailable
from duelrank.storage.replica import read_ledger
from duelrank_consumers.kafka.clients import PASSING
from duelrank_consumers.kafka.positions import positions_in
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_consumers.kafka.topic import Topic
from tests.faults.child import Child
from tests.faults.relay import Relay
from tests.faults.traffic import PARTITIONS, Traffic, edge
from tests.servers.redis import RedisCluster, RedisServer, admit
from tests.servers.support import wait_until


class Rig(ExitStack):
    """`kind` is sqlite, redis or cluster. The children log to `children.log` in the folder."""

    def __init__(self, kafka, folder, kind, seed=0):
        super().__init__()
        self.kafka, self.kind, self.board = kafka, kind, kafka.create_topic(PARTITIONS)
        self.folder, self.children = folder, {"consumer": [], "scheduler": []}
        try:
            self.location = self._start_store(folder)
            self.store = self.enter_context(open_store(self.location))
            self.traffic = self.enter_context(closing(Traffic(kafka, self.board, seed)))
            self.callback(self._kill_all)
            for role in 2 * list(self.children):
                self.start(role)
            self.verify()
        except BaseException:
            self.close()
            raise

    def start(self, role):
        location = admit(self.server) if self.kind == "cluster" else self.location
        child = Child(role, location, self.board, self.kafka.address, self.folder)
        self.children[role].append(child)
        return child

    def remove(self, child, gently=False):
        """Send a child SIGKILL, or SIGTERM, and return its exit code."""
        if gently:
            child.process.terminate()
        else:
            child.process.kill()
        for children in self.children.values():
            if child in children:
                children.remove(child)
        return child.exit_code()

    def ready(self, role):
        wait_until(lambda: all(child.reports["ready"] for child in self.children[role]))
        return list(self.children[role])

    def spring(self, role, moment, signal):
        """Set a trap, and return the child that falls into it."""
        children = self.children[role]
        (self.folder / "draft").write_text(signal)
        (self.folder / "draft").rename(self.folder / moment)
        caught = wait_until(lambda: next((c for c in children if c.reports["trapped"]), None), 120)
        caught.reports["trapped"] = 0
        return caught

    def reports(self, role, report):
        return sum(child.reports[report] for child in self.children[role])

    def offsets(self):
        stored = positions_in(self.board, patiently(self.store.positions, self.board))
        return {partition: position.offset for partition, position in stored.items()}

    def catch_up(self):
        """Wait until the store holds everything that the topic holds now."""
        settings = KafkaSettings(brokers=self.kafka.address, topic=self.board)

        def every_end():
            with suppress(*PASSING), closing(Topic(settings)) as topic:
                ends = topic.extent().end
                return ends.keys() >= set(self.traffic.partitions) and ends

        ends = wait_until(every_end, 120)

        def caught_up():
            self._check_alive()
            offsets = self.offsets()
            return all(offsets.get(partition, 0) >= end for partition, end in ends.items())

        wait_until(caught_up, 120)

    def verify(self):
        """The store holds each event once, and a scheduler has published just those."""
        for role in self.children:
            self.ready(role)  # The next fault may take the store away from one that is opening it.
        with self.traffic.held:
            self.catch_up()
            assert edges_of(patiently(read_ledger, self.store, self.board)) == self.traffic.edges()
            letters, overflowed = patiently(self.store.dead_letters, self.board)
            assert len(letters) + overflowed == self.traffic.bad
            wait_until(lambda: self._published() == self.traffic.events, 120)
        self._check_alive()

    def _start_store(self, folder):
        if self.kind == "sqlite":
            return str(folder / "duelrank.db")
        if self.kind == "cluster":
            self.server = self.enter_context(RedisCluster(folder / "cluster", replicas=1))
            return admit(self.server)
        self.server = self.enter_context(RedisServer(folder / "redis"))
        self.relay = self.enter_context(closing(Relay(self.server.port)))
        return admit(self.server).replace(f":{self.server.port}", f":{self.relay.port}")

    def _check_alive(self):
        for role, children in self.children.items():
            alive = all(child.alive for child in children)
            assert alive, f"a {role} died; see {self.folder / 'children.log'}"

    def _published(self):
        head = patiently(self.store.head, self.board, "default")
        return head and json.loads(head).get("events")

    def _kill_all(self):
        for children in self.children.values():
            for child in list(children):
                self.remove(child)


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
    for a, b, outcome, weight in tallies.rows["a", "b", "outcome", "weight"].iter_rows():
        edges[edge(names[a], names[b], Outcome(outcome).name.lower())] += weight
    return edges
