"""Turn messages into the tallies and dead letters of one commit, in bounded memory."""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import polars as pl

from duelrank import limits
from duelrank.events.columns import distinct
from duelrank.events.joining import narrowed, spliced
from duelrank.events.mapping import TRUNCATED
from duelrank.events.tallies import Tallies
from duelrank.options import BoardSettings
from duelrank.storage.base import DEAD_LETTERS, DeadLetter
from duelrank.storage.format import pack_tallies
from duelrank_consumers.kafka.positions import source_name
from duelrank_consumers.kafka.reading import Reading, too_long
from duelrank_consumers.kafka.records import Record
from duelrank_consumers.schemas.decoder import unexpected
from duelrank_consumers.schemas.frames import HEADER, frame_of, reframed

PAYLOAD_BYTES = 1_000  # kept in a dead letter
# Lines are read so many at a time. That bounds the memory for a flood of bad ones, and keeps them
# in the processor's cache: at 100,000, rich events in benchmarks.kafka cost a third more.
SLICE_LINES = 6_000

_BREAK = ord("\n")  # Looking for a number is several times quicker than counting.
_skim = msgspec.json.Decoder(msgspec.Raw).decode


class Messages:
    """What one commit will hold. A message is one event, or many as lines of JSON."""

    def __init__(
        self, settings: BoardSettings, arrival: float, reading: Reading | None = None
    ) -> None:
        self.accepted = self.passed_over = 0
        self.dead_letters: list[DeadLetter] = []
        self.spoiled: set[tuple[int, int]] = set()  # the partition and offset of their messages
        self.truncate: Record | None = None  # the first change that emptied its table
        self.offsets: dict[int, int] = {}  # by partition, the one after the last message
        self._settings, self._arrival, self._reading = settings, arrival, reading or Reading()
        self._tallies: list[Tallies] = []
        self.latest: Sequence[Record] = ()  # those that were added last

    def add(self, records: Sequence[Record]) -> None:
        """Add records, each partition's in order. Raises Waiting and SchemaError."""
        values, causes = self._reading.decode(records)
        self.latest = records
        self.offsets |= {record.partition: record.offset + 1 for record in records}
        if causes:
            for index, cause in sorted(causes.items()):
                self._reject(records[index], 1, cause, records[index].value)
            kept = [index for index in range(len(records)) if index not in causes]
            records, values = [records[k] for k in kept], [values[k] for k in kept]
        lines = [
            v.count(b"\n", 0, -1) + 1 if type(v) is bytes and _BREAK in v else 1 for v in values
        ]
        for start, stop in _cuts(np.array(lines, np.int64)):
            if lines[start] > SLICE_LINES:
                self._add_long(records[start], values[start], lines[start])
            else:
                self._read(records[start:stop], values[start:stop])

    def tallies(self) -> Tallies:
        """Those of the accepted events, of which there must be some."""
        return _joined(self._tallies)

    def delta(self) -> bytes | None:
        if not self.accepted:
            return None
        return pack_tallies(self.tallies().keeping(self._settings).merged())

    def _add_long(self, record: Record, value: bytes, lines: int) -> None:
        if _is_one_value(value):
            self._read([record], [value])
        elif lines > limits.MESSAGE_LINES:
            self._reject(record, 1, too_long(f"{limits.MESSAGE_LINES:,} lines"), value)
        elif value.isspace():
            self._read([record], [b""])
        else:
            for before, part in _slices(value):
                self._read([record], [part], before)

    def _read(
        self, records: Sequence[Record], values: Sequence[Any], lines_before: int = 0
    ) -> None:
        taken = self._reading.take(records, values, self._settings, self._arrival)
        if len(taken.messages):
            self._tallies.append(taken.tallies)
        self.accepted += len(taken.messages)
        self.passed_over += taken.passed_over
        for index, line, cause, given in taken.rejections:
            record = records[index]
            if cause == TRUNCATED:
                self.truncate = self.truncate or record
            if HEADER.encode() in record.packed_headers and given is record.value:
                cause = unexpected(f) if (f := frame_of(reframed(b"", record.headers))) else cause
            self._reject(record, lines_before + line, cause, given)

    def _reject(self, record: Record, line: int, reason: str, payload: Any) -> None:
        self.spoiled.add((record.partition, record.offset))
        self.dead_letters.append(
            DeadLetter(
                source_name(record.topic, record.partition),
                f"offset {record.offset}, line {line}",
                reason,
                _shown(payload),
                self._arrival,
            )
        )
        if len(self.dead_letters) > DEAD_LETTERS:
            # The store only counts the older ones, so a flood of bad lines can share one object.
            self.dead_letters[-DEAD_LETTERS - 1] = self.dead_letters[0]


def _shown(payload: Any) -> str:
    if isinstance(payload, dict):
        payload = msgspec.json.encode(payload, enc_hook=str)
    return bytes(payload or b"")[:PAYLOAD_BYTES].decode(errors="replace")


def read_sample(records: Sequence[Record], reading: Reading, settings: BoardSettings) -> Messages:
    messages = Messages(settings, time.time(), reading)
    messages.add(records)
    return messages


def _cuts(lines: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of messages with about a slice of lines each. A longer message stands alone."""
    long = np.flatnonzero(lines > SLICE_LINES)
    full = np.flatnonzero(np.diff(lines.cumsum() // SLICE_LINES)) + 1
    return pairwise(sorted({0, len(lines), *np.concatenate([long, long + 1, full]).tolist()}))


def _slices(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Its lines in parts that are not blank, each after the number of lines before it."""
    lines = message.split(b"\n")
    for start in range(0, len(lines), SLICE_LINES):
        part = b"\n".join(lines[start : start + SLICE_LINES])
        if text := part.lstrip():  # A lone event is called line 1, whatever comes before it.
            yield start + part.count(b"\n", 0, len(part) - len(text)), text


def _is_one_value(message: bytes) -> bool:
    try:
        _skim(message)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _joined(parts: Sequence[Tallies]) -> Tallies:
    if len(parts) == 1:
        return parts[0]
    numbers, items = distinct(pl.concat([part.items for part in parts]).to_list())
    return spliced(narrowed(parts), numbers, pl.Series("item", items, pl.String))
