"""A consumer or a scheduler in a process of its own, with a trap at each write to the store.

A line on stdin, such as `after switch SIGKILL`, sets the trap; an empty one clears it.
Each line on stdout is a report: `ready`, `trapped`, or a step and its error, as `commit Fenced`.
"""

import logging
import os
import signal
import sys
import threading

from duelrank.stores import log, open_store
from duelrank.stores.base import StoreError

STEPS = ("commit", "put_chunk", "switch", "trim", "sweep", "publish")


class Trap:
    def __init__(self):
        self._order = []

    def listen(self):
        for line in sys.stdin:
            self._order = line.split()
        os._exit(1)  # The test is gone, so leave nothing running.

    def around(self, step, write):
        def trapped(*arguments):
            armed = step != "commit" or arguments[1].delta is not None
            if armed:
                self._spring("before", step)
            try:
                write(*arguments)
            except StoreError as error:
                report(f"{step} {type(error).__name__}")
                raise
            if armed:
                self._spring("after", step)

        return trapped

    def _spring(self, when, step):
        order = self._order
        if order[:2] == [when, step]:
            self._order = []
            report("trapped")
            signal.raise_signal(signal.Signals[order[2]])


def report(line):
    os.write(1, f"{line}\n".encode())


def main(role, location, board, brokers):
    logging.basicConfig(format="%(asctime)s %(process)d %(name)s %(message)s")
    logging.getLogger("duelrank").setLevel(logging.INFO)
    logging.getLogger("duelrank_consumers").setLevel(logging.INFO)
    stop, trap = threading.Event(), Trap()
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
    threading.Thread(target=trap.listen, daemon=True).start()
    with open_store(location) as store:
        # Small, so that compactions are frequent and each writes several chunks.
        store.log_limit, log.CHUNK_BYTES = 128 << 10, 4 << 10
        for step in STEPS:
            setattr(store, step, trap.around(step, getattr(store, step)))
        if role == "consumer":
            from duelrank_consumers.kafka.consumer import consume
            from duelrank_consumers.kafka.settings import KafkaSettings

            settings = KafkaSettings(
                brokers=brokers, topic=board, session_timeout=2, connect_timeout=120
            )
            report("ready")
            consume(store, board, settings, stop)
        else:
            from duelrank.scheduler import Scheduler

            report("ready")
            Scheduler(store, lease=1.5).run(stop)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # Python would abort at exit, finding stdin locked by the listening thread.
