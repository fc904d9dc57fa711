"""The output topic, on real Kafka."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource
from prometheus_client import REGISTRY
from typer.testing import CliRunner

from duelrank.options import ViewOptions
from duelrank.storage import open_store
from duelrank.storage.log import random_id
from duelrank_consumers.kafka import outbox, output
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_service.cli import app
from tests.engine.scheduler.rig import Stepper, feed, head, running, win
from tests.servers.kafka import Kafka
from tests.servers.service import Service
from tests.servers.support import wait_until


class Table:
    """What a service that reads the topic from its start would hold."""

    def __init__(self, kafka, topic):
        with kafka.admin() as admin:
            wait_until(lambda: topic in admin.list_topics())
        self.messages, self.rows, self._versions = [], {}, {}
        self._consumer = KafkaConsumer(
            bootstrap_servers=kafka.address, auto_offset_reset="earliest"
        )
        self._consumer.assign([TopicPartition(topic, 0)])

    def until(self, wins, view="default"):
        """Wait until a view has just these items, with these wins."""

        def holds():
            self._read()
            rows = {item: row for (name, item), row in self.rows.items() if name == view}
            document = rows.pop(None, {"events": 0})
            found = {item: row["wins"] for item, row in rows.items()}
            return found == wins and bool(document["events"]) == bool(wins)

        wait_until(holds)

    def close(self):
        self._consumer.close()

    def _read(self):
        for record in (each for batch in self._consumer.poll(100).values() for each in batch):
            key, version = json.loads(record.key), int(dict(record.headers)["version"])
            key = key["view"], key["item"]
            assert version >= self._versions.get(key, 0)
            self._versions[key] = version
            self.messages.append(key)
            if record.value is None:
                del self.rows[key]
            else:
                self.rows[key] = json.loads(record.value)
                assert self.rows[key]["version"] == version


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(output, "RETRY_SECONDS", 0.1)
    with open_store(str(tmp_path / "db")) as store, running(store):
        yield store


@contextmanager
def following(store, kafka, topic):
    stop, settings = Event(), KafkaSettings(brokers=kafka.address, topic=topic)
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(output.write_output, store, "b", settings, stop)
        try:
            yield
        finally:
            stop.set()
            writer.result()


def test_the_topic_follows_changes_and_forgets_what_leaves(store, kafka):
    topic = f"out-{random_id()}"
    feed(store, win("a", "b", tags={"t": "x"}), win("c", "d"), win("e", "f"))
    store.put_view("b", "default", ViewOptions(split="t", hidden=("f",), prior=1.0))
    with following(store, kafka, topic), closing(Table(kafka, topic)) as table:
        table.until({"a": 1, "b": 0, "c": 1, "d": 0, "e": 0})
        table.until({"a": 1, "b": 0}, "default:x")
        feed(store, win("b", "a"))
        table.until({"a": 1, "b": 1, "c": 1, "d": 0, "e": 0})
        wait_until(lambda: table._read() or table.rows["default", None] == head(store))
        assert table.rows["default", "a"]["rating"] == pytest.approx(1000, abs=0.1)
        assert table.messages.count(("default", "c")) == 1

        store.put_view("b", "default", ViewOptions(hidden=("f", "c")))
        store.erase("b", "item", "d")
        table.until({"a": 1, "b": 1, "e": 0})
        table.until({}, "default:x")
        assert {item for _, item in table.messages} == {None, *"abcde"}

        store.put_view("b", "default", ViewOptions(prior=0))  # e is unbeaten, so the fit fails.
        table.until({})
        store.put_view("b", "default", ViewOptions())
        table.until({"a": 1, "b": 1, "c": 1, "e": 1, "f": 0})
        store.delete("b")
        table.until({})
    with kafka.admin() as admin:
        assert "compact" in str(admin.describe_configs([ConfigResource("topic", topic)]))


def test_what_left_while_nobody_followed_gets_its_tombstone(store, kafka):
    topic = kafka.create_topic()
    feed(store, win("a", "b"), win("a", "c"))
    store.put_view("b", "old", ViewOptions())
    with closing(Table(kafka, topic)) as table:
        with following(store, kafka, topic):
            for view in ("default", "old"):
                table.until({"a": 2, "b": 0, "c": 0}, view)
        store.delete_view("b", "old")
        store.erase("b", "item", "c")
        wait_until(lambda: not store.config("b").erasing)
        with following(store, kafka, topic):
            table.until({"a": 2, "b": 0})
            table.until({}, "old")


def test_a_view_that_returns_with_its_old_ranking_outranks_its_tombstones(kafka, tmp_path):
    topic = kafka.create_topic()
    with open_store(str(tmp_path / "db")) as store, closing(Table(kafka, topic)) as table:
        feed(store, win("a", "b"))
        store.put_view("b", "v", ViewOptions())
        Stepper(store).step()  # No scheduler runs after this.
        with following(store, kafka, topic):
            table.until({"a": 1, "b": 0}, "v")
            store.delete_view("b", "v")
            table.until({}, "v")
            store.put_view("b", "v", ViewOptions())
            table.until({"a": 1, "b": 0}, "v")


def test_refits_go_on_while_kafka_is_down_and_the_topic_catches_up(store, tmp_path, monkeypatch):
    def up():
        return REGISTRY.get_sample_value("duelrank_output_up", {"board": "b"})

    monkeypatch.setattr(outbox, "WAIT_MS", 1_000)
    feed(store, win("a", "b"))
    with Kafka(tmp_path / "kafka") as kafka, following(store, kafka, "out"):
        with closing(Table(kafka, "out")) as table:
            table.until({"a": 1, "b": 0})
        kafka.stop()
        feed(store, win("c", "a"))
        wait_until(lambda: up() == 0)
        feed(store, win("c", "b"))
        store.put_view("b", "default", ViewOptions(hidden=("b",)))
        wait_until(lambda: [row["wins"] for row in head(store)["items"]] == [1, 0])
        kafka.start()
        with closing(Table(kafka, "out")) as table:
            table.until({"a": 0, "c": 1})
        wait_until(lambda: up() == 1)


@pytest.mark.parametrize("role", ["serve", "follow"])
def test_the_commands_write_it(store, kafka, tmp_path, role):
    topic = f"out-{random_id()}"
    flags = "--store", tmp_path / "db", "--board", "b", "--brokers", kafka.address
    with Service(*flags, "--output-topic", topic, command=role) as service:
        feed(store, win("a", "b"))
        with closing(Table(kafka, topic)) as table:
            table.until({"a": 1, "b": 0})
        assert service.stop() == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("follow --board b", "needs --brokers and --output-topic"),
        ("serve --board b --brokers 127.0.0.1:1 --topic t --output-topic t", "must differ"),
    ],
)
def test_mistakes_are_named(arguments, words):
    assert words in str(CliRunner().invoke(app, arguments.split()).exception)
