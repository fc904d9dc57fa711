"""Unpack fetched messages in bounded memory.

kafka-python inflates a producer's whole batch at once, and limits a poll by count alone, so one
megabyte on the wire could become gigabytes. It has no option for either. `bound` replaces those
two steps in one consumer, and leaves transactions, checksums and positions to the library.
"""

import gzip
from collections.abc import Callable, Iterator
from io import BufferedReader, BytesIO
from itertools import islice
from typing import Any

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from kafka.codec import snappy_decode
from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

from duelrank import limits

RECORD_BYTES = 2 << 10  # Of a poll's allowance, this many bytes use up as much as one record.
# Stands for the value of a message over `limits.MESSAGE_BYTES`. Compare it by identity.
TOO_LONG = b"(not read)"
_SKIP_BYTES = 1 << 20

_STREAMS: dict[int, Callable[[bytes], Any]] = {
    DefaultRecordBatch.CODEC_NONE: BytesIO,
    DefaultRecordBatch.CODEC_GZIP: lambda data: gzip.GzipFile(fileobj=BytesIO(data)),
    DefaultRecordBatch.CODEC_SNAPPY: lambda data: BytesIO(snappy_decode(data)),  # 22-fold at most
    DefaultRecordBatch.CODEC_LZ4: lambda data: lz4.frame.open(BytesIO(data)),
    DefaultRecordBatch.CODEC_ZSTD: lambda data: zstandard.ZstdDecompressor().stream_reader(
        data, read_across_frames=True
    ),
}


def bound(consumer: Any) -> None:
    """Have a KafkaConsumer poll a few megabytes at a time, and skip messages that are too long."""
    fetcher = consumer._fetcher
    append = fetcher._append

    def charged(drained: object, fetched: Any, *options: object) -> int:
        before = fetched.bytes_read
        records = append(drained, fetched, *options)
        return int(max(records, (fetched.bytes_read - before) // RECORD_BYTES))

    fetcher.PartitionRecords, fetcher._append = _Fetched, charged


class _Fetched(Fetcher.PartitionRecords):  # type: ignore[misc]
    """What one fetch brought for one partition."""

    def __init__(self, offset: int, partition: object, batches: Any, **options: object) -> None:
        super().__init__(offset, partition, _Batches(batches), **options)

    def take(self, n: int) -> list[Any]:
        records, enough = [], self.bytes_read + n * RECORD_BYTES
        for record in islice(self.record_iterator, n):
            records.append(record)
            if self.bytes_read >= enough:
                break
        return records


class _Batches:
    def __init__(self, batches: Any) -> None:
        self._batches = batches

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        if isinstance(batch, DefaultRecordBatch) and not batch.is_control_batch:
            batch.__class__ = _Batch
        return batch


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    """Inflates one message at a time, so that a huge one takes no neighbour with it."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        stream = _STREAMS[self.compression_type](bytes(self._buffer[self._pos :]))
        read = BufferedReader(stream).read
        first_offset, first_time, clock = (
            self.base_offset,
            self.first_timestamp,
            self.timestamp_type,
        )
        for _ in range(self.records_count):
            size = _read_size(read)
            whole = size <= limits.MESSAGE_BYTES
            body = read(size if whole else _SKIP_BYTES)
            # A byte of attributes, the time, the offset, the key, the value and then the headers.
            delay, at = decode_varint(body, 1)
            step, at = decode_varint(body, at)
            if whole:
                length, at = decode_varint(body, at)
                length, at = decode_varint(body, at + max(length, 0))
                value = None if length < 0 else body[at : at + length]
            else:
                value = TOO_LONG
                for left in range(size - len(body), 0, -_SKIP_BYTES):
                    read(min(left, _SKIP_BYTES))
            time = self.max_timestamp if clock == self.LOG_APPEND_TIME else first_time + delay
            yield DefaultRecord(size, first_offset + step, time, clock, None, value, [])


def _read_size(read: Callable[[int], bytes]) -> int:
    size = shift = 0
    while (byte := read(1)[0]) & 0x80:
        size |= (byte & 0x7F) << shift
        shift += 7
    return (size | byte << shift) >> 1  # The lowest bit is the sign.
