"""Schedulers in threads, sharing a store."""

import threading
from threading import Event

import pytest

from duelrank.options import BoardSettings, ViewOptions
from duelrank.scheduler.scheduler import share
from duelrank.storage import open_store
from duelrank.storage.errors import Unavailable
from duelrank.storage.log import Commit
from duelrank.views.view import View
from tests.engine.scheduler.rig import commit_of, feed, head, items, running, win
from tests.servers.redis import RedisCluster
from tests.servers.support import wait_until


def shows(store, events, board="b"):
    return wait_until(lambda: head(store, board=board).get("events") == events)


def test_shares_cover_every_board_and_differ_by_at_most_one():
    assert [share(7, "abc", each) for each in "abc"] == [3, 2, 2]
    assert [share(1, "ab", each) for each in "ab"] == [1, 0]


def test_a_newcomer_gets_its_share_and_hands_it_back(store):
    for board in "vwxyz":
        feed(store, win("a", "b"), board=board)
    with running(store) as first:
        wait_until(lambda: len(first.boards) == 5)
        with running(store) as second:
            wait_until(lambda: (len(first.boards), len(second.boards)) == (3, 2))
            assert sorted(first.boards + second.boards) == list("vwxyz")
        for board in "vwxyz":
            feed(store, win("a", "b"), board=board)
            shows(store, 2, board)


def test_a_standby_takes_over_from_a_dead_scheduler(store):
    feed(store, win("a", "b"))
    store.heartbeat("0-dead", 0.3)
    dead = store.acquire("b", "0-dead", [])
    with running(store):
        shows(store, 1)
        assert store.status("b").token != dead.token


def test_a_lease_that_its_holder_forgot_is_released(store):
    feed(store, win("a", "b"))
    with running(store) as first:
        shows(store, 1)
        with running(store):
            wait_until(lambda: len(store.heartbeat("probe", 0)) == 2)
            forgotten = store.acquire("b", store.heartbeat("probe", 0)[1], [])
            wait_until(lambda: store.status("b").token not in ("", forgotten.token))
            feed(store, win("a", "b"))
            shows(store, 2)
            assert first.boards == ["b"]


def test_a_stuck_board_keeps_its_lease_and_holds_up_no_other(store, monkeypatch):
    stuck, release, refit = Event(), Event(), View.refit
    beats, heartbeat = [], store.heartbeat

    def slow(view):
        if view.options.top == 1:
            stuck.set()
            release.wait(60)
        return refit(view)

    monkeypatch.setattr(View, "refit", slow)
    monkeypatch.setattr(store, "heartbeat", lambda *args: beats.append(args) or heartbeat(*args))
    feed(store, win("a", "b"), board="slow")
    store.put_view("slow", "default", ViewOptions(top=1))
    store.create("damaged", BoardSettings())
    store.commit("damaged", Commit("1", b"not a delta"))
    with running(store):
        stuck.wait(60)
        feed(store, win("a", "b"))
        shows(store, 1)
        beats.clear()
        wait_until(lambda: len(beats) > 7 and store.staleness("slow"))
        release.set()
        shows(store, 1, "slow")


def test_an_idle_board_is_woken_and_not_polled(store, monkeypatch):
    monkeypatch.setattr("duelrank.scheduler.worker.BACKOFF", 1e9)
    monkeypatch.setattr("duelrank.scheduler.worker.SETTLE_SECONDS", 0)
    monkeypatch.setattr("duelrank.scheduler.worker.IDLE_SECONDS", 600)
    calls = []
    for name in ("status", "heartbeat"):
        real = getattr(store, name)
        monkeypatch.setattr(store, name, lambda *a, f=real, n=name: calls.append(n) or f(*a))
    feed(store, win("a", "b"))
    with running(store):
        shows(store, 1)
        wait_until(lambda: calls[-3:] == ["heartbeat"] * 3)
        feed(store, win("a", "b"))
        shows(store, 2)
        wait_until(lambda: calls[-3:] == ["heartbeat"] * 3)
    assert "turn" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("store_location", ["sqlite"], indirect=True)
def test_idle_boards_have_no_threads(store):
    boards, before = [f"b{number}" for number in range(40)], threading.active_count()
    for board in boards:
        store.create(board, BoardSettings())
    with running(store):
        for board in boards:
            shows(store, 0, board)
        wait_until(lambda: threading.active_count() < before + 20)


def test_a_board_made_again_starts_from_nothing(store):
    feed(store, win("old", "older"))
    with running(store):
        shows(store, 1)
        store.delete("b")
        feed(store, win("new", "newer"))
        shows(store, 1)
        assert items(store) == ["new", "newer"]


def test_stopping_publishes_what_has_arrived_and_gives_up_the_lease(store):
    feed(store, win("a", "b"))
    with running(store, lease=60) as scheduler:
        wait_until(lambda: scheduler.boards)
        feed(store, win("a", "b"))
    assert (head(store)["events"], store.staleness("b")) == (2, None)


def test_a_cluster_reshards_and_fails_over(tmp_path):
    def stored():
        try:
            store.commit("b", commit)
        except Unavailable:
            return False
        return True

    with (
        RedisCluster(tmp_path, replicas=1, cluster_node_timeout=1000) as cluster,
        open_store(cluster.url) as store,
        running(store),
    ):
        feed(store, win("a", "b"))
        shows(store, 1)
        for events, disturb in enumerate((cluster.reshard, cluster.fail_over), 2):
            await_replica(cluster.owner("b"))
            disturb("b")
            commit = commit_of(win("a", "b"))
            wait_until(stored)
            shows(store, events)


def await_replica(primary):
    wanted = primary.client.info("replication")["master_repl_offset"]
    wait_until(lambda: primary.client.info("replication")["slave0"]["offset"] >= wanted)
