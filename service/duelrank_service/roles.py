"""The roles that a process can take. Each imports only what it needs."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any

from duelrank.errors import OptionError
from duelrank.storage.base import Store
from duelrank.storage.catalogue import check_name
from duelrank.storage.format import FormatError
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_service import logs
from duelrank_service.listener import Listener
from duelrank_service.process import Role, run, stop_on_signals
from duelrank_service.settings import (
    DEFAULT_PORT,
    ApiSettings,
    ProcessSettings,
    ScheduleSettings,
    SettingsFile,
)
from duelrank_service.workers.child import Setup, scheduling
from duelrank_service.workers.pool import Pool, default_workers

if TYPE_CHECKING:
    from duelrank_consumers.kafka.reading import Reading

log = logging.getLogger(__name__)

RETRY_SECONDS = 10.0


class Service:
    """An open store, a port if there is one, and the roles to run on them."""

    def __init__(self, store: Store, listener: Listener | None, stop: Event, setup: Setup) -> None:
        self.store, self.listener, self.stop, self._setup = store, listener, stop, setup
        self.roles: list[Role] = []

    def add_api(self, settings: ApiSettings) -> None:
        from duelrank_service.api.app import create_app

        assert self.listener is not None
        app = create_app(self.store, settings, self.stop)
        self.roles.append(partial(self.listener.serve, app, streams=settings.max_streams))

    def add_probes(self) -> None:
        if self.listener is not None:
            from fastapi import FastAPI

            from duelrank_service.api.probes import add_probes

            app = add_probes(FastAPI(openapi_url=None), self.store, self.stop)
            self.roles.append(partial(self.listener.serve, app))

    def add_scheduler(self, settings: ScheduleSettings) -> None:
        """Call this first: a worker process then starts while this one imports the rest."""
        most = default_workers() if settings.workers is None else settings.workers
        if most:
            self.roles.append(Pool(self.store, self._setup, settings, most).run)
        else:
            self.roles += scheduling(self.store, settings)

    def add_consumer(
        self, board: str, settings: KafkaSettings, reading: "Reading", *, alone: bool
    ) -> None:
        """Unless it is `alone`, a board that this release cannot read stops no other role."""
        from duelrank_consumers.kafka.consumer import consume

        def feed(stop: Event) -> None:
            while not stop.is_set():
                try:
                    return consume(self.store, board, settings, stop, reading)
                except FormatError as error:
                    if alone:
                        raise
                    log.error("cannot use a board", extra={"board": board, "cause": str(error)})
                    stop.wait(RETRY_SECONDS)
            return None

        self.roles.append(feed)

    def add_output(self, board: str, settings: KafkaSettings) -> None:
        from duelrank_consumers.kafka.output import write_output

        self.roles.append(partial(write_output, self.store, board, settings))

    def run(self) -> None:
        run(self.roles, self.stop)


@contextmanager
def start(
    file: SettingsFile,
    store: str,
    trust_redis: bool,
    given: Mapping[str, Any],
    api: ApiSettings | None = None,
    *,
    readable: bool = False,
) -> Iterator[Service]:
    """Take the port, open the store and give it the file's boards. `given` is `ProcessSettings`.

    With `readable`, logs that go to a terminal are plain text.
    """
    process = file.under(given, ProcessSettings)
    setup = Setup(
        *file.place(store, trust_redis), process.log_level, readable and sys.stderr.isatty()
    )
    logs.start(setup.log_level, setup.readable)
    with ExitStack() as stack:
        stop, listener = stack.enter_context(stop_on_signals()), None
        if api is not None or process.port is not None:
            port = DEFAULT_PORT if process.port is None else process.port
            loopback_only = api is not None and api.token is None
            listener = Listener(process.host, port, loopback_only=loopback_only)
            stack.enter_context(closing(listener))
        opened = stack.enter_context(file.open_store(store, trust_redis))
        file.supply(opened)
        yield Service(opened, listener, stop, setup)


def kafka_source(
    file: SettingsFile, board: str, given: Mapping[str, Any]
) -> tuple[str, KafkaSettings, "Reading"]:
    """The board, the topic that feeds it, and how that is read."""
    from duelrank_consumers.kafka.options import parse
    from duelrank_consumers.kafka.reading import Reading

    values = {**file.kafka, **given}
    for name, entries in given.items():  # A flag such as --column adds to the file's table.
        if isinstance(entries, dict) and isinstance(file.kafka.get(name), dict):
            values[name] = file.kafka[name] | entries
    values["board"] = board or values.get("board")
    if missing := [name for name in ("brokers", "topic", "board") if not values.get(name)]:
        flags = " and ".join(f"--{name}" for name in missing)
        raise OptionError(f"reading from Kafka needs {flags}, or the same keys under [kafka]")
    board = check_name(str(values.pop("board")), "board")
    source, options, schemas = parse(values)
    return board, source, Reading(options, schemas)


def kafka_output(
    file: SettingsFile, board: str, given: Mapping[str, Any], topic: str | None
) -> tuple[str, KafkaSettings]:
    """The board, and the topic that it is written to. The brokers are those of the input."""
    values = {**file.kafka, **given, "output-topic": topic}
    values["board"] = board or values.get("board")
    if missing := [name for name in ("brokers", "output-topic", "board") if not values.get(name)]:
        raise OptionError(f"an output topic needs {' and '.join(f'--{name}' for name in missing)}")
    if topic == values.get("topic"):
        raise OptionError("the output topic must differ from the topic that holds the events")
    way = {name: values[name] for name in KafkaSettings.__struct_fields__ if name in values}
    return check_name(str(values["board"]), "board"), KafkaSettings.parse(way | {"topic": topic})
