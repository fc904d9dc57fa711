"""One member of a consumer group. The group hands out partitions; the store says where to read."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import KafkaError

from duelrank_consumers.kafka.clients import connect
from duelrank_consumers.kafka.records import Record, bound
from duelrank_consumers.kafka.settings import KafkaSettings

POLL_RECORDS = 2_000  # Few enough to be freed before the garbage collector looks at them twice.
POLLING = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",  # The others skip what retention has deleted, without a word.
    "isolation_level": "read_committed",
    "max_poll_records": POLL_RECORDS,
    "fetch_max_bytes": 4 << 20,
    "max_partition_fetch_bytes": 4 << 20,
    "fetch_max_wait_ms": 50,  # A fetch for idle partitions holds up the busy ones this long.
    "metrics_enabled": False,
}
_POLL_MS = 200
_LEAVE_MS = 2_000


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """After a rebalance every partition is paused, until `resume`. Raises KafkaError."""

    def __init__(self, settings: KafkaSettings, group: str, board_id: str) -> None:
        self.joined = self.rebalanced = False
        self.board_id = board_id
        # Two boards in one group would each get a part of the topic. Kafka turns away a member
        # whose assignor has another name than the group's, so the name holds the board's id.
        assignor = RangePartitionAssignor()
        assignor.name = f"duelrank-{board_id}"
        self._topic = settings.topic
        self._consumer = connect(
            KafkaConsumer,
            settings,
            group_id=group,
            partition_assignment_strategy=[assignor],
            session_timeout_ms=round(1000 * settings.session_timeout),
            heartbeat_interval_ms=min(1000, round(250 * settings.session_timeout)),
            metadata_max_age_ms=5_000,  # how soon a new partition is noticed
            **POLLING,
        )
        bound(self._consumer)
        self._consumer.subscribe([self._topic], listener=self)

    # These two run on the thread that sends heartbeats, so they must not wait for the store.

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self.rebalanced = True
        # kafka-python 3.0 forgets a rebalance for new partitions if a poll ends in the middle.
        self._consumer._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        self.joined = self.rebalanced = True
        for partition in assigned:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)  # With no position, poll would ask the group.

    def partitions(self) -> list[int]:
        return sorted(key.partition for key in self._consumer.assignment())

    def poll(self, wait: bool) -> list[Record]:
        return list(chain(*self._consumer.poll(_POLL_MS if wait else 0).values()))

    def idle(self) -> None:
        """Pause and pass a moment, without leaving the group."""
        self._consumer.pause(*self._consumer.assignment())
        self._consumer.poll(_POLL_MS)

    def resume(self, partitions: Collection[int]) -> None:
        """Read just these."""
        for key in self._consumer.assignment():
            (self._consumer.resume if key.partition in partitions else self._consumer.pause)(key)

    def seek(self, partition: int, offset: int) -> None:
        self._consumer.seek(TopicPartition(self._topic, partition), offset)

    def position(self, partition: int) -> int:
        """The next offset to read, past any transaction markers and aborted messages."""
        return int(self._consumer.position(TopicPartition(self._topic, partition), timeout_ms=0))

    def announce(self, offsets: Mapping[int, int]) -> None:
        """Tell the group, for lag tools. Nothing reads these back, so a failure does no harm."""
        self._consumer.commit_async(self._keyed(offsets), callback=lambda *_: None)

    def close(self, offsets: Mapping[int, int]) -> None:
        with suppress(KafkaError):
            if offsets and not self.rebalanced:
                self._consumer.commit(self._keyed(offsets), timeout_ms=_LEAVE_MS)
        self._consumer.close(autocommit=False, timeout_ms=_LEAVE_MS)

    def _keyed(self, offsets: Mapping[int, int]) -> dict[Any, Any]:
        return {
            TopicPartition(self._topic, partition): OffsetAndMetadata(offset, "", -1)
            for partition, offset in offsets.items()
        }
