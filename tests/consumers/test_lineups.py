"""Teams and orders through `load`, posts, votes and `preview`."""

import json
from contextlib import closing

import pytest

from duelrank.errors import InputError
from duelrank.options import BoardSettings
from duelrank.readers.options import ReadOptions
from duelrank.storage import open_store
from duelrank.storage.replica import read_ledger
from duelrank_consumers.files import load
from duelrank_consumers.http import Intake, pieces
from duelrank_consumers.kafka.preview import report
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record

PAIR = {"winner": "oak", "loser": "elm"}
TEAMS = {"a": ["oak", "ash"], "b": ["elm"], "a_score": 7, "b_score": 13}
ORDER = {"order": ["oak", "elm"], "unplaced": ["ash", "fir"]}


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def held(store):
    return [frame["weight"].sum() for frame in read_ledger(store, "b").tallies().frames]


@pytest.fixture
def store(tmp_path):
    with open_store(str(tmp_path / "store.db")) as opened:
        yield opened


def test_a_mixed_file_is_loaded_once_and_may_grow(store, tmp_path):
    path = tmp_path / "results.jsonl"

    def loaded(*events, **how):
        path.write_bytes(lines(*events))
        return load(store, "b", [str(path)], ReadOptions(), **how)

    assert [loaded(ORDER, PAIR), loaded(ORDER, PAIR)] == [2, 0]
    assert loaded(ORDER, PAIR, PAIR, TEAMS) == 2
    assert held(store) == [2, 2]
    edited = ORDER | {"order": ["elm", "oak"]}, PAIR, PAIR, TEAMS, TEAMS
    with pytest.raises(InputError, match="does not start with the 2 rows"):
        loaded(*edited)
    assert loaded(*edited, replace=True) == 5
    assert held(store) == [2, 3]


def test_a_post_that_is_read_in_pieces(store, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 60)
    with closing(Intake(store)) as intake:
        receipt = intake.submit("b", lines(ORDER, PAIR, {"order": []}, TEAMS, ORDER)).result()
    assert (receipt.accepted, [each.line for each in receipt.rejected]) == (4, [3])
    assert held(store) == [1, 3]


@pytest.mark.parametrize(
    "vote",
    [
        {"winner": ["oak", "new"], "loser": "elm"},
        {"left": "oak", "right": ["elm", "new"], "winner": "left", "time": "never"},
        {"order": ["oak", "elm", "new"]},
        {"order": ["oak"], "unplaced": ["elm", "new"]},
    ],
)
def test_a_vote_adds_no_item_through_a_line_up_and_has_no_margin(store, vote):
    scored = {"a": "oak", "b": "elm", "a_score": 1e9, "b_score": 0}
    with closing(Intake(store)) as intake:
        intake.submit("b", lines(PAIR)).result()
        receipt = intake.submit("b", lines(vote, scored), votes_only=True).result()
    assert (receipt.accepted, [each.line for each in receipt.rejected]) == (1, [1])
    tallies = read_ledger(store, "b").tallies()
    assert sorted(tallies.items) == ["elm", "oak"]
    assert "a_score" not in tallies.columns


def test_preview_tells_teams_and_orders():
    records = [Record("t", 0, k, 0, None, lines(each)) for k, each in enumerate([TEAMS, ORDER])]
    assert list(report(records, 2, Reading(), BoardSettings()))[:2] == [
        "  partition 0, offset 0: elm beats oak + ash 13-7",
        "  partition 0, offset 1: 1. oak, 2. elm, unplaced ash, unplaced fir",
    ]
