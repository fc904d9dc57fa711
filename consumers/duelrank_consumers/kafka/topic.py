"""Ask the brokers which topic bears our name now, and which offsets it holds."""

from dataclasses import dataclass

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from duelrank_consumers.kafka.clients import connect
from duelrank_consumers.kafka.settings import KafkaSettings


@dataclass(frozen=True)
class Extent:
    """What a topic holds. Each dict is by partition."""

    topic: str
    topic_id: str
    first: dict[int, int]
    end: dict[int, int]


class Topic:
    """It has its own connection, so that no question waits behind a fetch. Raises KafkaError."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.name = settings.topic
        self._admin = connect(KafkaAdminClient, settings, request_timeout_ms=10_000)

    def describe(self) -> tuple[str, list[int]]:
        """The topic's id, which is empty before Kafka 2.8, and its partitions."""
        (found,) = self._admin.describe_topics([self.name])
        if found["error_code"]:
            raise errors.for_code(found["error_code"])(self.name)
        partitions = [partition["partition_index"] for partition in found["partitions"]]
        return found.get("topic_id") or "", partitions

    def extent(self) -> Extent:
        topic_id, partitions = self.describe()
        first = self._offsets(partitions, OffsetSpec.EARLIEST)
        return Extent(self.name, topic_id, first, self._offsets(partitions, OffsetSpec.LATEST))

    def close(self) -> None:
        self._admin.close()

    def _offsets(self, partitions: list[int], which: int) -> dict[int, int]:
        asked = {TopicPartition(self.name, partition): which for partition in partitions}
        found = self._admin.list_partition_offsets(asked)
        return {key.partition: answer.offset for key, answer in found.items()}
