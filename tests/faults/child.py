"""A consumer or a scheduler in a process of its own, with a trap at each write to the store.

A trap is a file, named like `after switch`, that holds a signal's name. The one child that
manages to take it sends itself that signal. A child reports `ready`, `trapped`, and each write
that fails, as in `commit Fenced`.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections import Counter
from contextlib import suppress

from duelrank.scheduler import Scheduler
from duelrank.storage import log, open_store
from duelrank.storage.errors import StoreError
from duelrank_consumers.kafka.consumer import consume
from duelrank_consumers.kafka.settings import KafkaSettings
from tests.servers.support import wait_until

STEPS = ("commit", "put_chunk", "switch", "trim", "sweep", "publish")

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.faults.preload"])
_reaping = threading.Lock()  # If two threads collect one exit code, it turns into 255.


class Child:
    """The test's handle on one process."""

    def __init__(self, role, location, board, brokers, folder):
        self.reports = Counter()
        inbox, outbox = _context.Pipe(duplex=False)
        arguments = role, location, board, brokers, folder, outbox
        self.process = _context.Process(target=_work, args=arguments, daemon=True)
        with outbox, _reaping:
            self.process.start()
        threading.Thread(target=self._listen, args=[inbox], daemon=True).start()

    def wake(self):
        os.kill(self.process.pid, signal.SIGCONT)

    def exit_code(self):
        wait_until(lambda: not self.alive)
        return self.process.exitcode

    @property
    def alive(self):
        with _reaping:
            return self.process.is_alive()

    def _listen(self, inbox):
        with inbox, suppress(EOFError):
            while True:
                self.reports[inbox.recv()] += 1


def _work(role, location, board, brokers, folder, outbox):
    os.dup2(os.open(folder / "children.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    logging.basicConfig(format=f"%(asctime)s {role} %(process)d %(name)s %(message)s")
    for package in ("duelrank", "duelrank_consumers"):
        logging.getLogger(package).setLevel(logging.INFO)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with open_store(location) as store:
        # Small, so that compactions are frequent and each writes several chunks.
        store.log_limit, log.CHUNK_BYTES = 128 << 10, 4 << 10
        for step in STEPS:
            setattr(store, step, _trapped(step, getattr(store, step), folder, outbox.send))
        outbox.send("ready")
        if role == "scheduler":
            Scheduler(store, lease=1.5).run(stop)
        else:
            patient = {"session_timeout": 2, "connect_timeout": 120}
            consume(store, board, KafkaSettings(brokers=brokers, topic=board, **patient), stop)


def _trapped(step, write, folder, report):
    def spring(when):
        with suppress(FileNotFoundError):
            taken = (folder / f"{when} {step}").replace(folder / "taken")
            report("trapped")
            signal.raise_signal(signal.Signals[taken.read_text()])

    def trapped(*arguments):
        matters = step != "commit" or arguments[1].delta is not None
        if matters:
            spring("before")
        try:
            result = write(*arguments)
        except StoreError as error:
            report(f"{step} {type(error).__name__}")
            raise
        if matters:
            spring("after")
        return result

    return trapped


def _die_with_parent():
    multiprocessing.parent_process().join()
    os._exit(1)
