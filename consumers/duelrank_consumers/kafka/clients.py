"""Open kafka-python's clients, with TLS and SASL, and name what can go wrong with them."""

import logging
import ssl
from contextlib import closing
from typing import Any

from kafka import errors
from kafka.net.compat import KafkaNetClient

from duelrank.errors import Error, OptionError
from duelrank_consumers.kafka.settings import KafkaSettings

PASSING = errors.RetriableError, errors.UnknownBrokerIdError

_BOOTSTRAP_SECONDS = 5  # for one attempt, during which a request to stop goes unheard


class SourceError(Error):
    """The topic cannot be read on, until someone acts."""


def connect(kind: Any, settings: KafkaSettings, **options: object) -> Any:
    """Open a KafkaConsumer or a KafkaAdminClient. Raises KafkaError and OptionError."""
    _mute_debug_logs()
    networks = []

    def network(**config: object) -> Any:
        # Its thread is slow whenever a refit takes the CPU, which is no cause for a warning.
        networks.append(client := KafkaNetClient(**config, slow_task_threshold_secs=0))
        # kafka-python 3.0 does not pass this option on, and so would create a missing topic.
        client.cluster.config["allow_auto_create_topics"] = False
        if "group_id" in options:
            client.cluster.add_topic(settings.topic)  # Else the first assignment may be empty.
        return client

    route = {
        "bootstrap_servers": settings.addresses,
        "client_id": "duelrank",
        **_security(settings),
    }
    timeout_ms = 1000 * min(_BOOTSTRAP_SECONDS, settings.connect_timeout)
    try:
        return kind(
            bootstrap_timeout_ms=timeout_ms,
            reconnect_backoff_max_ms=1000,
            kafka_client=network,
            **route,
            **options,
        )
    except errors.KafkaError as error:
        for client in networks:
            client.close()  # A constructor that fails leaves its thread running.
        raise _cause(route) or error from None


def _cause(route: dict[str, object]) -> Exception | None:
    """Try one more connection: a bootstrap reports even a wrong password as a timeout."""
    with closing(KafkaNetClient(**route)) as client:
        broker = client.cluster.bootstrap_brokers()[0]
        answer = client.send(broker.node_id, client.cluster.metadata_request())
        client.poll(timeout_ms=2_000, future=answer)
        return answer.exception if isinstance(answer.exception, errors.KafkaError) else None


def _mute_debug_logs() -> None:
    """At DEBUG, kafka-python logs its configuration and every request, with the password."""
    library = logging.getLogger("kafka")
    if library.isEnabledFor(logging.DEBUG):
        library.setLevel(logging.INFO)


def _security(settings: KafkaSettings) -> dict[str, object]:
    transport = "SSL" if settings.encrypted else "PLAINTEXT"
    options: dict[str, object] = {"security_protocol": transport}
    if settings.encrypted:
        options["ssl_context"] = _tls(settings)
    if settings.sasl_username:
        options.update(
            security_protocol=f"SASL_{transport}",
            sasl_mechanism=settings.sasl_mechanism,
            sasl_plain_username=settings.sasl_username,
            sasl_plain_password=settings.sasl_password,
        )
    return options


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
    except OSError as error:
        raise OptionError(f"cannot load tls_ca: {error}; give a PEM file's path") from None
    if settings.tls_cert:
        try:
            # With None for a password, OpenSSL would wait for one at the terminal.
            password = settings.tls_key_password or ""
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password)
        except OSError as error:
            raise OptionError(
                f"cannot load the client certificate: {error}; "
                "check tls_cert, tls_key and tls_key_password"
            ) from None
    return context
