"""What every store promises, on SQLite, one Redis and a Redis Cluster."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event, Thread

import pytest
from msgspec.structs import replace

from duelrank import limits
from duelrank.errors import OptionError
from duelrank.options import BoardSettings, ViewOptions
from duelrank.scheduler.compaction import compact
from duelrank.storage import open_store
from duelrank.storage.errors import Backlog, Fenced, NotFound, StoreError
from duelrank.storage.letters import DEAD_LETTERS, DeadLetter
from duelrank.storage.log import CHUNK_BYTES, Commit, Manifest, Move, chunked, delta_id, random_id
from duelrank.storage.publications import Head
from tests.servers.support import wait_until

pytestmark = pytest.mark.parametrize(
    "store_location", ["sqlite", "redis", "cluster"], indirect=True
)


@pytest.fixture
def lease(store):
    store.create("b", BoardSettings())
    return store.acquire("b", "me", [])


def append(store, data=b"delta", **fields):
    store.commit("b", commit := Commit(random_id(), data, **fields))
    return commit


def log_of(store):
    return [delta.data for delta in store.deltas("b", 1, 10**6)]


def letter(number):
    return DeadLetter("http", f"line {number}", "bad", "é\0", 1.5)


@contextmanager
def heard(listen):
    names, stop = [], Event()

    def collect():
        for name in listen(stop):
            names.append(name)

    thread = Thread(target=collect)
    thread.start()
    try:
        yield names
    finally:
        stop.set()
        thread.join()


def test_creating_again_keeps_the_first_settings(store):
    first = store.create("b", BoardSettings(keep=("time",)))
    assert store.create("b", BoardSettings()) == first
    assert first.settings.keep == ("time",)
    assert first.views == {"default": ViewOptions()}
    assert store.boards() == ["b"]


@pytest.mark.parametrize("name", ["", "a}b", "_", "a:b", "x" * 65])
def test_names_must_be_plain(store, lease, name):
    with pytest.raises(OptionError):
        store.create(name, BoardSettings())
    with pytest.raises(OptionError):
        store.put_view("b", name, ViewOptions())


def test_an_absent_board_is_not_found(store):
    for call in (store.config, store.positions, store.status, store.dead_letters, store.delete):
        with pytest.raises(NotFound):
            call("b")
    with pytest.raises(NotFound):
        append(store)
    assert store.acquire("b", "me", []) is None
    assert (store.boards(), store.head("b", "default")) == ([], None)


def test_options_round_trip_and_change_the_revision(store, lease):
    options = ViewOptions(anchor={"é": 1200}, hidden=("x",), where={"t": ["1", "2"]}, prior=0.5)
    before = store.status("b").revision
    store.put_view("b", "v", options)
    store.put_settings("b", BoardSettings(keep=("tags",)))
    assert store.config("b").views["v"] == options
    assert store.status("b").revision != before
    with pytest.raises(OptionError, match="needs time"):
        store.put_view("b", "w", ViewOptions(window="3d"))
    store.delete_view("b", "v")
    with pytest.raises(NotFound):
        store.delete_view("b", "v")
    with pytest.raises(OptionError):
        store.delete_view("b", "default")


def test_concurrent_views_are_all_kept_up_to_the_limit(store, lease):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda k: store.put_view("b", f"v{k}", ViewOptions()), range(1, limits.VIEWS))
        )
    with pytest.raises(OptionError, match="at most"):
        store.put_view("b", "more", ViewOptions())
    store.put_view("b", "v1", ViewOptions(top=3))


def test_boards_are_limited(store, lease, monkeypatch):
    monkeypatch.setattr(limits, "BOARDS", 1)
    store.create("b", BoardSettings())
    with pytest.raises(OptionError, match="limit"):
        store.create("c", BoardSettings())
    assert store.boards() == ["b"]


def test_deltas_form_a_chain(store, lease):
    commits = [append(store, b"\0\xff" * k) for k in (1, 2)]
    append(store, None, moves={"s": Move(None, "1")})
    first, second = store.deltas("b", 1, 9)
    assert first.previous == store.config("b").id
    assert second.previous == first.mark.id
    assert second.mark.id == delta_id(first.mark.id, commits[1].id)
    assert (second.mark.number, second.mark.offset, second.data) == (2, 6, b"\0\xff\0\xff")
    assert store.status("b").last == second.mark
    assert first.time <= second.time


@pytest.mark.parametrize("expected", [None, "", "9007199254740992"])
def test_a_wrong_position_writes_nothing(store, lease, expected):
    append(store, moves={"s": Move(None, "9007199254740993")})
    with pytest.raises(Fenced):
        append(
            store, moves={"r": Move(None, "1"), "s": Move(expected, "x")}, dead_letters=[letter(1)]
        )
    assert store.positions("b") == {"s": "9007199254740993"}
    assert (log_of(store), store.dead_letters("b")) == ([b"delta"], ([], 0))


def test_racing_writers_count_each_position_once(store, store_location, lease):
    def race(_):
        with open_store(store_location) as own:
            while (at := own.positions("b").get("s")) != "30":
                new = str(int(at or 0) + 1)
                with suppress(Fenced):
                    append(own, new.encode(), moves={"s": Move(at, new)})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(race, range(3)))
    assert log_of(store) == [str(k).encode() for k in range(1, 31)]


@pytest.mark.parametrize("moves", [{}, {"s": Move(None, "1")}])
def test_a_repeated_commit_counts_once_even_after_compaction(store, lease, moves):
    commit = append(store, moves=moves, dead_letters=[letter(1)])
    store.commit("b", commit)
    append(store)
    compact(store, lease, b"snapshot", store.status("b").last)
    store.commit("b", commit)
    assert store.status("b").last.number == 2
    assert store.dead_letters("b") == ([letter(1)], 0)


def test_dead_letters_overflow_is_counted(store, lease):
    append(store, None, dead_letters=[letter(k) for k in range(DEAD_LETTERS + 5)])
    append(store, None, dead_letters=[replace(letter(-1), payload="x" * 10**5)])
    kept, overflowed = store.dead_letters("b")
    assert (len(kept), overflowed, kept[0]) == (DEAD_LETTERS, 6, letter(6))
    assert kept[-1].payload == "x" * 2000


def test_a_full_log_refuses_deltas_until_it_is_compacted(store, lease):
    store.log_limit = 9
    applied = append(store, b"0123456789")
    with pytest.raises(Backlog):
        append(store, moves={"s": Move(None, "1")})
    store.commit("b", applied)
    assert store.positions("b") == {}
    compact(store, lease, b"s", store.status("b").last)
    append(store)
    assert log_of(store) == [b"delta"]


def test_a_board_made_again_is_another_board(store, lease):
    old = store.config("b")
    append(store, moves={"s": Move(None, "1")}, dead_letters=[letter(1)])
    store.publish(lease, "v:é }", Head(b"{}", [("a", 1.0)]), {"x": b"1"})
    store.delete("b")
    assert store.boards() == []
    assert store.create("b", BoardSettings()).id != old.id
    with pytest.raises(Fenced):
        append(store, board_id=old.id)
    with pytest.raises(Fenced):
        store.trim(lease)
    assert (store.positions("b"), log_of(store), store.dead_letters("b")) == ({}, [], ([], 0))
    assert (store.published("b"), store.blobs("b", "v:é }", ["x"])) == ([], [None])


def test_heartbeats_expire(store):
    store.heartbeat("z", 60)
    assert store.heartbeat("a", 0.05) == ["a", "z"]
    wait_until(lambda: store.heartbeat("z", 60) == ["z"])


def test_a_lease_passes_on_release_or_death(store, lease):
    store.release("b", "you")
    assert store.acquire("b", "you", ["me", "you"]) is None
    assert store.acquire("b", "you", ["you"]).token != lease.token
    store.release("b", "you")
    assert store.acquire("b", "me", ["me", "you"]).token == store.status("b").token


def test_a_stale_lease_can_write_nothing(store, lease):
    store.acquire("b", "you", [])
    before = store.status("b")
    for write in (
        lambda: store.publish(lease, "v", Head(b"{}", []), {}),
        lambda: store.unpublish(lease, "v"),
        lambda: store.caught_up(lease, 1),
        lambda: store.put_chunk(lease, "g", 0, memoryview(b"x")),
        lambda: store.switch(lease, Manifest(before.last, "g")),
        lambda: store.trim(lease),
        lambda: store.sweep(lease),
    ):
        with pytest.raises(Fenced):
            write()
    assert (store.status("b"), store.published("b")) == (before, [])


def test_compaction_replaces_the_old_generation_and_trims_the_log(store, lease):
    append(store)
    compact(store, lease, b"old", store.status("b").last)
    old = store.status("b").manifest
    store.put_chunk(lease, "orphan", 0, memoryview(b"x"))
    append(store)
    mark, snapshot = store.status("b").last, b"n" * CHUNK_BYTES + b"ew"
    append(store, b"later")
    compact(store, lease, snapshot, mark)
    new = store.status("b").manifest
    store.switch(lease, new)
    assert b"".join(store.chunk("b", new.generation, k) for k in range(new.chunks)) == snapshot
    assert store.chunk("b", old.generation, 0) is store.chunk("b", "orphan", 0) is None
    assert (log_of(store), store.status("b").log_bytes) == ([b"later"], 5)


def test_a_snapshot_must_be_whole_and_of_this_log(store, lease):
    append(store)
    older = store.status("b").last
    append(store)
    manifest, [chunk] = chunked(b"snapshot", store.status("b").last)
    with pytest.raises(Fenced):
        store.switch(lease, manifest)
    store.put_chunk(lease, manifest.generation, 0, chunk)
    with pytest.raises(Fenced):
        store.switch(lease, replace(manifest, mark=replace(manifest.mark, id=random_id())))
    store.switch(lease, manifest)
    with pytest.raises(Fenced):
        store.switch(lease, replace(manifest, mark=older))


def test_heads_and_blobs_are_written_and_deleted(store, lease):
    store.publish(lease, "v", Head(b"one", []), {"x": b"1", "y": b""})
    store.publish(lease, "v", None, {"x": None, "z": b"3"})
    store.publish(lease, "v:a b", None, {"x": b"4"})
    assert store.head("b", "v") == b"one"
    assert store.blobs("b", "v", ["x", "y", "z"]) == [None, b"", b"3"]
    assert store.published("b") == ["v", "v:a b"]
    store.unpublish(lease, "v")
    store.publish(lease, "v:a b", None, {"x": None})
    assert (store.published("b"), store.head("b", "v")) == ([], None)
    assert store.blobs("b", "v", []) == []


def test_another_connection_hears_of_heads_and_changes(store, store_location, lease, request):
    store.publish(lease, "old", Head(b"{}", []), {})
    if request.node.callspec.params["store_location"] == "cluster":
        request.getfixturevalue("redis_cluster").deliver()  # Or a late notice is heard as well.
    with (
        open_store(store_location) as other,
        heard(lambda stop: other.updates("b", stop)) as views,
        heard(other.changes) as boards,
    ):
        wait_until(lambda: (views, boards) == (["old"], ["b"]))
        store.publish(lease, "silent", None, {"x": b"1"})
        store.publish(lease, "v:é", Head(b"{}", []), {})
        append(store)
        wait_until(lambda: (views, boards) == (["old", "v:é"], ["b", "b"]))
        store.create("c", BoardSettings())
        wait_until(lambda: boards[-1] == "c")


def test_staleness_is_the_wait_of_the_oldest_unpublished_delta(store, lease):
    assert store.staleness("b") is None
    store.heartbeat("me", 60)
    assert store.staleness("b") == 0
    append(store)
    assert store.staleness("b") > 0
    store.caught_up(lease, 1)
    assert store.staleness("b") == 0


def test_a_board_may_be_installed_empty(store, lease):
    append(store)
    _, old = store.checkpoint("b")
    store.install("b", replace(old, config=replace(old.config, id=random_id())), b"", True)
    assert (store.status("b").manifest.chunks, log_of(store)) == (0, [])


def test_install_replaces_a_board_only_when_told(store, lease):
    append(store, moves={"s": Move(None, "1")}, dead_letters=[letter(1)])
    store.publish(lease, "v", Head(b"{}", []), {})
    _, old = store.checkpoint("b")
    new = replace(old, config=replace(old.config, id=random_id()), overflowed=7)
    with pytest.raises(StoreError, match="exists"):
        store.install("b", new, b"snapshot", overwrite=False)
    assert store.checkpoint("b")[1] == old
    store.install("b", new, b"snapshot", overwrite=True)
    store.install("b", new, b"snapshot", overwrite=False)
    status, found = store.checkpoint("b")
    assert (found, log_of(store), store.published("b"), status.token) == (new, [], [], "")
    assert store.chunk("b", status.manifest.generation, 0) == b"snapshot"
