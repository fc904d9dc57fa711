"""A worker process: one scheduler, which lives no longer than its line to the parent."""

import gc
import logging
import os
import sys
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from threading import Event, Thread

from prometheus_client import REGISTRY

from duelrank.errors import Error
from duelrank.storage import Store, open_store
from duelrank_service import logs
from duelrank_service.metrics import STREAM_CLIENTS, gather
from duelrank_service.process import Role, run, stop_on_signals
from duelrank_service.settings import ScheduleSettings
from duelrank_service.workers.line import Line

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """What a worker takes over from its parent."""

    location: str = field(repr=False)
    trust_redis: bool
    log_level: str
    readable: bool


def scheduling(store: Store, settings: ScheduleSettings, name: str = "") -> list[Role]:
    """The roles of a process that refits."""
    from duelrank.scheduler import Scheduler

    return [Scheduler(store, settings.interval, name=name).run]


def main(
    connection: Connection, setup: Setup, settings: ScheduleSettings, name: str, first: bool
) -> None:
    gc.set_threshold(100_000)  # until the imports are done, as in the command itself
    logs.start(setup.log_level, setup.readable)
    REGISTRY.unregister(STREAM_CLIENTS)  # The parent has the API.
    line = Line(connection)
    with stop_on_signals() as stop:
        Thread(target=_obey, args=(line, stop), name="parent", daemon=True).start()
        try:
            with open_store(setup.location, trust_redis=setup.trust_redis) as store:
                line.rung = store.link(line.ring)
                if not first:
                    _warm_up()
                run(scheduling(store, settings, name), stop)
        except Error as error:
            log.error("a worker cannot go on", extra={"cause": str(error)})
            sys.exit(1)


def _obey(line: Line, stop: Event) -> None:
    for word, _ in line.receive():
        if word == "stop":
            stop.set()
        elif word == "scrape":
            Thread(
                target=lambda: line.send("metrics", gather()), name="scrape", daemon=True
            ).start()
    os._exit(1)  # The parent is dead.


def _warm_up() -> None:
    """Load the solver before taking boards from a worker that has it."""
    from duelrank import rank

    rank([{"winner": a, "loser": b} for a, b in ("ab", "bc", "ca", "ab")])
