"""Write one board's rankings to a compacted topic, and know which keys the topic has of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from threading import Event
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from prometheus_client import Gauge

from duelrank_consumers.kafka.clients import connect
from duelrank_consumers.kafka.settings import KafkaSettings

WAIT_MS = 3_000  # for the brokers, during which a request to stop goes unheard
DELIVERY_MS = 30_000  # after which a message has failed
UNCONFIRMED = 10_000  # messages in memory
_DAY_MS = str(86_400_000)
# One partition keeps a head behind the rows of its version. The lag bounds how long a replaced
# message stays, and with it an erased name.
NEW_TOPIC = {
    "num_partitions": 1,
    "replication_factor": -1,
    "configs": {"cleanup.policy": "compact", "max.compaction.lag.ms": _DAY_MS},
}

OUTPUT_UP = Gauge("duelrank_output_up", "0 while the output topic cannot be written.", ["board"])


class Key(msgspec.Struct, frozen=True):
    board: str
    view: str
    item: str | None  # None for the view's head


class Outbox:
    """Creates the topic if it is absent. After a KafkaError, make a new one."""

    def __init__(self, settings: KafkaSettings, board: str, stop: Event) -> None:
        self._topic, self._board, self._stop = settings.topic, board, stop
        self._versions: dict[str, int] = {}  # each view's highest
        self._unconfirmed: list[Any] = []
        #: For each view, the items whose last message is not a tombstone, and None for its head.
        self.live: defaultdict[str, set[str | None]] = defaultdict(set)
        for key, version, exists in _replay(settings, _partitions(settings), stop):
            if key.board == board:
                self._note(key, version, exists)
        self._producer = connect(
            KafkaProducer,
            settings,
            compression_type="gzip",
            batch_size=256 << 10,
            linger_ms=20,  # `confirm` ends the wait.
            max_request_size=16 << 20,  # before compression, for a head of long names
            max_block_ms=WAIT_MS,
            request_timeout_ms=10_000,
            delivery_timeout_ms=DELIVERY_MS,
        )

    def version_for(self, view: str, published: int) -> int:
        """The ranking's own, unless that would lose to a message that the topic already has."""
        highest = self._versions.get(view, 0)
        return max(published, highest if None in self.live[view] else highest + 1)

    def put(self, view: str, item: str | None, version: int, value: Mapping[str, Any]) -> None:
        self._send(Key(self._board, view, item), version, msgspec.json.encode(value))

    def drop(self, view: str, items: Iterable[str | None], version: int) -> None:
        """Write a tombstone for each of these that the topic has, and never name another."""
        for item in self.live[view].intersection(items):
            self._send(Key(self._board, view, item), version, None)

    def withdraw(self, view: str) -> None:
        """Drop a view's head and all of its items."""
        self.drop(view, self.live[view], self._versions.get(view, 0) + 1)
        del self.live[view]

    def confirm(self) -> None:
        """Wait until the brokers have everything."""
        self._flush()
        while self._unconfirmed:
            self._unconfirmed.pop().get(WAIT_MS / 1_000)
        OUTPUT_UP.labels(self._board).set(1)

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._flush()
            self._producer.close(0)

    def _flush(self) -> None:
        """Until each message is taken or has failed. One left in flight could undo a later one."""
        while True:
            try:
                self._producer.flush(WAIT_MS / 1_000)
                return
            except errors.KafkaTimeoutError:
                OUTPUT_UP.labels(self._board).set(0)
                if self._stop.is_set():
                    raise

    def _send(self, key: Key, version: int, value: bytes | None) -> None:
        headers = [("version", b"%d" % version)]
        receipt = self._producer.send(self._topic, value, msgspec.json.encode(key), headers)
        self._unconfirmed.append(receipt)
        self._note(key, version, value is not None)
        if len(self._unconfirmed) >= UNCONFIRMED:
            self.confirm()

    def _note(self, key: Key, version: int, exists: bool) -> None:
        self._versions[key.view] = max(version, self._versions.get(key.view, 0))
        (self.live[key.view].add if exists else self.live[key.view].discard)(key.item)


def _partitions(settings: KafkaSettings) -> list[TopicPartition]:
    with closing(connect(KafkaAdminClient, settings, request_timeout_ms=2 * WAIT_MS)) as admin:
        if settings.topic not in admin.list_topics():
            with suppress(errors.TopicAlreadyExistsError):
                admin.create_topics({settings.topic: NEW_TOPIC}, wait_for_metadata=True)
        (found,) = admin.describe_topics([settings.topic])
    if found["error_code"]:
        raise errors.for_code(found["error_code"])(settings.topic)
    return [TopicPartition(settings.topic, each["partition_index"]) for each in found["partitions"]]


def _replay(
    settings: KafkaSettings, partitions: list[TopicPartition], stop: Event
) -> Iterator[tuple[Key, int, bool]]:
    """Each message's key, version and whether it has a value, up to the topic's present end."""
    options = {"enable_auto_commit": False, "auto_offset_reset": "earliest"}
    with closing(connect(KafkaConsumer, settings, max_poll_records=10_000, **options)) as consumer:
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions, WAIT_MS)
        while not stop.is_set() and any(
            (consumer.position(each, WAIT_MS) or 0) < end for each, end in ends.items()
        ):
            for records in consumer.poll(200).values():
                for record in records:
                    with suppress(ValueError, KeyError):  # another writer's
                        key = msgspec.json.decode(record.key or b"", type=Key)
                        yield key, int(dict(record.headers)["version"]), record.value is not None
