"""Move messages from a topic into a board, exactly once.

1. Review: read the positions from the store, check that the topic still has them, and seek.
2. Gather messages into tallies and dead letters. At the start, stop if nearly all are rejected.
3. Check that they came from the same topic, and not from a new one of its name.
4. Commit them with their positions, on condition that the stored positions have not moved.

A failure at any step leads back to 1, so the store alone decides what has been counted.
"""

import logging
import math
import time
from threading import Event

from kafka import errors
from msgspec.structs import replace

from duelrank.options import BoardSettings
from duelrank.storage.base import Commit, Fenced, NotFound, Store, Unavailable
from duelrank.storage.log import random_id
from duelrank_consumers.kafka.clients import PASSING
from duelrank_consumers.kafka.member import POLL_RECORDS, Member
from duelrank_consumers.kafka.messages import Messages
from duelrank_consumers.kafka.positions import Position, mend, moves, positions_in
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_consumers.kafka.topic import Topic
from duelrank_consumers.kafka.trial import Trial
from duelrank_consumers.metrics import ACCEPTED, LAG, PASSED_OVER, REJECTED
from duelrank_consumers.schemas.base import Waiting

BATCH_MESSAGES, BATCH_BYTES = 50_000, 8 << 20  # after either, a batch takes no further poll
COMMIT_SECONDS = 0.02  # the least between commits, so that a steady stream makes few deltas
REVIEW_SECONDS = 1.0
OUTAGE_SECONDS = 30.0  # after which the brokers may have moved, and a new connection is needed
WARNING_SECONDS = 30.0
REGISTRY_SECONDS = 1.0  # between attempts, each of which fetches the messages again

log = logging.getLogger(__name__)


class Feed:
    def __init__(
        self, store: Store, board: str, source: KafkaSettings, reading: Reading, stop: Event
    ) -> None:
        self._store, self._board, self._stop = store, board, stop
        self._accept_gap, self._reading = source.accept_gap, reading
        self._trial = Trial(source, reading)
        self._settings, self._board_id = BoardSettings(), ""
        self._held: dict[int, Position] = {}  # our partitions, where reading and the store agree
        self._review_at = self._measure_at = self._warn_at = -math.inf
        self._away = frozenset[int]()
        self._accepted = ACCEPTED.labels(board, "kafka")
        self._rejected = REJECTED.labels(board, "kafka")
        self._passed_over = PASSED_OVER.labels(board, "kafka")
        self._lag = LAG.labels(board)

    def open_board(self) -> str:
        """Read the board's settings, or create it with the last that were seen. Returns its id."""
        try:
            config = self._store.config(self._board)
        except NotFound:
            config = self._store.create(self._board, self._settings)
        self._settings, self._board_id = config.settings, config.id
        return config.id

    def run(self, topic: Topic, member: Member) -> None:
        """Feed the board until a stop or until it is replaced, then close the member.

        Raises KafkaError and duelrank.Error.
        """
        self._topic, self._member = topic, member
        self._forget()
        reached = time.monotonic()
        try:
            while not self._stop.is_set() and member.board_id == self._board_id:
                try:
                    self._step()
                    reached = time.monotonic()
                except PASSING as error:
                    missing = isinstance(error, errors.UnknownTopicOrPartitionError)
                    if missing or time.monotonic() > reached + OUTAGE_SECONDS:
                        raise
                    self._forget()
                    self._wait("Kafka", error)
        finally:
            member.close(self._offsets())

    def _step(self) -> None:
        try:
            if self._member.rebalanced or time.monotonic() >= self._review_at:
                self._review()
            else:
                self._count_messages()
        except (Fenced, NotFound, errors.OffsetOutOfRangeError) as error:
            log.info("going back to the stored positions: %s", error, extra={"board": self._board})
            self._forget()
        except Unavailable as error:
            self._forget()
            self._wait("the store", error)
        except Waiting as error:
            self._forget()
            self._wait("a schema", error)
            self._stop.wait(REGISTRY_SECONDS)

    def _review(self) -> None:
        """Also runs while idle: a store that went back in time fences no one who is not writing."""
        if self._member.rebalanced:
            self._member.rebalanced = False
            self._forget()
        # Step over transaction markers, or their deletion would look like a loss.
        if passed := self._moved({p: self._member.position(p) for p in self._held}):
            self._advance(passed, None)
            return  # A rebalance may have come while that waited, so start the review again.
        self.open_board()
        stored = positions_in(self._topic.name, self._store.positions(self._board))
        extent, owned = self._topic.extent(), self._member.partitions()
        if mending := mend(stored, extent, owned, self._accept_gap):
            self._store.commit(self._board, replace(mending, board_id=self._board_id))
        elif stored.keys() >= set(owned):
            readable = [p for p in owned if p in extent.first]  # Only these were checked for gaps.
            for partition in readable:
                if self._held.get(partition) != stored[partition]:
                    self._member.seek(partition, stored[partition].offset)
            self._held = {partition: stored[partition] for partition in readable}
            self._member.resume(readable)
            self._report_away(extent.away.intersection(owned))
            self._measure(extent.end)
            self._review_at = time.monotonic() + REVIEW_SECONDS
        else:
            raise errors.StaleMetadata("a new partition is not known to every broker yet")

    def _count_messages(self) -> None:
        polled = self._member.poll(wait=True)
        if not polled:
            return
        began = time.monotonic()
        self.open_board()
        records = self._gather(polled)
        messages = Messages(self._settings, time.time(), self._reading)
        messages.add(records)
        self._trial.judge(messages, self._settings, self._offsets())
        # A fetch names its topic, and would read a re-created one from our offset onwards.
        topic_id, _ = self._topic.describe()
        if not all(position.is_in(topic_id) for position in self._held.values()):
            self._forget()
            return
        self._advance(self._moved(messages.offsets), messages)
        self._stop.wait(began + COMMIT_SECONDS - time.monotonic())

    def _gather(self, polled: list[Record]) -> list[Record]:
        """Those, and as many as are waiting and fit in a batch."""
        records, size = list[Record](), 0
        while polled:
            records += polled
            size += sum(record.size for record in polled)
            room = len(records) < BATCH_MESSAGES and size < BATCH_BYTES
            polled = self._member.poll(wait=False) if room and len(polled) >= POLL_RECORDS else []
        return records

    def _advance(self, reached: dict[int, Position], messages: Messages | None) -> None:
        delta, letters = (messages.delta(), messages.dead_letters) if messages else (None, [])
        steps = moves(self._topic.name, self._held, reached)
        commit = Commit(random_id(), delta, steps, letters, self._member.board_id)
        while True:
            try:
                self._store.commit(self._board, commit)
                break
            except Unavailable as error:  # It may have been applied; its id makes a repeat safe.
                if self._stop.is_set():
                    raise
                self._wait("the store", error)
                if time.monotonic() >= self._measure_at:
                    self._measure(self._topic.extent().end)
        self._held |= reached
        self._accepted.inc(messages.accepted if messages else 0)
        self._passed_over.inc(messages.passed_over if messages else 0)
        self._rejected.inc(len(letters))

    def _moved(self, offsets: dict[int, int]) -> dict[int, Position]:
        return {
            partition: self._held[partition]._replace(offset=offset)
            for partition, offset in offsets.items()
            if offset != self._held[partition].offset
        }

    def _measure(self, ends: dict[int, int]) -> None:
        offsets = self._offsets()
        self._lag.set(sum(max(ends.get(p, 0) - offset, 0) for p, offset in offsets.items()))
        if offsets and not self._member.rebalanced:
            self._member.announce(offsets)
        self._measure_at = time.monotonic() + REVIEW_SECONDS

    def _report_away(self, away: frozenset[int]) -> None:
        topic, extra = self._topic.name, {"board": self._board}
        for partition in sorted(away - self._away):
            log.warning(
                "partition %d of topic %s has no leader that answers, and waits while the others "
                "are read; check the brokers that hold its replicas",
                partition,
                topic,
                extra=extra,
            )
        for partition in sorted(self._away.intersection(self._held)):
            log.info("reading partition %d of topic %s again", partition, topic, extra=extra)
        self._away = away

    def _offsets(self) -> dict[int, int]:
        return {partition: position.offset for partition, position in self._held.items()}

    def _forget(self) -> None:
        """Drop whatever was read and not committed."""
        self._held = {}
        self._review_at = -math.inf

    def _wait(self, what: str, error: Exception) -> None:
        if time.monotonic() >= self._warn_at:
            log.warning("waiting for %s: %s", what, error, extra={"board": self._board})
            self._warn_at = time.monotonic() + WARNING_SECONDS
        self._review_at = -math.inf  # A review is what ends the pause.
        self._member.idle()
