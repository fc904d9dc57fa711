"""Stop a consumer that was started with the wrong options, before it passes over a topic.

A batch of bad messages does not show that: it may be a bad stretch in a good topic. So the
consumer stops only if it could not read the rest of the topic either.
"""

import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing

from duelrank.errors import printable
from duelrank.options import BoardSettings
from duelrank_consumers.kafka.clients import SourceError
from duelrank_consumers.kafka.messages import Messages
from duelrank_consumers.kafka.proposal import as_flags, propose
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record
from duelrank_consumers.kafka.sample import Sampler
from duelrank_consumers.kafka.settings import KafkaSettings

NEARLY_ALL = 0.9
FEWEST = 5  # Fewer bad messages show nothing about the options.
SAMPLE = 100

log = logging.getLogger(__name__)


class Trial:
    """It is over, until the next start, once some of the topic has been read well."""

    def __init__(self, source: KafkaSettings, reading: Reading) -> None:
        self._source, self._reading = source, reading
        self._over, self._warned = reading.options.skip_bad, False
        self._passed_over = 0
        self._compared = set[int]()  # partitions whose past has the Avro schema of the present

    def judge(self, batch: Messages, settings: BoardSettings, offsets: Mapping[int, int]) -> None:
        """`offsets` are the stored positions. Raises SourceError, and what reading raises."""
        if self._reading.assumes_schema and not self._compared.issuperset(offsets):
            self._compare_schemas(offsets)
        self._passed_over += batch.passed_over
        if self._over or _is_good(batch):
            self._over = True
        elif batch.dead_letters:
            self._look_around(batch, settings, offsets)
        elif self._passed_over >= SAMPLE and not self._warned:
            log.warning("every message so far was passed over; check only and label")
            self._warned = True

    def _compare_schemas(self, offsets: Mapping[int, int]) -> None:
        """Else a consumer that stopped at a second schema would misread it after a restart."""
        with closing(Sampler(self._source, sorted(offsets))) as sampler:
            self._reading.decode(sampler.newest(SAMPLE, before=offsets))
        self._compared.update(offsets)

    def _look_around(
        self, batch: Messages, settings: BoardSettings, offsets: Mapping[int, int]
    ) -> None:
        reading = self._reading.for_samples()

        def read(records: Sequence[Record]) -> Messages:
            messages = Messages(settings, time.time(), reading)
            messages.add(records)
            return messages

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
