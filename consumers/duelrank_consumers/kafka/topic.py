"""Ask the brokers which topic bears our name now, and which offsets it holds."""

from dataclasses import dataclass

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from duelrank_consumers.kafka.clients import PASSING, connect
from duelrank_consumers.kafka.settings import KafkaSettings

_NO_LEADER = -1
_ELECTION_MS = 300  # how long one question waits for a partition's new leader


@dataclass(frozen=True)
class Extent:
    """What a topic holds. Each dict is by partition, and leaves out those that are `away`."""

    topic: str
    topic_id: str
    first: dict[int, int]
    end: dict[int, int]
    away: frozenset[int] = frozenset()  # partitions with no leader that answers


class Topic:
    """It has its own connection, so that no question waits behind a fetch. Raises KafkaError."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.name = settings.topic
        # By default it would take five minutes to learn of a broker that has come back.
        options = {"request_timeout_ms": 10_000, "metadata_max_age_ms": 2_000}
        self._admin = connect(KafkaAdminClient, settings, **options)

    def describe(self) -> tuple[str, dict[int, int]]:
        """The topic's id, which is empty before Kafka 2.8, and each partition's leader."""
        (found,) = self._admin.describe_topics([self.name])
        if found["error_code"]:
            raise errors.for_code(found["error_code"])(self.name)
        leaders = {each["partition_index"]: each["leader_id"] for each in found["partitions"]}
        return found.get("topic_id") or "", leaders

    def extent(self) -> Extent:
        """Each leader is asked apart, so that one's failure costs only its own partitions."""
        topic_id, leaders = self.describe()
        first, end, failure = dict[int, int](), dict[int, int](), None
        for leader in set(leaders.values()) - {_NO_LEADER}:
            led = [partition for partition in leaders if leaders[partition] == leader]
            try:
                earliest = self._offsets(led, OffsetSpec.EARLIEST)
                end |= self._offsets(led, OffsetSpec.LATEST)
                first |= earliest
            except PASSING as error:
                failure = error
        if failure and not first:
            raise failure
        return Extent(self.name, topic_id, first, end, frozenset(leaders.keys() - first.keys()))

    def close(self) -> None:
        self._admin.close()

    def _offsets(self, partitions: list[int], which: int) -> dict[int, int]:
        asked = {TopicPartition(self.name, partition): which for partition in partitions}
        found = self._admin.list_partition_offsets(asked, timeout_ms=_ELECTION_MS)
        return {key.partition: answer.offset for key, answer in found.items()}
