"""What has left a ledger leaves nothing behind, and no event's fate depends on its batch."""

import polars as pl
import pytest

import duelrank
from duelrank import limits
from duelrank.ledger.ledger import Ledger
from duelrank.options import DAY, BoardSettings
from duelrank.storage.contents import pack_snapshot, unpack_snapshot
from tests.engine.scheduler.rig import Stepper, feed, head, tallies_of, win

KEPT = [win("oak", "elm"), win("elm", "oak"), win("oak", "elm", tags={"soil": "clay"})]
DETAILS = {"voter": "ana", "tags": {"mood": "odd", "soil": "peat"}, "features": {"height": 2}}


def ledger_of(*batches, **settings):
    ledger = Ledger(BoardSettings(**settings))
    for events in batches:
        ledger.add(tallies_of(*events))
    return ledger


def restarted(ledger):
    return Ledger.restore(unpack_snapshot(pack_snapshot(ledger.snapshot())), ledger.settings)


def undone(event):
    return event | {"retract": True}


def tagged(*names):
    return [win("oak", "elm", tags={name: "x"}) for name in names]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("sent", [win("yew", "oak"), {"a": "oak", "b": "yew", "winner": "b"}])
def test_a_retracted_event_leaves_the_snapshot(sent, order):
    details = DETAILS | {"features": {}} if "a" in sent else DETAILS  # A feature fixes the sides.
    batches = [[sent | details], [undone(win("yew", "oak", **details))]][::order]
    found, expected = (ledger_of(KEPT, *more).snapshot().tallies for more in (batches, []))
    assert found.items.equals(expected.items)
    assert found.rows.drop("sided", strict=False).equals(expected.rows)


def test_sides_that_were_retracted_as_winner_and_loser_leave_no_cancelling_rows():
    sent = [{"a": "oak", "b": "elm", "winner": "a"}] * 3
    rows = ledger_of(sent, [undone(win("oak", "elm"))]).snapshot().tallies.rows
    assert rows["sided", "weight"].rows() == [(True, 2)]


def test_a_retracted_event_leaves_the_notes_and_the_parts():
    board, event = duelrank.Board(split="soil"), win("yew", "oak", **DETAILS)
    seen = []
    for events in (KEPT, [event], [undone(event)]):
        board.add(events)
        ranking = board.refit()
        seen.append((ranking.summary["notes"], ranking.summary["fit"]["effects"], [*ranking.parts]))
    assert seen[0] == seen[2] != seen[1]


@pytest.mark.parametrize("size", [1, 2, 9])
def test_the_names_past_the_limit_do_not_depend_on_batches_or_restarts(monkeypatch, size):
    monkeypatch.setattr(limits, "BOARD_DIMENSIONS", 2)
    events = [*tagged("p", "q", "r"), *map(undone, tagged("p")), *tagged("s", "r", "t")]
    ledger = ledger_of(*(events[k : k + size] for k in range(0, len(events), size)))
    for each in (ledger, restarted(ledger)):
        assert (each.columns, each.overflow) == (["tag:q", "tag:s"], {"tag:r": 2, "tag:t": 1})
        each.add(tallies_of(*map(undone, tagged("r", "r", "t"))))
        assert (each.overflow, each.unmatched) == ({}, 0)


def test_rolled_up_voters_are_held_nowhere():
    ledger, shared = Ledger(BoardSettings(detail_for="2d")), len(pl.Categories().to_series())
    for day in range(20):
        votes = (win("oak", "elm", time=day * DAY, voter=f"{day} {k}") for k in range(50))
        ledger.add(tallies_of(*votes))
    assert len(ledger.details["voter"].dtype.categories.to_series().drop_nulls()) == 100
    assert len(pl.Categories().to_series()) <= shared


def test_cancelled_tallies_leave_memory():
    ledger = ledger_of([win("oak", "elm", voter="stays")])
    for round in range(20):
        votes = [win("oak", "elm", voter=f"{round} {k}") for k in range(300)]
        ledger.add(tallies_of(*votes))
        ledger.add(tallies_of(*map(undone, votes)))
    assert len(ledger) <= 1_300


def test_the_names_of_cancelled_items_leave_a_scheduler(store):
    board, events = Stepper(store), [win("oak", f"sapling {k}") for k in range(1_500)]
    for sent in (KEPT, [*events, *map(undone, events)], KEPT):
        feed(store, *sent)
        board.step()
    assert (len(board.worker._replica.ledger.names), head(store)["events"]) == (2, 6)
