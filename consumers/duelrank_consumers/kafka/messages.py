"""Turn messages into tallies and dead letters. This is the loop that each event passes through."""

from collections.abc import Sequence
from typing import Any

import msgspec

from duelrank import limits
from duelrank.errors import InputError
from duelrank.events.batch import Batch
from duelrank.options import BoardSettings
from duelrank.storage.base import DEAD_LETTERS, DeadLetter
from duelrank.storage.format import pack_tallies
from duelrank_consumers.kafka.positions import source_name
from duelrank_consumers.kafka.records import TOO_LONG

PAYLOAD_BYTES = 1_000  # kept in a dead letter

_skim = msgspec.json.Decoder(msgspec.Raw).decode


class Messages:
    """What one commit will hold. A message is one JSON event, or many as lines."""

    def __init__(self, settings: BoardSettings, arrival: float) -> None:
        self.events = Batch(arrival)
        self.dead_letters: list[DeadLetter] = []
        self.offsets: dict[int, int] = {}  # by partition, the one after the last message
        self._settings = settings

    def __len__(self) -> int:
        return len(self.events) + len(self.dead_letters)

    def add(self, records: Sequence[Any]) -> None:
        """Add ConsumerRecords of one partition, in order."""
        add_json, stamping = self.events.add_json, self._settings.stamp_time
        for record in records:
            if stamping:
                self.events.stamp = self._time_of(record)
            if (value := record.value) is None:
                self._reject(record, 1, "a tombstone takes nothing back; send a retraction", b"")
                continue
            # Trying first costs a lone event nothing, and many lines fail at the second.
            try:
                add_json(value)
            except InputError as error:
                if value is TOO_LONG:
                    self._refuse(record, f"{limits.MESSAGE_BYTES:,} bytes, uncompressed")
                elif _is_one_value(value):
                    self._reject(record, 1, str(error), value)
                elif value.count(b"\n", 0, -1) >= limits.MESSAGE_LINES:
                    self._refuse(record, f"{limits.MESSAGE_LINES:,} lines")
                else:
                    self._add_lines(record)
        self.offsets[records[-1].partition] = records[-1].offset + 1

    def delta(self) -> bytes | None:
        if not len(self.events):
            return None
        return pack_tallies(self.events.tallies().keeping(self._settings).merged())

    def _add_lines(self, record: Any) -> None:
        add_json = self.events.add_json
        for number, line in enumerate(record.value.split(b"\n"), 1):
            if line and not line.isspace():
                try:
                    add_json(line)
                except InputError as error:
                    self._reject(record, number, str(error), line)

    def _time_of(self, record: Any) -> int:
        """The message's time, unless it has none or the producer's clock is far ahead."""
        seconds, arrival = record.timestamp // 1000, self.events.arrival
        return int(seconds if 0 <= seconds <= arrival + limits.FUTURE_SECONDS else arrival)

    def _refuse(self, record: Any, limit: str) -> None:
        reason = f"the message is over {limit}, so none of it counts; send it in parts"
        self._reject(record, 1, reason, record.value)

    def _reject(self, record: Any, line: int, reason: str, payload: bytes) -> None:
        self.dead_letters.append(
            DeadLetter(
                source_name(record.topic, record.partition),
                f"offset {record.offset}, line {line}",
                reason,
                payload[:PAYLOAD_BYTES].decode(errors="replace"),
                self.events.arrival,
            )
        )
        if len(self.dead_letters) > DEAD_LETTERS:
            # The store only counts the older ones, so a flood of bad lines can share one object.
            self.dead_letters[-DEAD_LETTERS - 1] = self.dead_letters[0]


def _is_one_value(message: bytes) -> bool:
    """Whether the message is a single thing to reject, even if it is printed over many lines."""
    try:
        _skim(message)
    except (msgspec.DecodeError, RecursionError):
        return not message or message.isspace()
    return True
