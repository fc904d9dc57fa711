"""A board's place in a topic, and the gaps that open when the topic changes under it."""

import hashlib
import logging
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

from duelrank.storage.base import Commit, DeadLetter, Move
from duelrank.storage.log import random_id
from duelrank_consumers.kafka.clients import SourceError
from duelrank_consumers.kafka.topic import Extent

UNSTARTED = -1  # the offset in a partition that was away when the board began

log = logging.getLogger(__name__)


class Position(NamedTuple):
    """The next message to count. An offset alone means nothing once a topic is re-created."""

    topic_id: str
    offset: int

    @classmethod
    def parse(cls, stored: str) -> Self:
        topic_id, _, offset = stored.rpartition(":")
        return cls(topic_id, int(offset))

    def is_in(self, topic_id: str) -> bool:
        """A broker before Kafka 2.8 gives no id, so only two ids can show another topic."""
        return self.topic_id == topic_id or not (self.topic_id and topic_id)

    def __str__(self) -> str:
        return f"{self.topic_id}:{self.offset}"


class Gap(NamedTuple):
    """A position that the topic no longer has, and the nearest that it does have."""

    lost: Position
    onward: Position
    cause: str


def source_name(topic: str, partition: int) -> str:
    return f"kafka:{topic}:{partition}"


def positions_in(topic: str, stored: Mapping[str, str]) -> dict[int, Position]:
    """Pick one topic's positions, by partition, from all of a board's."""
    prefix = f"kafka:{topic}:"
    return {
        int(source.removeprefix(prefix)): Position.parse(position)
        for source, position in stored.items()
        if source.startswith(prefix)
    }


def moves(topic: str, old: Mapping[int, Position], new: Mapping[int, Position]) -> dict[str, Move]:
    return {
        source_name(topic, partition): Move(
            str(old[partition]) if partition in old else None, str(position)
        )
        for partition, position in new.items()
    }


def mend(
    stored: Mapping[int, Position], extent: Extent, owned: Collection[int], accepted: str | None
) -> Commit | None:
    """The commit that must come before the `owned` partitions are read, if there is one.

    Raises SourceError at a gap, unless `accepted` is that very gap's code.
    """
    gaps = {
        partition: gap
        for partition, position in sorted(stored.items())
        if (gap := _gap(partition, position, extent))
    }
    # Another member may have read past what looks like a gap, and be about to commit.
    ours = gaps.keys() & owned or any(not gap.lost.is_in(extent.topic_id) for gap in gaps.values())
    if ours:
        return _cross(gaps, extent.topic, accepted)
    # A topic gains an id when its brokers are upgraded, and keeps its offsets.
    named = {
        partition: position._replace(topic_id=extent.topic_id)
        for partition, position in stored.items()
        if extent.topic_id and not position.topic_id and partition in extent.first.keys() - gaps
    }
    changes = named | _starts(stored, extent)
    return Commit(random_id(), None, moves(extent.topic, stored, changes)) if changes else None


def _starts(stored: Mapping[int, Position], extent: Extent) -> dict[int, Position]:
    """Give every partition a position, so that a loss shows even in one that was never read."""
    if not stored and any(extent.first.values()):
        log.warning(
            "the topic's earliest messages are already deleted; starting at the oldest that remain",
            extra={"topic": extent.topic, "offsets": extent.first},
        )
    starts = {}
    for partition, first in (extent.first | dict.fromkeys(extent.away, UNSTARTED)).items():
        if partition not in stored:
            # A partition that was added after the board began owes it every message.
            starts[partition] = Position(extent.topic_id, 0 if stored else first)
        elif stored[partition].offset == UNSTARTED != first:
            starts[partition] = Position(extent.topic_id, first)
    return starts


def _gap(partition: int, position: Position, extent: Extent) -> Gap | None:
    # A partition that is not listed may be away, or too new for the broker that answered.
    first, end = extent.first.get(partition, 0), extent.end.get(partition, position.offset)
    if not position.is_in(extent.topic_id):
        onward = UNSTARTED if partition in extent.away else first
        cause = f"the topic was re-created, and the old one was read to offset {position.offset}"
    elif UNSTARTED < position.offset < first:
        onward = first
        cause = f"retention deleted offsets {position.offset} to {first - 1} before they were read"
    elif position.offset > end:
        onward = end
        cause = f"the brokers lost messages: {position.offset} were read, and it now ends at {end}"
    else:
        return None
    return Gap(position, Position(extent.topic_id, onward), cause)


def _cross(gaps: Mapping[int, Gap], topic: str, accepted: str | None) -> Commit:
    lost = {partition: gap.lost for partition, gap in gaps.items()}
    onward = {partition: gap.onward for partition, gap in gaps.items()}
    # The code names the positions that crossing replaces, so it cannot open a later gap. It
    # leaves out the offsets to go to, which retention keeps moving.
    identity = [(p, str(gap.lost), gap.onward.topic_id) for p, gap in gaps.items()]
    code = hashlib.sha256(repr((topic, identity)).encode()).hexdigest()[:10]
    if accepted != code:
        partition, gap = next(iter(gaps.items()))
        more = f" ({len(gaps)} partitions have a gap)" if len(gaps) > 1 else ""
        raise SourceError(
            f"stopped reading topic {topic} at partition {partition}: {gap.cause}{more}. "
            "To go on with what the topic holds now, and record the gap as a dead letter, "
            f"start again with --accept-gap {code}"
        )
    letters = [
        DeadLetter(
            source_name(topic, partition),
            f"offset {gap.lost.offset}",
            f"accepted a gap: {gap.cause}; went on at offset {gap.onward.offset}",
            "",
            time.time(),
        )
        for partition, gap in gaps.items()
    ]
    for letter in letters:
        log.warning(letter.reason, extra={"source": letter.source})
    return Commit(random_id(), None, moves(topic, lost, onward), letters)
