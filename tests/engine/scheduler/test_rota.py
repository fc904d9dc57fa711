"""Whose turn it is."""

from collections import Counter
from threading import Event, Thread

import pytest

from duelrank.scheduler.rota import LANES, Rest, Rota
from tests.servers.support import wait_until

FOREVER = Rest(0, 600)


@pytest.fixture
def rota():
    rota = Rota(left=lambda: None)
    thread = Thread(target=rota.run)
    thread.start()
    yield rota
    rota.close(0)
    thread.join()


def test_any_number_of_stuck_boards_hold_up_no_other(rota):
    release, served = Event(), Event()
    for number in range(3 * LANES):
        rota.add(f"stuck {number}", lambda: release.wait(60) and None)
    rota.add("quick", served.set)
    assert served.wait(30)
    release.set()


def test_quick_turns_keep_to_the_lanes(rota, monkeypatch):
    monkeypatch.setattr("duelrank.scheduler.rota.SLOW_SECONDS", 600)
    inside, counts = set(), []

    def turn(board):
        inside.add(board)
        wait_until(lambda: len(inside) >= LANES or len(counts) > 10 - LANES)
        counts.append(len(inside))
        inside.remove(board)

    for board in "abcdefghij":
        rota.add(board, lambda board=board: turn(board))
    wait_until(lambda: len(counts) == 10)
    assert max(counts) == LANES


def test_a_wake_during_a_turn_is_not_lost(rota):
    turns = []

    def turn():
        turns.append(len(turns))
        if len(turns) < 3:
            rota.wake("b")
        return FOREVER

    rota.add("b", turn)
    assert wait_until(lambda: len(turns) == 3)


def test_only_a_hurry_cuts_the_least_rest_short(rota):
    turns = Counter()
    rota.add("resting", lambda: turns.update(["resting"]) or Rest(600, 600))
    wait_until(lambda: turns["resting"])
    rota.wake("resting")
    rota.add("polling", lambda: turns.update(["polling"]) or Rest(0, 0.001))
    wait_until(lambda: turns["polling"] > 20)
    assert turns["resting"] == 1
    rota.wake("resting", hurry=True)
    wait_until(lambda: turns["resting"] == 2)
