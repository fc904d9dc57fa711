"""Read a few of a topic's messages, without a group and without leaving a trace."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from kafka import KafkaConsumer, TopicPartition, errors

from duelrank_consumers.kafka.clients import connect
from duelrank_consumers.kafka.member import POLLING
from duelrank_consumers.kafka.records import Record, bound
from duelrank_consumers.kafka.settings import KafkaSettings

SAMPLE_BYTES = 16 << 20  # after which a sample takes no further poll


class Sampler:
    """Each sample is up to `count` messages, oldest first. Raises KafkaError."""

    def __init__(self, settings: KafkaSettings, partitions: list[int]) -> None:
        self._seconds = settings.connect_timeout
        self._consumer = connect(KafkaConsumer, settings, **POLLING)
        bound(self._consumer)
        self._keys = [TopicPartition(settings.topic, partition) for partition in partitions]

    def oldest(self, count: int) -> list[Record]:
        spans = {
            key: (first, min(first + count, end)) for key, (first, end) in self._held().items()
        }
        return self._read(spans)[:count]

    def newest(self, count: int, before: Mapping[int, int] | None = None) -> list[Record]:
        """The last in the topic, or the last before these offsets."""
        spans = {}
        for key, (first, end) in self._held().items():
            end = end if before is None else min(end, before.get(key.partition, 0))
            spans[key] = max(first, end - 2 * count), end  # Every other may be a commit's marker.
        return self._read(spans)[-count:]

    def backwards(self, count: int) -> Iterator[list[Record]]:
        """All messages, in samples from the newest to the oldest."""
        held = self._held()
        step = max(count // len(held), 1)
        while held := {key: (first, end) for key, (first, end) in held.items() if first < end}:
            spans = {key: (max(first, end - step), end) for key, (first, end) in held.items()}
            yield from self._samples(spans)
            held = {key: (first, spans[key][0]) for key, (first, _) in held.items()}

    def close(self) -> None:
        self._consumer.close(autocommit=False)

    def _held(self) -> dict[Any, tuple[int, int]]:
        self._consumer.assign(self._keys)
        first = self._consumer.beginning_offsets(self._keys, 1000 * self._seconds)
        end = self._consumer.end_offsets(self._keys, 1000 * self._seconds)
        return {key: (first[key], end[key]) for key in self._keys}

    def _read(self, spans: Mapping[Any, tuple[int, int]]) -> list[Record]:
        records = next(self._samples(spans), [])
        return sorted(records, key=lambda each: (each.timestamp, each.offset, each.partition))

    def _samples(self, spans: Mapping[Any, tuple[int, int]]) -> Iterator[list[Record]]:
        consumer = self._consumer
        ends = {key: end for key, (start, end) in spans.items() if start < end}
        for key, (start, _) in spans.items():
            consumer.seek(key, start)
            (consumer.resume if key in ends else consumer.pause)(key)
        while ends:
            yield self._poll(ends)

    def _poll(self, ends: dict[Any, int]) -> list[Record]:
        """A partition that reaches its end leaves `ends`."""
        consumer, records, size = self._consumer, list[Record](), 0
        deadline = time.monotonic() + self._seconds
        while ends and size < SAMPLE_BYTES:
            if time.monotonic() > deadline:
                raise errors.KafkaTimeoutError("a sample of its messages did not arrive")
            for key, polled in consumer.poll(200).items():
                records += (wanted := [each for each in polled if each.offset < ends[key]])
                size += sum(each.size for each in wanted)
            for key in [key for key in ends if consumer.position(key) >= ends[key]]:
                consumer.pause(key)
                del ends[key]
        return records
