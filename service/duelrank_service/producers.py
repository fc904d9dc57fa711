"""Ways to send lines of events to a running deployment."""

import logging
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPException
from threading import Event
from urllib.error import HTTPError

from duelrank.errors import OptionError
from duelrank.storage.catalogue import check_name
from duelrank.storage.errors import Unavailable
from duelrank_consumers.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

Send = Callable[[bytes], None]

PARTITIONS = 4


def until_sent(attempt: Callable[[], object], stop: Event) -> None:
    """Repeat through an outage. That is safe for events that have ids."""
    while not stop.is_set():
        try:
            attempt()
            return
        except Unavailable as error:
            log.warning("sending again in a second", extra={"cause": str(error)})
            stop.wait(1)


@contextmanager
def over_http(url: str, board: str, token: str | None, stop: Event) -> Iterator[Send]:
    if not url.startswith(("http://", "https://")) or "@" in url:
        raise OptionError("--url takes a server's address, such as http://127.0.0.1:8000")
    target = f"{url.rstrip('/')}/v1/boards/{check_name(board, 'board')}/events"
    reached = False

    def post(lines: bytes) -> None:
        nonlocal reached
        request = urllib.request.Request(target, lines, {"Content-Type": "application/x-ndjson"})
        if token:
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            urllib.request.urlopen(request, timeout=30).close()
        except HTTPError as error:
            kind = Unavailable if "Retry-After" in error.headers else OptionError
            body = error.read(500).decode(errors="replace")
            raise kind(f"{target} answered {error.code}: {body!r}") from None
        except (OSError, HTTPException, ValueError) as error:
            kind = Unavailable if reached else OptionError
            raise kind(f"cannot reach {url}: {error}") from None
        reached = True

    yield lambda lines: until_sent(lambda: post(lines), stop)


@contextmanager
def into_kafka(settings: KafkaSettings) -> Iterator[Send]:
    """One event a message. Creates the topic if it is absent."""
    from kafka import KafkaAdminClient, KafkaProducer
    from kafka.errors import KafkaError

    from duelrank_consumers.kafka.clients import SourceError, connect

    try:
        with closing(connect(KafkaAdminClient, settings)) as admin:
            if settings.topic not in admin.list_topics():
                shape = {"num_partitions": PARTITIONS, "replication_factor": -1}
                admin.create_topics({settings.topic: shape}, wait_for_metadata=True)
        with closing(connect(KafkaProducer, settings)) as producer:

            def send(lines: bytes) -> None:
                for receipt in [producer.send(settings.topic, line) for line in lines.splitlines()]:
                    receipt.get()

            yield send
    except KafkaError as error:
        brokers = ",".join(settings.addresses)
        raise SourceError(f"cannot write to topic {settings.topic} at {brokers}: {error}") from None
