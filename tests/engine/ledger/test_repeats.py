"""Events that are dropped for their id are counted, and those with another result apart."""

import duelrank
from duelrank.ledger.ledger import Ledger
from duelrank.options import BoardSettings
from duelrank.readers.stream import Stream
from duelrank.storage.contents import pack_snapshot, unpack_snapshot

WIN = {"winner": "oak", "loser": "elm", "event_id": "cup"}
TIE = {"a": "oak", "b": "elm", "winner": "tie", "event_id": "final"}
SAME = [
    WIN | {"time": 5},
    WIN | {"a": "elm", "b": "oak", "winner": "b", "loser": None},
    TIE | {"a": "elm", "b": "oak"},
]
OTHER = [
    WIN | {"winner": "elm", "loser": "oak"},
    WIN | {"loser": "ash"},
    TIE | {"winner": "both_bad"},
]


def add(ledger, *batches):
    for events in batches:
        taken = Stream().read(events, 0)
        assert not taken.rejections
        ledger.add(taken.tallies)
    return ledger


def test_repeats_with_another_result_are_told_apart_in_any_batching():
    events = [WIN, TIE, {"winner": "fir", "loser": "yew"}, *SAME, *OTHER]
    for batches in ([events], [[each] for each in events]):
        ledger = add(Ledger(BoardSettings()), *batches)
        assert (ledger.repeats, ledger.entries().counts.sum()) == ((6, 3), 3)


def test_a_result_is_remembered_as_long_as_its_id():
    ledger = add(Ledger(BoardSettings(dedupe_window=4)), [WIN], [TIE], [WIN | {"event_id": 1}])
    assert add(ledger, SAME, OTHER).repeats == (6, 3)


def test_the_counts_are_stored_and_a_stored_id_never_passes_for_another_result():
    ledger = add(Ledger(BoardSettings()), [WIN, TIE], OTHER)
    snapshot = unpack_snapshot(pack_snapshot(ledger.frozen().snapshot()))
    restored = Ledger.restore(snapshot, BoardSettings())
    assert restored.repeats == (3, 3)
    assert add(restored, SAME).repeats == (6, 3)


def test_only_a_repeat_with_another_result_reaches_the_notes():
    board = duelrank.Board()
    board.add([WIN, TIE])
    first = board.refit()
    board.add([WIN])
    assert board.refit() is first
    board.add(OTHER[:1])
    assert "At least 1 of the events were dropped" in board.refit().summary["notes"][0]


def test_a_view_that_hides_items_gives_no_count():
    board = duelrank.Board(hidden=["ash"])
    for events in ([WIN, TIE | {"b": "ash"}], OTHER[:1], OTHER[1:2]):
        board.add(events)
    notes = [note for note in board.refit().summary["notes"] if "event_id" in note]
    assert [note.split()[0] for note in notes] == ["Some"]
