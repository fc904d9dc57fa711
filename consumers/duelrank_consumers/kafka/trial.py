"""Stop a consumer that was started with the wrong options, before it passes over a topic.

A batch of bad messages does not show that: it may be a bad stretch in a good topic. So the
consumer stops only if it could not read the rest of the topic either. Likewise, what `only` asks
for may be rare, so the topic is searched for it first.
"""

import logging
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from duelrank.errors import printable
from duelrank.events.mapping import TRUNCATED
from duelrank.options import BoardSettings
from duelrank_consumers.kafka.clients import SourceError
from duelrank_consumers.kafka.filters import unseen
from duelrank_consumers.kafka.messages import Messages, read_sample
from duelrank_consumers.kafka.proposal import as_flags, propose
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record
from duelrank_consumers.kafka.sample import Sampler
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_consumers.kafka.topic import Topic

NEARLY_ALL = 0.9
FEWEST = 5  # Fewer bad messages show nothing about the options.
SAMPLE = 100
SEARCHED, STEP = 1_000_000, 20_000  # messages in which a rare value is sought, and at a time

log = logging.getLogger(__name__)


class Trial:
    """It is over, until the next start, once some of the topic has been read well."""

    def __init__(self, source: KafkaSettings, reading: Reading) -> None:
        self._source, self._reading = source, reading
        self._over, self._warned = reading.options.skip_bad, False
        self._passed_over = 0
        self._passed = deque[Record](maxlen=SAMPLE)  # the latest, while nothing has been read
        self._started: Mapping[int, int] = {}  # the offsets that it first had
        self._filter_holds = not reading.options.only
        self._compared = set[int]()  # partitions whose past has the Avro schema of the present

    def judge(self, batch: Messages, settings: BoardSettings, offsets: Mapping[int, int]) -> None:
        """`offsets` are the stored positions. Raises SourceError, and what reading raises."""
        if self._reading.assumes_schema and not self._compared.issuperset(offsets):
            self._compare_schemas(offsets)
        if batch.truncate and not self._reading.options.skip_bad:
            raise SourceError(_truncated(batch.truncate))
        self._passed_over += batch.passed_over
        if self._over or _is_good(batch):
            self._over = True
            return
        self._started = {**offsets, **self._started}
        if batch.passed_over and not (batch.accepted or self._filter_holds):
            self._check_filter(batch, settings)
        if batch.dead_letters:
            self._look_around(batch, settings, offsets)
        elif self._passed_over >= SAMPLE and not self._warned:
            log.warning("every message so far was passed over; check only and label")
            self._warned = True

    def _compare_schemas(self, offsets: Mapping[int, int]) -> None:
        """Else a consumer that stopped at a second schema would misread it after a restart."""
        with closing(Sampler(self._source, sorted(offsets))) as sampler:
            self._reading.decode(sampler.newest(SAMPLE, before=offsets))
        self._compared.update(offsets)

    def _check_filter(self, batch: Messages, settings: BoardSettings) -> None:
        """Stop if `only` lets none of the topic through, and passing it over may lose results."""
        self._passed.extend(batch.latest[-SAMPLE:])
        reading, passed = self._reading.for_samples(), list(self._passed)
        if self._passed_over < FEWEST or not (fault := unseen(passed, reading)):
            return
        unfiltered = Reading(replace(reading.options, only={}), reading.schemas)
        if not (fault.slip or read_sample(passed, unfiltered, settings).accepted):
            return  # They are no results, whatever the filter.
        with closing(Topic(self._source)) as topic:  # Another consumer's partition may have it.
            partitions, searched = sorted(topic.extent().first), 0
        with closing(Sampler(self._source, partitions)) as sampler:
            # After a restart, the last match may have left the topic.
            self._filter_holds = not fault.slip and bool(sampler.newest(1, before=self._started))
            for records in () if self._filter_holds else sampler.backwards(STEP):
                self._filter_holds = read_sample(records, reading, settings).accepted > 0
                if self._filter_holds or (searched := searched + len(records)) >= SEARCHED:
                    break
        if not self._filter_holds:
            raise SourceError(_passed_over(self._source.topic, searched, fault.advice))

    def _look_around(
        self, batch: Messages, settings: BoardSettings, offsets: Mapping[int, int]
    ) -> None:
        reading = self._reading.for_samples()
        read = partial(read_sample, reading=reading, settings=settings)
        with closing(Sampler(self._source, sorted(offsets))) as sampler:
            oldest, newest = sampler.oldest(SAMPLE), sampler.newest(SAMPLE)
            past = [each for each in oldest if each.offset < offsets[each.partition]]
            past += sampler.newest(SAMPLE, before=offsets)
        ends = read(oldest), read(newest)
        if read(past).accepted or any(map(_is_good, ends)):
            self._over = True
        elif max(len(each.spoiled) for each in (batch, *ends)) >= FEWEST:
            proposed = as_flags(propose(newest, reading, settings))
            raise SourceError(_advice(self._source.topic, batch, proposed))


def _passed_over(topic: str, searched: int, advice: str) -> str:
    return printable(
        f"stopped before moving on in topic {topic}: --only lets none of its newest {searched:,} "
        f"messages through ({advice}). `duelrank preview` with the same flags shows how they are "
        "read. If the filter is right and its first match is yet to come, add --skip-bad"
    )


def _truncated(record: Record) -> str:
    return (
        f"stopped before offset {record.offset} in partition {record.partition} of topic "
        f"{record.topic}: {TRUNCATED}. To keep their results and go on, add --skip-bad; to drop "
        "them, read a new snapshot into a new board"
    )


def _is_good(messages: Messages) -> bool:
    rejected = len(messages.dead_letters)
    return rejected < NEARLY_ALL * (rejected + messages.accepted)


def _advice(topic: str, batch: Messages, flags: str) -> str:
    rejected = len(batch.dead_letters)
    ((cause, _),) = Counter(letter.reason for letter in batch.dead_letters).most_common(1)
    return printable(
        f"stopped before moving on in topic {topic}: {rejected:,} of {rejected + batch.accepted:,} "
        f"events were rejected, and the rest of it reads no better ({cause}). "
        + (f"Try adding {flags}. " if flags else "")
        + "`duelrank preview` with the same flags shows how messages are read. "
        "To make dead letters of these and go on, add --skip-bad"
    )
