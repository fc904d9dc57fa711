"""The file: opening it, transactions on it, and watching it for changes."""

import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from threading import Condition, Event, Lock, Semaphore

from duelrank.storage.errors import StoreError, Unavailable
from duelrank.storage.format import FORMAT, check_format
from duelrank.storage.sqlite.migration import checked_format, migrate, pass_fence

APPLICATION_ID = int.from_bytes(b"DUEL")
LOCK_SECONDS = 10.0
POLL_SECONDS = 0.02  # how soon a write is seen if its process is not linked to this one
LOOK_SECONDS = 0.004  # the least time between a watcher's looks
LOOK_SHARE = 0.05  # of the time, that one watcher's queries may take
READERS = 8
WAL_BYTES = 4 << 20  # past which the write-ahead log is copied into the file, and starts again

_REWRITE_FIRST_PAGE = f"PRAGMA application_id = {APPLICATION_ID}"
_ONE_PAGE_WAL_BYTES = 32 + 24 + 4096  # the headers of the log and of a page, and the page
_PASSING = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL}
_ADVICE = {
    sqlite3.SQLITE_FULL: "free some disk space",
    sqlite3.SQLITE_IOERR: "check that the disk works and has room",
    sqlite3.SQLITE_BUSY: "another process is holding it",
    sqlite3.SQLITE_NOTADB: "it is not a duelrank store, so choose another path",
    sqlite3.SQLITE_CANTOPEN: "choose a file in a folder that exists and is writable",
    sqlite3.SQLITE_READONLY: "make the file and its folder writable",
    sqlite3.SQLITE_CORRUPT: "restore a backup",
}


class Database:
    """One writing connection, which threads take in turn, and a few reading ones."""

    def __init__(self, path: str) -> None:
        self._path = Path(path).expanduser().absolute()
        self._wal = Path(f"{self._path.resolve()}-wal")
        self._turn, self._written = Lock(), Condition()
        self._readers: deque[sqlite3.Connection] = deque()
        self._reading = Semaphore(READERS)
        self._announced = 0
        self._durable: bool | None = None  # as the writer is set
        self.ring: Callable[[], object] = lambda: None  # tells linked processes of a write
        with self._translated():
            self._writer = self._connect()
            try:
                self._prepare()
            except BaseException:
                self._writer.close()
                raise

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with self._reading, self._translated():
            try:
                db = self._readers.pop()
            except IndexError:
                db = self._connect()
            try:
                db.execute("BEGIN")
                checked_format(db)
                yield db
            finally:
                db.rollback()
                self._readers.append(db)

    @contextmanager
    def write(self, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """A transaction. A power cut may undo the latest ones that were not `durable`."""
        db, deadline = self._writer, time.monotonic() + LOCK_SECONDS
        with self._turn, self._translated():
            if durable != self._durable:
                db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            if self._wal.exists() and self._wal.stat().st_size > WAL_BYTES:
                self._checkpoint(deadline)
            _when_free(lambda: db.execute("BEGIN IMMEDIATE"), deadline)
            with db:
                migrate(db)
                yield db
        if durable:  # What users write is, and schedulers wait for that.
            self.announce()

    def rewrite(self) -> None:
        """Leave no trace of deleted rows in the file or its write-ahead log."""
        db = self._writer
        with self._turn, self._translated():
            _when_free(lambda: db.execute("VACUUM"), time.monotonic() + LOCK_SECONDS)
            deadline = time.monotonic() + LOCK_SECONDS
            db.execute("PRAGMA journal_size_limit = 0")
            try:
                # The first commit after a whole checkpoint starts the log again, and cuts it.
                while self._wal.stat().st_size > _ONE_PAGE_WAL_BYTES:
                    if time.monotonic() > deadline:
                        raise Unavailable(f"another process keeps the log of {self._path} in use")
                    time.sleep(POLL_SECONDS)
                    self._checkpoint(deadline)
                    _when_free(lambda: db.execute(_REWRITE_FIRST_PAGE), deadline)
            finally:
                db.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")

    def announce(self) -> None:
        """Have the watchers of this process, and of linked ones, look now."""
        self.ring()
        self.look()

    def look(self) -> None:
        with self._written:
            self._announced += 1
            self._written.notify_all()

    def watch(self, query: str, values: Sequence[str], stop: Event) -> Iterator[str]:
        """Yield the name in each (name, stamp) row of a query, and again when its stamp changes."""
        version, stamps = None, dict[str, object]()
        with self._translated(), closing(self._connect()) as db:
            while not stop.is_set():
                announced, started = self._announced, time.thread_time()
                before, version = version, db.execute("PRAGMA data_version").fetchall()
                if version != before:
                    old, stamps = stamps, dict(db.execute(query, values))
                    changed = [name for name in stamps if stamps[name] != old.get(name)]
                    took = time.thread_time() - started
                    yield from changed
                    stop.wait(max(LOOK_SECONDS, took / LOOK_SHARE))
                with self._written:
                    if announced == self._announced:
                        self._written.wait(POLL_SECONDS)

    def close(self) -> None:
        with self._turn:
            while self._readers:
                self._readers.pop().close()
            self._writer.close()

    def _checkpoint(self, deadline: float) -> None:
        """Copy the write-ahead log into the file, while nobody can write.

        Before SQLite 3.51.3, a commit that restarts the log just as a checkpoint begins can make
        later checkpoints skip pages. SQLite's automatic checkpoints take no write lock, and the
        other modes go on without it when it is busy. So one connection holds it for another.
        """
        _when_free(lambda: self._writer.execute("BEGIN IMMEDIATE"), deadline)
        with self._writer, closing(self._connect()) as db:
            db.executescript("PRAGMA fullfsync = ON; PRAGMA wal_checkpoint(PASSIVE)")

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._path, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _prepare(self) -> None:
        db = self._writer
        blank = self._check_blank()
        _when_free(lambda: db.execute("PRAGMA journal_mode = WAL"), time.monotonic() + LOCK_SECONDS)
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON")
        db.executescript(f"PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {WAL_BYTES}")
        db.execute("PRAGMA busy_timeout = 2")
        pass_fence(db)
        if blank:
            with self.write():
                if self._check_blank():  # Another process may have been quicker.
                    schema = files(__package__).joinpath("schema.sql").read_text()
                    for statement in schema.split(";"):
                        db.execute(statement)
                    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    db.execute(f"PRAGMA user_version = {FORMAT}")

    def _check_blank(self) -> bool:
        """Whether the file is new. Refuses one that is not ours to use, without writing to it."""
        application, version, tables = self._writer.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application == APPLICATION_ID:
            check_format(version)
        elif application or tables or self._path.stat().st_size == 1:  # SQLite ignores one byte.
            raise StoreError(f"{self._path} is not a duelrank store; choose another path")
        return not tables

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = _code(error)
            advice = f"; {_ADVICE[code]}" if code in _ADVICE else ""
            kind = Unavailable if code in _PASSING else StoreError
            raise kind(f"cannot use the store {self._path}: {error}{advice}") from None


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _when_free(lock: Callable[[], object], deadline: float) -> None:
    """SQLite's own waiting backs off to 100 ms, so a busy consumer would starve a scheduler."""
    while True:
        try:
            lock()
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.0005)
