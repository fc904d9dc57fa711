"""No misdated event, and no clock's error, moves or destroys anything else."""

from types import SimpleNamespace

import pytest
from pytest import approx

import duelrank
from duelrank.ledger import clock
from duelrank.ledger.ledger import Ledger
from duelrank.options import DAY, BoardSettings, ViewOptions
from tests.engine.scheduler.rig import Stepper, feed, head, tallies_of, win

HOUR, NOW = 3_600, 1_700_006_400
VOTES = [
    win(*(("oak", "elm") if k % 3 else ("elm", "oak")), time=NOW - k * 90, voter=f"u{k}")
    for k in range(200)
]
AHEAD = win("elm", "oak", time=NOW + int(23.9 * HOUR), voter="early")


@pytest.fixture(autouse=True)
def clocks(monkeypatch):
    now = SimpleNamespace(wall=NOW, steady=0)
    fake = SimpleNamespace(time=lambda: now.wall, monotonic=lambda: now.steady)
    monkeypatch.setattr(clock, "time", fake)
    monkeypatch.setattr(clock, "CLOCK", clock.Clock())
    return now


def ledger_of(*batches, **settings):
    ledger = Ledger(BoardSettings(time_grain="1m", **settings))
    for events in batches:
        ledger.add(tallies_of(*events))
    return ledger


def voters(ledger):
    return set(ledger.snapshot().tallies.rows["voter"].drop_nulls())


@pytest.mark.parametrize("options", [{"window": "6h"}, {"half_life": "2h"}])
@pytest.mark.parametrize("order", [1, -1])
def test_a_vote_dated_ahead_moves_nothing_until_its_time_comes(clocks, options, order):
    def assert_fits(events):
        ranking, expected = board.refit(), duelrank.rank(events, time_grain="1m", **options)
        assert ranking.summary["events"] == expected.summary["events"]
        assert ranking.table["score"].to_list() == approx(expected.table["score"], abs=1e-6)
        return ranking.summary

    board = duelrank.Board(time_grain="1m", **options)
    for events in [VOTES, [AHEAD]][::order]:
        board.add(events)
        board.refit()
    summary = assert_fits(VOTES)
    assert summary["events"] == 200
    assert "1 events are dated ahead" in summary["notes"][0]
    clocks.wall += DAY
    assert assert_fits([*VOTES, AHEAD])["span"]["last"] > summary["span"]["last"]
    clocks.wall -= DAY
    assert assert_fits(VOTES)["events"] == 200


def test_a_scheduler_counts_an_event_when_its_time_comes(store, clocks):
    board = Stepper(store)
    store.put_view("b", "v", ViewOptions(window="9d"))
    feed(store, *VOTES, AHEAD | {"time": NOW + DAY})
    board.step()
    assert (head(store)["events"], head(store, "v")["events"]) == (201, 200)
    clocks.wall += DAY
    board.step()
    assert head(store, "v")["events"] == 201


def test_votes_dated_ahead_roll_nothing_up_early(clocks):
    ledger = ledger_of(VOTES, [AHEAD, AHEAD | {"voter": "another"}], detail_for="12h")
    assert len(voters(ledger)) == 202
    clocks.wall, clocks.steady = NOW + DAY, DAY
    ledger.tick()
    assert voters(ledger) == {"early", "another"}


def test_a_clock_that_jumps_ahead_destroys_nothing_unless_it_stays(clocks):
    ledger = ledger_of(VOTES, detail_for="12h")
    clocks.wall += 365 * DAY
    ledger.add(tallies_of(*(win("oak", "elm", time=clocks.wall, voter=each) for each in "xy")))
    assert len(voters(Ledger.restore(ledger.snapshot(), ledger.settings))) == 202
    clocks.wall, clocks.steady = clocks.wall + 2 * DAY, 2 * DAY
    ledger.tick()
    assert voters(ledger) == {"x", "y"}


@pytest.mark.parametrize("days", [1, 30])
def test_a_retracted_future_or_newest_event_leaves_no_roll_up_and_no_age(clocks, days):
    clocks.wall, clocks.steady = NOW + 2 * DAY, 2 * DAY
    stray = win("elm", "oak", time=NOW + days * DAY, voter="stray")
    board = duelrank.Board(time_grain="1m", detail_for="12h", window="6h")
    for events in (VOTES, [stray], [stray | {"retract": True}]):
        board.add(events)
        ranking = board.refit()
    assert (ranking.summary["events"], len(board.voters())) == (200, 200)


def test_detail_for_raised_again_keeps_new_events_and_old_ones_can_be_retracted():
    short = ledger_of(VOTES, detail_for="1h")
    ledger = Ledger.restore(short.snapshot(), short.settings.patched({"detail_for": "9d"}))
    ledger.add(tallies_of(win("oak", "elm", time=NOW - DAY, voter="late")))
    ledger.add(tallies_of(VOTES[-1] | {"retract": True}))
    assert voters(ledger) == voters(short) | {"late"}
    assert (ledger.unmatched, ledger.entries().counts.sum()) == (0, 200)


def test_a_repeated_id_causes_no_refit(store):
    board = Stepper(store)
    feed(store, win("oak", "elm", event_id=1))
    assert board.step()
    feed(store, win("oak", "elm", event_id=1))
    assert not board.step()
