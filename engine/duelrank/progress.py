"""A progress bar for long work, on stderr and only if that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import current_thread, main_thread

QUIET_SECONDS = 0.5


@contextmanager
def track(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that reports more work done. Quick work, and a server's, shows nothing."""
    started, done = time.monotonic(), 0.0
    watched = current_thread() is main_thread() and sys.stderr.isatty()

    with ExitStack() as stack:

        @cache
        def bar() -> Callable[[float], None]:
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            progress = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            task = progress.add_task(escape(label), total=total)
            return lambda completed: progress.update(task, completed=completed)

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            if watched and time.monotonic() - started > QUIET_SECONDS:
                bar()(done)

        yield advance
