"""Unpack fetched messages in bounded memory.

kafka-python inflates a producer's whole batch at once, and limits a poll by count alone, so one
megabyte on the wire could become gigabytes. It has no option for either. `bound` replaces those
two steps in one consumer, and leaves transactions, checksums and positions to the library. The
library sees a run of messages as one record, since its work on each costs more than all of ours.
"""

import gzip
from collections.abc import Callable, Iterator
from functools import cache
from io import BytesIO
from typing import Any, ClassVar

import lz4.frame  # type: ignore[import-untyped]
import msgspec
import zstandard
from kafka.codec import snappy_decode
from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

from duelrank import limits

RECORD_BYTES = 2 << 10  # Of a poll's allowance, this many bytes use up as much as one record.
# Stands for the value of a message over `limits.MESSAGE_BYTES`. Compare it by identity.
TOO_LONG = b"(not read)"
_BLOCK_BYTES = 128 << 10  # inflated at a time
_PREFIX_BYTES = 32  # hold a message's size, attributes, time and offset

_STREAMS: dict[int, Callable[[bytes], Any]] = {
    DefaultRecordBatch.CODEC_NONE: BytesIO,
    DefaultRecordBatch.CODEC_GZIP: lambda data: gzip.GzipFile(fileobj=BytesIO(data)),
    DefaultRecordBatch.CODEC_SNAPPY: lambda data: BytesIO(snappy_decode(data)),  # 22-fold at most
    DefaultRecordBatch.CODEC_LZ4: lambda data: lz4.frame.open(BytesIO(data)),
    DefaultRecordBatch.CODEC_ZSTD: lambda data: zstandard.ZstdDecompressor().stream_reader(
        data, read_across_frames=True
    ),
}


class Record(msgspec.Struct, gc=False):
    """One message."""

    topic: str
    partition: int
    offset: int
    timestamp: int  # in milliseconds; -1 is none
    key: bytes | None
    value: bytes | None
    size: int = 0  # in memory, with its key and headers
    packed_headers: bytes = b""

    @property
    def headers(self) -> list[tuple[str, bytes | None]]:
        if not (data := self.packed_headers):
            return []
        headers, (count, at) = [], decode_varint(data, 0)
        for _ in range(count):
            length, at = decode_varint(data, at)
            name = data[at : at + length].decode(errors="replace")
            length, at = decode_varint(data, at + length)
            headers.append((name, None if length < 0 else data[at : at + length]))
            at += max(length, 0)
        return headers


def bound(consumer: Any) -> None:
    """Have a KafkaConsumer poll `Record`s, a few megabytes at a time, and skip overlong ones."""
    fetcher = consumer._fetcher
    append = fetcher._append

    def charged(drained: object, fetched: Any, *options: object) -> int:
        before = fetched.bytes_read
        records = append(drained, fetched, *options)
        return int(max(records, (fetched.bytes_read - before) // RECORD_BYTES))

    fetcher.PartitionRecords, fetcher._append = _Fetched, charged


class _Fetched(Fetcher.PartitionRecords):  # type: ignore[misc]
    """What one fetch brought for one partition."""

    def __init__(self, offset: int, partition: Any, batches: Any, **options: object) -> None:
        super().__init__(offset, partition, _Batches(batches, *partition), **options)

    def take(self, n: int) -> list[Record]:
        records, enough = list[Record](), self.bytes_read + n * RECORD_BYTES
        for each in self.record_iterator:
            if type(run := each.value) is not list:  # the format from before Kafka 0.11
                size = len(each.key or b"") + len(run or b"")
                time = -1 if each.timestamp is None else each.timestamp
                run = [Record(each.topic, each.partition, each.offset, time, each.key, run, size)]
            elif run[0].offset < self.fetch_offset:  # A fetch starts with a producer's whole batch.
                run = [record for record in run if record.offset >= self.fetch_offset]
            records += run
            if len(records) >= n or self.bytes_read >= enough:
                break
        return records


class _Batches:
    def __init__(self, batches: Any, topic: str, partition: int) -> None:
        self._batches, self._kind = batches, _batch_of(topic, partition)

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        if isinstance(batch, DefaultRecordBatch) and not batch.is_control_batch:
            batch.__class__ = self._kind
        return batch


@cache
def _batch_of(topic: str, partition: int) -> type:
    """A batch has no room for its source, and making a second would cost lone messages dearly."""
    return type("_Batch", (_Batch,), {"__slots__": (), "source": (topic, partition)})


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    """Inflates a block at a time, so that a huge message takes no neighbour with it."""

    __slots__ = ()
    source: ClassVar[tuple[str, int]]

    def __iter__(self) -> Iterator[Any]:
        stream = _STREAMS[self.compression_type](bytes(self._buffer[self._pos :]))
        left, data = self.records_count, b""
        while left > 0:
            if len(data) < _PREFIX_BYTES:
                data += stream.read(_BLOCK_BYTES)
            size, at = decode_varint(data, 0)
            if size > limits.MESSAGE_BYTES:
                delay, after = decode_varint(data, at + 1)
                offset = self.base_offset + decode_varint(data, after)[0]
                run = [Record(*self.source, offset, self.first_timestamp + delay, None, TOO_LONG)]
                for rest in range(at + size - len(data), 0, -_BLOCK_BYTES):
                    stream.read(min(rest, _BLOCK_BYTES))
                used = len(data)
            else:
                if at + size > len(data):
                    data += stream.read(at + size - len(data))
                run, used = self._unpack(data, left)
            if self.timestamp_type == self.LOG_APPEND_TIME:
                for record in run:
                    record.timestamp = self.max_timestamp
            left, data = left - len(run), data[used:]
            yield DefaultRecord(max(used, size), run[-1].offset, 0, 0, None, run, [])

    def _unpack(self, data: bytes, most: int) -> tuple[list[Record], int]:
        """The whole messages at the start of `data`, and the bytes that they take.

        Each is its size, a byte of attributes, the time, the offset, the key, the value and the
        headers. Numbers are zigzag varints, of which the short ones are read in place for speed.
        """
        (topic, partition), first, began = self.source, self.base_offset, self.first_timestamp
        run, used, last = list[Record](), 0, len(data)
        for _ in range(most):
            if run and used + 5 > last:  # Not even its size is here.
                break
            if (low := data[used]) < 128:
                size, at = low >> 1, used + 2
            elif (high := data[used + 1]) < 128:
                size, at = (low - 128 >> 1) + (high << 6), used + 3
            else:
                size, at = decode_varint(data, used)
                at += 1
            if (end := at - 1 + size) > last:
                break
            if not (low := data[at]) & 129:
                delay, at = low >> 1, at + 1
            else:
                delay, at = decode_varint(data, at)
            if (low := data[at]) < 128:
                step, at = low >> 1, at + 1
            elif (high := data[at + 1]) < 128:
                step, at = (low - 128 >> 1) + (high << 6), at + 2
            else:
                step, at = decode_varint(data, at)
            if (low := data[at]) == 1:
                key, at = None, at + 1
            else:
                length, at = (low >> 1, at + 1) if low < 128 else decode_varint(data, at)
                key = data[at : (at := at + length)]
            if (low := data[at]) < 128:
                length, at = low >> 1, at + 1
            elif (high := data[at + 1]) < 128:
                length, at = (low - 128 >> 1) + (high << 6), at + 2
            else:
                length, at = decode_varint(data, at)
            value = None if low == 1 else data[at : (at := at + length)]
            headers, used = data[at:end] if data[at] else b"", end
            run.append(
                Record(topic, partition, first + step, began + delay, key, value, size, headers)
            )
        return run, used
