"""A real Apache Kafka: one node or three in KRaft mode, on loopback."""

import os
import socket
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError

from tests.servers import support
from tests.servers.redis import Running
from tests.servers.support import TARGET


class Kafka(Running):
    """A broker that keeps its port and its data across restarts.

    `listeners` names security protocols to serve beside PLAINTEXT, each on its own port in
    `addresses`; `properties` adds to the broker's settings.
    """

    jars = TARGET / "dependency"
    how = "install Java 17 and Maven, then run `make kafka`"
    replicas = 1

    def __init__(self, folder, listeners=(), properties=None):
        self._java = support.program("java", self.how)
        if not any(self.jars.glob("kafka_*.jar")):
            support.missing("Apache Kafka", self.how)
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._process = None
        self.addresses = {
            name: f"127.0.0.1:{support.free_port()}"
            for name in ("PLAINTEXT", "CONTROLLER", *listeners)
        }
        self.address = self.addresses["PLAINTEXT"]
        self.properties, self._file = properties or {}, self.folder / "server.properties"

    def launch(self):
        settings = self._settings() | self.properties
        self._file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        if not self._process:
            self._format()
        self._process = self._run("kafka.Kafka", self._file)

    def start(self):
        self.launch()
        support.wait_until(self.listening, 180)
        self.admin().close()

    def stop(self):
        """Shut down in good order, which hands its partitions to other brokers first."""
        self._process.terminate()
        self._process.wait(180)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def restart(self):
        self.kill()
        self.start()

    def admin(self):
        return KafkaAdminClient(
            bootstrap_servers=self.address.split(","), reconnect_backoff_max_ms=200
        )

    def producer(self, **options):
        return KafkaProducer(
            bootstrap_servers=self.address.split(","), reconnect_backoff_max_ms=200, **options
        )

    def create_topic(self, partitions=1, name=None, **configs):
        name = name or f"events-{uuid.uuid4().hex[:8]}"
        topic = {
            "num_partitions": partitions,
            "replication_factor": self.replicas,
            "configs": configs,
        }
        with self.admin() as admin:
            admin.create_topics({name: topic}, wait_for_metadata=True)
            support.wait_until(lambda: _leads(admin, name, partitions))
        return name

    def send(self, topic, messages, partition=None, **options):
        """Write the messages, in turn to each partition unless one is given."""
        with closing(self.producer(linger_ms=20, batch_size=1 << 18, **options)) as producer:
            targets = sorted(producer.partitions_for(topic)) if partition is None else [partition]
            sent = [
                producer.send(topic, message, key=b"", partition=targets[n % len(targets)])
                for n, message in enumerate(messages)
            ]
            producer.flush()
            for future in sent:
                future.get()

    def _settings(self):
        listeners = {name: f"{name}://{address}" for name, address in self.addresses.items()}
        public = [listener for name, listener in listeners.items() if name != "CONTROLLER"]
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(listeners.values()),
            "advertised.listeners": ",".join(public),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in listeners
            ),
            "log.dirs": self.folder / "data",
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # After kill -9 the node cannot register again until its old session is over.
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
        }

    def _format(self):
        formatting = ["format", "--cluster-id", "duelrankTestClusterIdA", "--config", self._file]
        assert self._run("kafka.tools.StorageTool", *formatting).wait() == 0, self._log()

    def _run(self, *arguments):
        small = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
        command = [self._java, *small, "-cp", f"{self.jars}{os.sep}*", *arguments]
        with (self.folder / "broker.log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)

    def listening(self):
        assert self._process.poll() is None, self._log()
        host, port = self.address.split(":")
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) == 0

    def _log(self):
        return (self.folder / "broker.log").read_text()[-3000:]


class KafkaCluster(Kafka):
    """Three nodes, each a broker and a controller, with every partition on all three."""

    replicas = 3

    def __init__(self, folder):
        self.nodes = {number: Kafka(Path(folder) / str(number)) for number in (1, 2, 3)}
        self.address = ",".join(node.address for node in self.nodes.values())
        voters = [f"{number}@{node.addresses['CONTROLLER']}" for number, node in self.nodes.items()]
        for number, node in self.nodes.items():
            node.properties = {
                "node.id": number,
                "controller.quorum.voters": ",".join(voters),
                "offsets.topic.replication.factor": 3,
                "transaction.state.log.replication.factor": 3,
                "min.insync.replicas": 2,
                "broker.session.timeout.ms": 6000,
            }

    def start(self):
        for node in self.nodes.values():
            node.launch()
        for node in self.nodes.values():
            support.wait_until(node.listening, 300)
        support.wait_until(lambda: len(self._ask("describe_cluster").get("brokers", ())) == 3, 300)

    def kill(self):
        for node in self.nodes.values():
            node.kill()

    def partitions(self, topic=None):
        """The leader and replicas of a topic's partitions in order, or of all topics'."""
        topics = self._ask("describe_topics", topic and [topic])
        found = [partition for each in topics for partition in each["partitions"]]
        return sorted(found, key=lambda partition: partition["partition_index"])

    def leader(self, topic, partition):
        return support.wait_until(lambda: self.partitions(topic))[partition]["leader_id"]

    def settle(self):
        """Wait until every replica is in step."""

        def settled():
            found = self.partitions()
            return found and all(len(p["isr_nodes"]) == len(p["replica_nodes"]) for p in found)

        support.wait_until(settled, 300)

    def place(self, topic, partition, numbers):
        """Keep a partition on just these nodes."""

        def placed():
            found = self.partitions(topic)
            return found and set(found[partition]["isr_nodes"]) == set(numbers)

        with self.admin() as admin:
            admin.alter_partition_reassignments({TopicPartition(topic, partition): list(numbers)})
        support.wait_until(placed, 300)

    def _ask(self, question, *arguments):
        """The answer, or an empty one from a node that is going or coming."""
        try:
            with self.admin() as admin:
                return getattr(admin, question)(*arguments)
        except KafkaError:
            return {}


def _leads(admin, topic, partitions):
    """The metadata names a leader a moment before the broker accepts writes."""
    try:
        return admin.list_partition_offsets(
            {TopicPartition(topic, number): OffsetSpec.LATEST for number in range(partitions)}
        )
    except KafkaError:
        return False


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A broker shared by many tests, each with its own topics. Leave it running."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker
