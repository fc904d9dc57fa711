"""A large table goes out as patches, and every reader derives the same rows from them."""

from contextlib import closing
from threading import Event

import numpy as np
import polars as pl
import pytest
import redis
from polars.testing import assert_frame_equal

from benchmarks import workloads
from duelrank.publishing import Mirrors, follow, moves, pace, publisher, ratings
from duelrank.publishing.heads import HEAD, Latest
from duelrank.readers.stream import Stream
from duelrank.storage.errors import Unavailable
from duelrank.storage.publications import Ratings
from tests.engine.publishing.test_publishing import Board
from tests.engine.scheduler.rig import win

ITEMS = 3_000
EXACT = ["rank", "item", "score", "rating", "wins", "losses", "ties", "provisional", "group"]
sqlite_only = pytest.mark.parametrize("store_location", ["sqlite"], indirect=True)
redis_only = pytest.mark.parametrize("store_location", ["redis", "cluster"], indirect=True)


class Ladder(Board):
    """Large enough for local steps, probed errors and ranks from a pool."""

    def add(self, events):
        self.ledger.add(Stream().read(events, 0).tallies)
        return self.publish()

    def games(self, count, seed=0):
        return workloads.uniform(ITEMS, count, seed).frame().to_dicts()

    def table(self, mirrors=None):
        return pl.concat(self.read(mirrors=mirrors).frames())

    def chain(self):
        return Latest.decode(self.store.blobs("b", "default", [HEAD])[0]).chain


@pytest.fixture
def board(store, monkeypatch):
    monkeypatch.setattr(pace, "SHARE", 1)
    board = Ladder(store)
    yield board
    board.publisher.close()


@pytest.fixture
def no_editions(monkeypatch):
    monkeypatch.setattr(pace.Pace, "take_turn", lambda *_: False)


def strays(k):
    return [win(f"stray-{k}", f"waif-{k}"), win(f"new-{k}", "item-7")]


@sqlite_only
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intervals": False},
        {"min_games": 22},
        {"anchor": {"item-3": 1500}, "hidden": ["item-5"], "aliases": {"item-9": "new-4"}},
    ],
)
def test_every_reader_has_the_table_of_the_last_refit(board, monkeypatch, options):
    monkeypatch.setattr(moves, "PATCHES", 3)
    board.configure(**options)
    board.add(board.games(30_000))
    board.catch_up()
    eager, lazy = Mirrors(), Mirrors()
    undo = [[each | {"retract": True} for each in strays(1)], strays(1), [win("waif-0", "item-1")]]
    for k, events in enumerate([*(board.games(20, k + 1) + strays(k) for k in range(5)), *undo]):
        expected, found = board.add(events).table, board.table(eager)
        assert_frame_equal(found[EXACT], expected[EXACT], abs_tol=1e-7, rel_tol=0)
        assert found.equals(board.table())
        assert found.to_dicts()[25:][:1000] == board.read(mirrors=eager).page(1000, 25)["items"]
        if k % 7 == 0:
            assert found.equals(board.table(lazy))
        if "se" in found.columns:
            off = (found["se"] / expected["se"] - 1).abs().fill_nan(0)
            off = off.filter(found["wins"] + found["losses"] > 2)
            assert (off.median() < 0.01, off.max() < 0.15) == (True, True)
    expected = board.publish().table
    board.catch_up()
    assert_frame_equal(board.table(eager), expected, rel_tol=0.011, abs_tol=1e-6)


@sqlite_only
def test_a_patch_holds_what_moved_and_old_ones_leave(board, no_editions, monkeypatch):
    monkeypatch.setattr(moves, "PATCHES", 4)
    board.add(board.games(30_000))
    written = set(board.chain().blobs())
    [base] = board.store.blobs("b", "default", list(written))
    for k in range(10):
        board.add([win("item-1", f"item-{k + 2}"), win(f"new-{k}", "item-7")])
        chain = board.chain()
        written |= set(chain.blobs())
        [patch] = board.store.blobs("b", "default", [chain.patch_blob(chain.last)])
        assert chain.shift and len(patch) < len(base) / 50

    def kept():
        return {name for name in written if board.store.blobs("b", "default", [name])[0]}

    assert kept() == set(chain.blobs()) != written
    board.restart()
    board.publish()
    assert not kept()


def test_a_store_that_lost_a_patch_gets_the_table_anew(board, no_editions, monkeypatch):
    monkeypatch.setattr(publisher, "FEW_ITEMS", 5)
    board.play()
    board.play(seed=1)
    board.store.publish(board.lease, "default", None, {board.chain().newest_blob: None})
    with pytest.raises(Unavailable, match="lost"):
        board.play(seed=2)
    assert board.publish().table.equals(board.table())


@sqlite_only
def test_a_held_version_stays_until_an_item_is_hidden(board, monkeypatch):
    monkeypatch.setattr(publisher, "FEW_ITEMS", 5)
    mirrors, old = Mirrors(), board.play().table
    version = board.read(mirrors=mirrors, hold=0).version
    board.play(seed=1)
    assert board.read(mirrors=mirrors).page(5, 40)["events"] == 1800
    page = board.read(mirrors=mirrors, hold=version).page(99, 0, "item-5")
    assert page["items"] == old.filter(pl.col("item").str.contains("item-5")).to_dicts()
    board.configure(hidden=["item-5"])
    assert board.read(mirrors=mirrors, hold=version).page()["events"] == 1800


@sqlite_only
def test_a_repeated_read_asks_the_store_one_question(board, monkeypatch):
    monkeypatch.setattr("duelrank.publishing.mirrors.TRUST_SECONDS", 600)
    monkeypatch.setattr(publisher, "FEW_ITEMS", 5)
    board.play()
    board.catch_up()
    mirrors = Mirrors()
    first = board.read(mirrors=mirrors).item("item-50")
    for question in ("blobs", "config"):
        monkeypatch.setattr(board.store, question, None)
    assert board.read(mirrors=mirrors).item("item-50") == first
    assert first["item"] in board.read(mirrors=mirrors).page(around="item-50")["items"]


@sqlite_only
def test_history_starts_again_where_options_would_look_like_a_move(board):
    def points(**options):
        board.configure(**options)
        board.play(seed=len(options))
        return len(board.read().item("item-0")["history"])

    anchored = {"anchor": {"item-1": 2000}}
    assert [points(), points(top=3, min_games=2), points(**anchored)] == [1, 2, 1]
    board.restart()
    assert [points(**anchored), points(**anchored, prior=9)] == [2, 1]


def test_no_view_waits_for_its_edition_without_a_bound(monkeypatch):
    now, turns = [0.0], pace.Pace()
    monkeypatch.setattr(pace.time, "monotonic", lambda: now[0])
    assert turns.take_turn("slow")
    assert [turns.take_turn(each) for each in ("next", "gone", "last")] == [False] * 3
    now[0] = 90
    assert not turns.take_turn("next")
    turns.finish()
    for each in ("next", "last"):
        assert turns.take_turn(each)
        turns.finish()


@sqlite_only
def test_a_follower_gets_everything_and_then_what_changed(board, no_editions):
    board.add(board.games(30_000) + strays(0))
    stop = Event()
    updates = follow(board.store, "b", stop=stop)
    first = next(updates)
    copy = dict(first.changed["item", "rating"].rows())
    board.add([win("item-1", "item-2")])
    table = board.add([win("item-3", "item-4"), strays(0)[0] | {"retract": True}]).table
    second = next(updates)
    assert second.version == second.head["version"] > first.version
    assert sorted(second.removed) == ["stray-0", "waif-0"]
    assert {f"item-{k}" for k in range(1, 5)} <= set(second.changed["item"])
    copy |= dict(second.changed["item", "rating"].rows())
    assert all(abs(copy[item] - rating) <= 0.01 for item, rating in table["item", "rating"].rows())
    board.add([win("item-1", "item-2")])
    board.publish()
    next(updates)
    board.add([win("item-1", "item-2")])
    assert 2 <= len(next(updates).changed) < 200
    stop.set()
    assert list(updates) == []


@redis_only
def test_the_sorted_set_follows_every_ranked_item(board, store_location, monkeypatch, request):
    monkeypatch.setattr(ratings, "BATCH", 25)
    clustered = request.node.callspec.params["store_location"] == "cluster"
    with closing((redis.RedisCluster if clustered else redis.Redis).from_url(store_location)) as db:

        def members():
            found = db.zrange("duelrank:{b}:ratings:default", 0, -1, withscores=True)
            return {name.decode(): rating for name, rating in found}

        def agrees(ranking):
            board.catch_up()
            ranked = dict(ranking.table.drop_nulls("rank")["item", "rating"].rows())
            version = int(db.get("duelrank:{b}:ratings-version:default"))
            return (members(), version) == (pytest.approx(ranked, abs=0.01), board.read().version)

        board.play()
        assert not members()
        board.configure(sorted_set=True)
        ranking = board.add(strays(0))
        assert not members()  # Nobody sees half of a first copy.
        assert agrees(ranking)
        assert agrees(board.play(seed=1))
        ranking = board.add([strays(0)[1] | {"retract": True}])
        assert agrees(ranking)
        repeat = Ratings(board.read().version - 1, [("item-0", np.pi)], [], False, False, True)
        board.store.publish_ratings(board.lease, "default", repeat)
        assert agrees(ranking)
        board.publisher.reset()
        assert not members()
        assert agrees(board.publish())
        board.store.delete("b")
        assert not list(db.scan_iter("duelrank:{b}:ratings*"))
