import os
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from duelrank.options import BoardSettings
from duelrank.storage import open_store
from duelrank.storage.errors import StoreError, Unavailable
from duelrank.storage.format import FormatError
from duelrank.storage.letters import DeadLetter
from duelrank.storage.log import Commit, Move
from duelrank.storage.sqlite.database import WAL_BYTES


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


def newer_store(path):
    open_store(str(path)).close()
    execute(path, "PRAGMA user_version = 3")


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda path: path.write_text("winner,loser\n" * 99), StoreError, "not a duelrank store"),
        (lambda path: path.write_text("x"), StoreError, "not a duelrank store"),
        (lambda path: execute(path, "CREATE TABLE t (x)"), StoreError, "not a duelrank store"),
        (newer_store, FormatError, "upgrade duelrank"),
    ],
)
def test_another_kind_of_file_is_refused_untouched(tmp_path, make, kind, message):
    make(path := tmp_path / "file")
    before = path.read_bytes()
    with pytest.raises(kind, match=message):
        open_store(str(path))
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize("name", ["no/such/folder.db", "."])
def test_an_unusable_path_is_named(tmp_path, name):
    with pytest.raises(StoreError, match=f"{tmp_path}.*a folder that exists"):
        open_store(str(tmp_path / name))


def test_many_may_create_the_file_at_once(tmp_path):
    def create(board):
        with open_store(str(tmp_path / "db")) as store:
            store.create(board, BoardSettings())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(create, "abcdef"))
    with open_store(str(tmp_path / "db")) as store:
        assert store.boards() == list("abcdef")


@pytest.mark.parametrize("table", ["deltas", "positions", "letters", "receipts"])
def test_a_commit_that_fails_at_any_step_leaves_no_trace(tmp_path, table):
    letters = [DeadLetter("http", "line 1", "bad", "", 0)]
    commit = Commit("1", b"delta", {"s": Move(None, "1")}, letters)
    with open_store(str(path := tmp_path / "db")) as store:
        store.create("b", BoardSettings())
        before = store.checkpoint("b")
        execute(
            path, f"CREATE TRIGGER t AFTER INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'x'); END"
        )
        with pytest.raises(StoreError):
            store.commit("b", commit)
        assert (store.checkpoint("b"), store.deltas("b", 1, 1)) == (before, [])
        execute(path, "DROP TRIGGER t")
        store.commit("b", commit)
        assert store.positions("b") == {"s": "1"}


def test_a_full_disk_is_passing_and_loses_nothing(tmp_path):
    deltas = [os.urandom(1 << 20) for _ in range(16)]
    commits = [Commit(str(k), delta, {str(k): Move(None, "1")}) for k, delta in enumerate(deltas)]
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_store(str(tmp_path / "db")) as store:
        store.create("b", BoardSettings())
        resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, usual[1]))
        try:
            with pytest.raises(Unavailable, match="disk"):
                for commit in commits:
                    store.commit("b", commit)
            assert 0 < len(store.positions("b")) == len(store.deltas("b", 1, 99))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        for commit in commits:
            store.commit("b", commit)
    with open_store(str(tmp_path / "db")) as store:
        assert [delta.data for delta in store.deltas("b", 1, 99)] == deltas


def test_the_log_is_copied_only_while_nobody_can_write(tmp_path, monkeypatch):
    """A commit at the start of a checkpoint can corrupt the file, before SQLite 3.51.3."""
    path, connect, locked = tmp_path / "db", sqlite3.connect, []

    def on_statement(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(path, timeout=0)) as rival:
                try:
                    rival.execute("BEGIN IMMEDIATE")
                    locked.append(False)
                except sqlite3.OperationalError:
                    locked.append(True)

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(on_statement)
        return db

    monkeypatch.setattr(sqlite3, "connect", traced)
    with open_store(str(path)) as one, open_store(str(path)) as other:
        one.create("b", BoardSettings())
        for number, store in enumerate([one, other] * 10):
            size, checkpoints = path.stat().st_size, len(locked)
            store.commit("b", Commit(str(number), os.urandom(1 << 20)))
            assert (path.stat().st_size > size) == (len(locked) > checkpoints)
            assert (tmp_path / "db-wal").stat().st_size < WAL_BYTES + (2 << 20)
        one.finish_erasure("b", "")
    assert len(locked) >= 3
    assert all(locked)


def test_a_rewrite_leaves_no_deleted_row_on_disk(tmp_path):
    def traces():
        return sum(b"forget me" in file.read_bytes() for file in tmp_path.iterdir())

    with open_store(str(tmp_path / "db")) as store:
        for board in "ab":
            store.create(board, BoardSettings())
        store.commit("a", Commit("1", b"forget me" * 99_999))
        store.commit("b", Commit("1", b"keep me"))
        store.delete("a")
        assert traces()
        store.finish_erasure("b", "")
        assert not traces()
        assert [delta.data for delta in store.deltas("b", 1, 9)] == [b"keep me"]
