"""Run roles side by side in one process, until a signal or a failure stops them all."""

import gc
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event, Thread

Role = Callable[[Event], object]  # blocks until the event is set, then drains

# The default lets parsing keep the interpreter for 5 ms after each array operation of a refit.
SWITCH_SECONDS = 0.0005
# On Windows a signal's handler runs only once the main thread's wait is over.
SIGNAL_SECONDS = 0.2


@contextmanager
def stop_on_signals() -> Iterator[Event]:
    """SIGTERM and SIGINT set the event. A second signal ends the process at once."""
    stop, numbers = Event(), (signal.SIGTERM, signal.SIGINT)

    def handle(*_: object) -> None:
        Thread(target=stop.set).start()  # The code that was interrupted may hold the event's lock.
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run(roles: Sequence[Role], stop: Event) -> None:
    """When one role ends the others drain. Raises what the first to fail raised."""
    gc.freeze()  # Else each full collection walks all that was imported, and stalls refits.
    gc.set_threshold(1_000)  # A server must not let cycles hold on to large arrays for long.
    sys.setswitchinterval(SWITCH_SECONDS)
    with ThreadPoolExecutor(len(roles), "role") as pool:
        running = [pool.submit(role, stop) for role in roles]
        while not (first := wait(running, SIGNAL_SECONDS, FIRST_COMPLETED).done):
            pass
        stop.set()
        while wait(running, SIGNAL_SECONDS).not_done:
            pass
    for role in (*first, *running):
        role.result()
