"""The order and the pace in which a scheduler answers."""

from threading import Event
from types import SimpleNamespace

import pytest

from duelrank.questions import memo
from duelrank.questions.kinds import Fragility
from duelrank.questions.wire import Answer, Question, Request
from duelrank.scheduler import desk
from duelrank.scheduler.shown import Showing


def request(number, operator=False):
    return Request(Question("b", "default", operator, Fragility()), number, "", "box")


class Time(Event):
    """A clock that waiting moves, and a stop that comes at a given time."""

    def __init__(self, end):
        self.now, self.end = 100.0, 100.0 + end

    def monotonic(self):
        return self.now

    def wait(self, seconds):
        self.now += seconds + 1e-9

    def is_set(self):
        return self.now >= self.end


@pytest.mark.parametrize(("busy", "share"), [(True, desk.SHARE), (False, 1)])
def test_a_flood_of_questions_gets_a_small_share_of_a_busy_scheduler(monkeypatch, busy, share):
    clock, served = Time(1_000), []
    monkeypatch.setattr(desk, "time", clock)
    one = desk.Desk(None, {"b": SimpleNamespace(busy=busy)})
    one._next = lambda: request(1)
    one._serve = lambda each: (served.append(each), clock.wait(0.5))
    one.run(clock)
    assert 0.5 * len(served) / 1_000 == pytest.approx(share, abs=0.01)


def test_operators_come_first_and_the_queue_is_bounded():
    one = desk.Desk(None, {})
    for number in [*range(1_000), 0]:
        one.take(request(number))
    one.take(request(7, operator=True))
    assert list(iter(one._next, None)) == [request(7, True), *map(request, range(desk.WAITING))]


def test_the_memo_keeps_what_was_used_last(monkeypatch):
    monkeypatch.setattr(memo, "CHARACTERS", 2 * memo.OVERHEAD + 10)
    kept = memo.Memo()
    for key in "abc":
        kept.get("a")
        kept.put(key, Answer(1, key))
    assert [key for key in "abc" if kept.get(key)] == ["a", "c"]


def test_a_costly_answer_is_repeated_at_once_while_the_desk_rests(monkeypatch):
    clock, sent = Time(1_000), []
    monkeypatch.setattr(desk, "time", clock)
    monkeypatch.setattr(desk, "_answer", lambda *_: clock.wait(20) or Answer(1, "{}"))
    worker = SimpleNamespace(showing=Showing("", {"default": (None, 1)}))
    one = desk.Desk(SimpleNamespace(send=lambda *message: sent.append(message)), {"b": worker})
    one._serve(request(1))
    worker.showing = Showing("", {"default": (None, 2)})
    one.take(request(2))
    assert (len(sent), one._next()) == (2, None)
    clock.wait(21 * desk.COSTLY_LIFE)
    one.take(request(2))
    assert (len(sent), one._next()) == (2, request(2))
