"""`python -m tests.format.dying FILE FOLDER` migrates copies of a SQLite file: 1, 2, 3 and so on.

The process that works on copy N is killed as its Nth statement starts. The last copy is the first
whose process lived.
"""

import os
import shutil
import signal
import sys
from itertools import count

from duelrank.storage.sqlite.store import SqliteStore


def migrate(path, fatal):
    store, statements = SqliteStore(path), count(1)
    store._database._writer.set_trace_callback(
        lambda _: next(statements) == fatal and signal.raise_signal(signal.SIGKILL)
    )
    store.heartbeat("me", 60)


if __name__ == "__main__":
    for step in count(1):
        copy = shutil.copyfile(sys.argv[1], f"{sys.argv[2]}/{step}")
        if not os.fork():
            migrate(copy, step)
            os._exit(0)
        if (code := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
            sys.exit(code)
