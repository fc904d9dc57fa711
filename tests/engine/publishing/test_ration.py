"""When a small view's reports and pairs follow its head."""

from types import SimpleNamespace

import pytest

from duelrank.publishing import publisher, ration
from tests.engine.publishing.test_publishing import Board


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now, time=publisher.time.time)
    for module in (publisher, ration):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(ration, "BUSY_SECONDS", (5, 5))
    return clock


def reported(board):
    """Whether the reports are of the newest head."""
    page = board.read().item("item-0")
    return page["reports_at"] == page["published_at"]


def test_a_busy_view_has_few_editions_and_the_last_follows_a_pause(store, clock):
    board, editions = Board(store), []
    for seed in range(48):
        clock.now += 0.25
        board.play(items=5, events=10, seed=seed)
        board.publisher.tick(board.view)
        editions.append(board.read().voters(1)["version"])
    assert len(set(editions[:8])) == 8
    assert len(set(editions[10:])) == 3
    assert board.publisher.pending
    clock.now += ration.QUIET_SECONDS
    board.catch_up()
    assert reported(board)


def test_a_slowly_voted_view_has_an_edition_with_every_head(store, clock):
    board = Board(store)
    for seed in range(15):
        clock.now += ration.QUIET_SECONDS
        board.play(items=5, events=10, seed=seed)
        assert reported(board)


def test_a_busy_view_offers_a_new_item_at_once(store, clock):
    board = Board(store)
    for seed in range(12):
        board.play(items=2, events=10, seed=seed)
    board.play(items=3, events=10)
    assert "item-2" in str(board.read().pairs(50, "order"))
