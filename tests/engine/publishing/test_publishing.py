import json
import subprocess
import sys
from datetime import datetime
from threading import Event

import numpy as np
import polars as pl
import pytest

from duelrank.errors import FitError
from duelrank.ledger.ledger import Ledger
from duelrank.options import BoardSettings, ViewOptions
from duelrank.publishing import (
    Mirrors,
    Publisher,
    Reader,
    contents,
    editions,
    history,
    pace,
    publisher,
)
from duelrank.readers.stream import Stream
from duelrank.storage.errors import NotFound, Unavailable
from duelrank.views.view import View
from tests.servers.support import wait_until


class Board:
    """A scheduler's part, step by step."""

    def __init__(self, store, **options):
        self.store, self.ledger = store, Ledger(BoardSettings())
        store.create("b", BoardSettings())
        self.lease = store.acquire("b", "me", store.heartbeat("me", 600))
        self.pace = pace.Pace()
        self.publisher = Publisher(store, self.lease, "default", self.pace)
        self.configure(**options)

    def configure(self, **options):
        self.store.put_view("b", "default", ViewOptions.parse(options))
        self.view = View(self.ledger, ViewOptions.parse(options))

    def play(self, items=60, events=900, seed=0):
        random, games = np.random.default_rng(seed), []
        for _ in range(events):
            a, b = sorted(random.choice(items, 2, replace=False))
            winner = "a" if random.random() < 0.8 else "b"
            games.append({"a": f"item-{a}", "b": f"item-{b}", "winner": winner})
        self.ledger.add(Stream().read(games, 0).tallies)
        return self.publish()

    def publish(self):
        ranking = self.view.refit()
        self.publisher.publish(ranking, self.view)
        return ranking

    def catch_up(self):
        wait_until(lambda: self.publisher.tick(self.view) or not self.publisher.pending)

    def restart(self):
        self.publisher.close()
        self.publisher = Publisher(self.store, self.lease, "default", self.pace)

    def read(self, operator=True, **more):
        return Reader(self.store, "b", "default", operator=operator, **more)


@pytest.fixture
def board(store):
    board = Board(store)
    yield board
    board.publisher.close()


@pytest.fixture
def large(board, monkeypatch):
    """A board of 60 items that is treated as one of a million is."""
    monkeypatch.setattr(publisher, "FEW_ITEMS", 5)
    monkeypatch.setattr(editions, "ROWS", {"table": 7, "voters": 7})
    monkeypatch.setattr(editions, "KEYED_ROWS", 25)
    monkeypatch.setattr(editions, "WRITE_BYTES", 20_000)
    monkeypatch.setattr(pace, "SHARE", 1)
    monkeypatch.setattr("duelrank.publishing.reader.PATIENCE", 0.05)
    return board


@pytest.fixture
def held(monkeypatch):
    """Editions are built only while this event is set."""
    go, frames = Event(), contents.Contents.frames
    monkeypatch.setattr(contents.Contents, "frames", lambda *given: go.wait(60) and frames(*given))
    yield go
    go.set()


def test_a_small_board_publishes_everything_with_its_head(board):
    ranking = board.play()
    head = json.loads(board.store.head("b", "default"))
    assert head["items"] == ranking.head.to_dicts()
    assert (head["board"], head["view"], head["events"]) == ("b", "default", 900)
    assert datetime.fromisoformat(head["published_at"]).tzinfo
    assert board.read().head() == head
    assert board.read().page(1000)["items"] == ranking.table.to_dicts()
    assert board.read().item("item-59")["version"] == head["version"]


def test_chunks_give_the_same_pages_items_and_searches_as_the_table(large):
    table = large.play().table
    large.catch_up()
    for offset, limit in ((0, 10), (25, 20), (55, 20), (60, 5), (0, 1000)):
        page = large.read().page(limit, offset)
        assert (page["items"], page["total"]) == (table.slice(offset, limit).to_dicts(), 60)
    fours = table.filter(pl.col("item").str.contains("m-4"))
    found = large.read().page(5, 3, "M-4")
    assert (found["items"], found["total"]) == (fours.slice(3, 5).to_dicts(), 11)
    for row in table.to_dicts()[::6]:
        item = large.read().item(row["item"])
        assert item["item"] == row
        assert sum(each["wins"] for each in item["opponents"]) == row["wins"]


def test_an_item_fetches_only_its_own_chunks(large, monkeypatch):
    large.play()
    large.catch_up()
    fetched, blobs = [], large.store.blobs
    monkeypatch.setattr(large.store, "blobs", lambda *at: fetched.extend(at[2]) or blobs(*at))
    large.read().page(5, 42)
    large.read().item("item-33")
    assert not any(":table:" in name for name in fetched)
    assert sum(":opponents:" in name for name in fetched) <= 3


def test_searches_fetch_the_names_once(large, monkeypatch):
    fetched, blobs, cache = [], large.store.blobs, Mirrors()
    monkeypatch.setattr(large.store, "blobs", lambda *at: fetched.extend(at[2]) or blobs(*at))
    for items in (50, 60):
        table = large.play(items, seed=items).table
        large.catch_up()
        for text in ("m-4", "m-5"):
            found = large.read(mirrors=cache).page(99, 0, text)["items"]
            assert found == table.filter(pl.col("item").str.contains(text)).to_dicts()
        assert sum(name.startswith("base:") for name in fetched) == 1


def test_heads_go_on_while_an_edition_is_being_built(large, held):
    large.play()
    large.play(seed=1)
    assert large.read().page()["events"] == 1800
    assert large.read().page(10, 40)["events"] == 1800
    assert large.read().item("item-50")["reports_at"] is None
    held.set()
    large.catch_up()
    item = large.read().item("item-50")
    assert sum(each["wins"] for each in item["opponents"]) == item["item"]["wins"]


def test_a_page_beyond_the_head_is_as_fresh_as_the_head(large, held):
    held.set()
    large.play()
    large.catch_up()
    held.clear()
    new = large.play(seed=1)
    page = large.read().page(50)
    assert (page["events"], page["items"]) == (1800, new.top(50).to_dicts())
    assert page["version"] == large.read().version
    assert large.read().item("item-50")["reports_at"] < page["published_at"]


def test_a_reader_never_takes_a_later_editions_chunks_for_its_own(large):
    large.play()
    large.catch_up()
    first = editions.Edition.open(large.store, "b", "default")
    for seed in (1, 2):  # The second of these reuses the first edition's slot.
        large.play(seed=seed)
        large.catch_up()
        with pytest.raises(editions.Missing):
            first.at("table", [0])


def test_an_edition_that_the_store_refused_is_written_again(large, monkeypatch):
    publish, failures = large.store.publish, [Unavailable("down")]

    def flaky(lease, view, head, *more):
        if head is None and failures:
            raise failures.pop()
        publish(lease, view, head, *more)

    monkeypatch.setattr(large.store, "publish", flaky)
    large.play()
    large.catch_up()
    assert not failures
    assert len(large.read().page(10, 40)["items"]) == 10


def test_nothing_is_written_after_close(large, held):
    large.play()
    large.publisher.close()
    large.store.unpublish(large.lease, "default")
    held.set()
    large.catch_up()
    assert large.store.published("b") == []


def test_a_restart_keeps_versions_history_and_scores_though_the_clock_went_back(board, monkeypatch):
    first = board.play()
    version = board.read().version
    board.restart()
    scores, prior = board.publisher.warm_start()
    assert scores.equals(first.table["item", "score"])
    assert prior == first.summary["fit"]["prior"]
    second = board.play(seed=1)
    ratings = [each.table.filter(item="item-0")["rating"].item() for each in (first, second)]
    assert [point["rating"] for point in board.read().item("item-0")["history"]] == ratings
    assert board.read().version > version

    version = board.read().version
    board.restart()
    with monkeypatch.context() as patch:
        patch.setattr(publisher.time, "time", lambda: 1e9)
        assert board.publisher._next_stamp()["version"] == version + 1


def test_history_is_bounded_and_spans_the_whole_time(monkeypatch):
    monkeypatch.setattr(history, "POINTS", 10)
    table, past = pl.DataFrame({"item": ["a", "b"], "rating": [1.0, 2.0], "rank": [2, 1]}), None
    for time in range(100):
        past = history.extended(past, table, float(time))
    times = past.filter(item="a")["time"]
    assert (len(times), times[0], times[-1]) == (10, 0, 99)
    assert 0 < times.diff().min() <= times.diff().max() < 40


def test_an_empty_board_and_a_failed_fit_are_shown_as_such(board):
    assert (board.read().page()["version"], board.read().pairs(3)) == (0, [])
    board.publish()
    page = board.read().page()
    assert (page["items"], page["events"], page["top"]["settled"]) == ([], 0, False)
    assert board.read().matchups(5)["cells"] == board.read().voters(5)["voters"] == []
    board.play()
    board.publisher.publish_error("no finite scores")
    with pytest.raises(FitError, match="no finite scores"):
        board.read()
    assert json.loads(board.store.head("b", "default"))["error"]["message"] == "no finite scores"
    board.publish()
    assert board.read().page()["events"] == 900


def test_a_fit_that_did_not_converge_says_so(board):
    ranking = board.play()
    ranking._summary["fit"]["converged"] = False
    board.publisher.publish(ranking, board.view)
    assert board.read().page()["fit"]["converged"] is False


def test_a_newly_hidden_item_is_gone_before_any_refit(large):
    table = large.play().table
    large.catch_up()
    hidden = [table["item"][0], table["item"][41]]
    large.configure(hidden=hidden)
    reader, shown = large.read(), table.filter(~pl.col("item").is_in(hidden))
    page = reader.page(15, 35)
    assert (page["items"], page["total"]) == (shown.slice(35, 15).to_dicts(), 58)
    answers = [reader.head(), reader.page(), reader.page(99, 0, "item"), reader.pairs(500)]
    answers += [reader.matchups(30), reader.item(shown["item"][0])]
    for name in hidden:
        assert f'"{name}"' not in json.dumps(answers)
        with pytest.raises(NotFound):
            reader.item(name)
    large.publisher.reset()
    assert json.loads(large.store.head("b", "default"))["items"] == []


def test_views_take_turns_and_rest_in_proportion_to_their_work(monkeypatch):
    now, turns = [0.0], pace.Pace()
    monkeypatch.setattr(pace.time, "monotonic", lambda: now[0])
    assert turns.take_turn("a")
    assert not turns.take_turn("b")
    now[0] = 2
    turns.finish()
    now[0] = 2 / pace.SHARE - 0.1
    assert not turns.take_turn("b")
    now[0] += 0.2
    assert not turns.take_turn("a")
    assert turns.take_turn("b")


def test_the_api_and_its_reader_import_no_solver():
    code = (
        "import sys, duelrank_service.api.app; sys.exit(len({'numba', 'scipy'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
