"""Keep a board fed from a topic: connect, reconnect, and say clearly when it cannot go on."""

import logging
import time
from contextlib import closing
from threading import Event

from kafka import errors

from duelrank.storage.base import Store, Unavailable, check_name
from duelrank_consumers.kafka.clients import PASSING, SourceError
from duelrank_consumers.kafka.feed import Feed
from duelrank_consumers.kafka.member import Member
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_consumers.kafka.topic import Topic

RETRY_SECONDS = 1.0

# A topic may be about to appear, or be unknown to a broker that has just restarted, and the
# members for a replaced board may be about to leave.
_BRIEF = errors.UnknownTopicOrPartitionError, errors.InconsistentGroupProtocolError

log = logging.getLogger(__name__)


def consume(
    store: Store, board: str, settings: KafkaSettings, stop: Event, reading: Reading | None = None
) -> None:
    """Count the topic's events into the board, which is created if it is absent.

    Blocks until `stop` is set, and commits what it has read before it returns. It outwaits
    a store that is down or full, a schema registry, and brokers that were reached once.
    Raises duelrank.Error.
    """
    feed = Feed(store, check_name(board, "board"), settings, reading or Reading(), stop)
    group = settings.group or f"duelrank-{board}"
    calm = time.monotonic()  # when Kafka last gave no cause for complaint
    reached = False
    while not stop.is_set():
        try:
            board_id = feed.open_board()
            with closing(Topic(settings)) as topic:
                topic.describe()
                member, reached = Member(settings, group, board_id), True
                log.info("consuming", extra={"board": board, "topic": topic.name, "group": group})
                try:
                    feed.run(topic, member)
                finally:
                    calm = time.monotonic() if member.joined else calm
        except Unavailable as error:
            log.warning("retrying: %s", error, extra={"board": board})
            stop.wait(RETRY_SECONDS)
            calm = time.monotonic()
        except errors.KafkaError as error:
            if stop.is_set():
                return
            early = time.monotonic() < calm + settings.connect_timeout
            if not _may_pass(error, early, reached):
                raise SourceError(explain(error, settings, group)) from None
            log.warning("retrying: %s", explain(error, settings, group), extra={"board": board})
            stop.wait(RETRY_SECONDS)
            if reached and not isinstance(error, _BRIEF):
                calm = time.monotonic()  # An outage uses up none of the patience for what follows.


def _may_pass(error: Exception, early: bool, reached: bool) -> bool:
    if isinstance(error, _BRIEF):
        return early
    return isinstance(error, PASSING) and (early or reached)


def explain(error: Exception, settings: KafkaSettings, group: str) -> str:
    topic, brokers = settings.topic, ",".join(settings.addresses)
    match error:
        case errors.UnknownTopicOrPartitionError():
            return f"topic {topic} does not exist at {brokers}; create it, or check its name"
        case errors.SaslAuthenticationFailedError() | errors.UnsupportedSaslMechanismError():
            return (
                f"Kafka at {brokers} refused to sign us in by {settings.sasl_mechanism}; "
                "check sasl_mechanism, sasl_username and sasl_password"
            )
        case errors.AuthorizationError():
            return f"Kafka denied access; allow this user to read topic {topic} and group {group}"
        case errors.InvalidSessionTimeoutError():
            return "the brokers refuse this session_timeout; by default they need 6 s or more"
        case errors.InconsistentGroupProtocolError():
            return (
                f"group {group} is in use for another board, store or program; "
                "give this board a group of its own with --group"
            )
        case errors.LogTruncationError():
            return (
                f"the brokers lost messages of topic {topic} that were already counted, so any "
                f"that took their offsets were not ({error}); start again to go on without them"
            )
        case errors.BrokerResponseError() if isinstance(error, PASSING):
            return f"Kafka at {brokers} answers, but cannot serve topic {topic} now ({error})"
        case errors.RetriableError() | errors.UnknownBrokerIdError() | errors.InvalidReceiveError():
            # Over TLS, a refused password may show only as a closed connection.
            security = "sasl_password" if settings.sasl_username else "whether they need SASL"
            return (
                f"cannot reach Kafka at {brokers} {'over' if settings.encrypted else 'without'} "
                f"TLS ({error}); check the address, the brokers' advertised listeners, "
                f"the TLS settings and {security}"
            )
    return f"cannot read topic {topic}: {error}"
