"""Counts stay exact whichever step fails."""

import pytest

from duelrank.options import BoardSettings
from duelrank.scheduler import compaction
from duelrank.storage import open_store
from duelrank.storage.errors import Unavailable
from duelrank.storage.log import Commit, Manifest, Mark, Move, Status
from tests.engine.scheduler.rig import Stepper, commit_of, feed, head, items, running, win, wins
from tests.servers.support import wait_until


def fail_once(monkeypatch, store, step, applied):
    """Lose one call, or only its reply. Returns a list that then holds its arguments."""
    real, failed = getattr(store, step), []

    def flaky(*args):
        if failed:
            return real(*args)
        failed.append(args)
        if applied:
            real(*args)
        raise Unavailable("timed out")

    monkeypatch.setattr(store, step, flaky)
    return failed


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize("step", ["put_chunk", "switch", "trim", "sweep"])
def test_a_failed_compaction_loses_nothing_and_leaves_nothing(
    store, monkeypatch, step, applied, restart
):
    monkeypatch.setattr("duelrank.storage.log.CHUNK_BYTES", 1000)
    generations, put_chunk = set(), store.put_chunk
    monkeypatch.setattr(store, "put_chunk", lambda *a: (generations.add(a[1]), put_chunk(*a)))
    board = Stepper(store)
    feed(store, win("a", "b"))
    board.step()
    board.step(after=9)

    failed = fail_once(monkeypatch, store, step, applied)
    feed(store, win("a", "b"), win("b", "c"))
    board.step()
    board.step(after=9)
    assert failed
    assert wins(store) == {("a", "b"): 2, ("b", "c"): 1}

    board = Stepper(store) if restart else board
    board.step(after=9)
    board.step(after=9)
    assert wins(store) == {("a", "b"): 2, ("b", "c"): 1}
    assert store.deltas("b", 1, 9) == []
    kept = {generation for generation in generations if store.chunk("b", generation, 0)}
    assert kept == {store.status("b").manifest.generation}


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize(
    "step", ["acquire", "heartbeat", "status", "config", "deltas", "publish", "caught_up", "trim"]
)
@pytest.mark.parametrize("store_location", ["sqlite"], indirect=True)
def test_a_scheduler_outlasts_a_failure_of_any_call(store, monkeypatch, step, applied):
    monkeypatch.setattr("duelrank.scheduler.worker.RETRY_SECONDS", 0.01)
    feed(store, win("a", "b"))
    failed = fail_once(monkeypatch, store, step, applied)
    with running(store, lease=0.2):
        wait_until(lambda: failed and head(store).get("events") == 1)
        feed(store, win("a", "b"))
        wait_until(lambda: head(store)["events"] == 2 and store.staleness("b") == 0)
    assert wins(store) == {("a", "b"): 2}


def test_a_reader_starts_again_when_a_compaction_overtakes_it(store, monkeypatch):
    board, deltas = Stepper(store), store.deltas
    feed(store, win("a", "b"))
    board.step()

    def overtaken(*args):
        monkeypatch.undo()
        board.step(after=9)
        return deltas(*args)

    monkeypatch.setattr(store, "deltas", overtaken)
    assert wins(store) == {("a", "b"): 1}
    assert store.status("b").log_deltas == 0


def test_the_work_of_compaction_is_a_fixed_multiple_of_the_log():
    """Here every delta is new edges, so that the snapshot grows as fast as it can."""
    manifest, written, size = Manifest(Mark(0, "", 0)), 0, 1 << 20
    for number in range(1, 5_000):
        last = Mark(number, "", number * size)
        status = Status("", "", 0, manifest, last)
        assert status.log_bytes <= (256 << 20) + 2 * manifest.size
        if compaction.worthwhile(status, 256 << 20, quiet=False):
            manifest, written = Manifest(last, size=last.offset), written + last.offset
    assert last.offset / 2 < written < 3 * last.offset


@pytest.mark.parametrize("again", [0, 1, 2, 3])
def test_redis_going_back_in_time_is_noticed(own_redis, again):
    server = own_redis(appendonly="no")
    with open_store(server.url) as store:
        board = Stepper(store)
        feed(store, win("a", "b"))
        board.step()
        server.client.save()
        feed(store, win("lost", "a"))
        store.commit("b", repeated := commit_of(win("a", "c")))
        board.step()
        server.restart()
        # With two, the repeated commit lands on its old number, after another delta.
        commits = [commit_of(win("b", "c")), repeated, commit_of(win("c", "a"))]
        for commit in commits[:again]:
            store.commit("b", commit)
        board.step()
        board.step(after=9)
        assert head(store)["events"] == sum(wins(store).values()) == 1 + again
        assert "lost" not in items(store)


def test_a_head_that_redis_lost_is_published_again(own_redis):
    server = own_redis(appendonly="no")
    with open_store(server.url) as store:
        board = Stepper(store)
        board.step()
        feed(store, win("a", "b"))
        server.client.save()
        board.step()
        server.restart()
        assert head(store)["events"] == 0
        board.step()
        assert head(store)["events"] == 1


@pytest.mark.parametrize("moves", [{}, {"s": Move(None, "1")}])
def test_a_commit_that_redis_applies_after_the_timeout_counts_once(own_redis, moves):
    server = own_redis()
    with open_store(server.url + "?socket_timeout=0.3") as store:
        feed(store, win("a", "b"))
        commit = commit_of(win("a", "b"), moves=moves)
        server.pause()
        with pytest.raises(Unavailable):
            store.commit("b", commit)
        server.resume()
    with open_store(server.url) as store:
        wait_until(lambda: store.status("b").last.number == 2)
        store.commit("b", commit)
        assert wins(store) == {("a", "b"): 2}


def test_a_full_redis_is_compacted_and_takes_commits_again(own_redis, monkeypatch):
    monkeypatch.setattr(compaction, "worthwhile", lambda *_: False)
    monkeypatch.setattr(compaction, "QUIET_SECONDS", 0.05)
    server = own_redis()
    with open_store(server.url) as store:
        store.create("b", BoardSettings())
        server.config(maxmemory=server.client.info()["used_memory"] + 900_000)
        delta, count = commit_of(win("a", "b")).delta, 0
        with pytest.raises(Unavailable, match="out of memory"):
            for count in range(10_000):
                store.commit("b", Commit(str(count), delta))
        server.config(maxmemory=server.client.info()["used_memory"] - 200_000)
        assert store.full("b")
        with running(store):
            wait_until(lambda: not store.deltas("b", count, count))
            store.commit("b", Commit(str(count), delta))
            wait_until(lambda: head(store)["events"] == count + 1)


def test_expired_receipts_are_forgotten(store, monkeypatch):
    monkeypatch.setattr(Commit, "remembered_for", 0)
    store.create("b", BoardSettings())
    commit = commit_of(win("a", "b"))

    def counted_again():
        feed(store, win("c", "d"))
        store.commit("b", commit)
        return wins(store)["a", "b"] > 1

    assert wait_until(counted_again)
