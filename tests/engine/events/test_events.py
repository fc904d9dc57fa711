import json
import re
from datetime import UTC, datetime

import pytest

from duelrank.events.values import Outcome, hash_id
from duelrank.readers.stream import Stream
from duelrank.storage.format import FormatError, pack_tallies, unpack_tallies

NOW = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
VOTE = {"a": "oak", "b": "elm", "winner": "a"}


def read(*events):
    taken = Stream().read([json.dumps(event).encode() for event in events], NOW)
    assert not taken.rejections
    return taken.tallies


@pytest.mark.parametrize(
    ("event", "items", "outcome"),
    [
        ({"winner": "oak", "loser": "elm"}, ["oak", "elm"], Outcome.A),
        ({"model_a": "oak", "model_b": "elm", "winner": "MODEL_B"}, ["oak", "elm"], Outcome.B),
        ({"left": " oak ", "right": "elm", "winner": "oak"}, ["oak", "elm"], Outcome.A),
        ({"a": 7, "b": "e\u0301", "winner": "é"}, ["7", "é"], Outcome.B),
        (VOTE | {"winner": "Draw"}, ["oak", "elm"], Outcome.TIE),
        (VOTE | {"winner": "tie (bothbad)"}, ["oak", "elm"], Outcome.BOTH_BAD),
        ({"a": "B", "b": "A", "winner": "A"}, ["B", "A"], Outcome.B),
        ({"a": "a", "b": "b", "winner": "a"}, ["a", "b"], Outcome.A),
    ],
)
def test_each_spelling_of_a_result(event, items, outcome):
    tallies = read(event)
    rows = tallies.rows.drop("sided", strict=False).rows()
    assert (tallies.items.to_list(), rows) == (items, [(0, 1, outcome)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"winner": "ash"}, "neither"),
        ({"a": "b", "b": "a"}, "ambiguous"),
        ({"b": "oak"}, "itself"),
        ({"b": None}, "b is missing"),
        ({"a": " "}, "a is missing"),
        ({"a": True}, "text or an integer"),
        ({"a": "x" * 257}, "256 characters"),
        ({"weight": 0}, "weight must be from"),
        ({"weight": "heavy"}, "must be a number"),
        ({"weight": 10**400}, "weight|range"),
        ({"time": "2062-01-01"}, "future"),
        ({"time": "01/02/2026"}, "ISO 8601"),
        ({"features": {"length": 1e7}}, "feature 'length'"),
        ({"tags": {"topic": ["x"]}}, "tag 'topic'"),
        ({"tags": dict.fromkeys(range(17), "x")}, "at most 16"),
        ({"retract": "perhaps"}, "retract"),
    ],
)
def test_a_bad_event_names_its_cause_and_leaves_no_trace(change, cause):
    bad = json.dumps(VOTE | {"voter": "u1"} | change).encode()
    taken = Stream().read([bad, {"winner": "fir", "loser": "yew"}], NOW)
    [rejection], tallies = taken.rejections, taken.tallies
    assert re.search(cause, rejection.cause)
    [row] = tallies.rows.to_dicts()
    assert row.pop("weight", 1) == 1
    given = [value for value in row.values() if value is not None]
    assert (tallies.items.to_list(), given) == (["fir", "yew"], [0, 1, 0])


@pytest.mark.parametrize(
    "line", [b"", b"[1]", b'{"x":' + b"[" * 100_000, b" " * 2_000_000], ids=len
)
def test_bytes_that_are_no_event_are_refused(line):
    [rejection] = Stream().read([line], NOW).rejections
    assert "event" in rejection.cause


def test_a_name_with_a_broken_byte_is_refused():
    [rejection] = Stream().read([b'{"winner": "\xff", "loser": "elm"}'], NOW).rejections
    assert "not valid Unicode" in rejection.cause


def test_details_survive_the_store_format():
    full = {"weight": 2, "retract": True, "event_id": "v-81", "time": "2026-03-01T10:00:00+01:00"}
    full |= {"voter": 7, "tags": {"hard": True}, "features": {"length": -0.3}, "unknown": [1]}
    tallies, _ = unpack_tallies(pack_tallies(read(VOTE, VOTE | full)))
    assert tallies.rows.drop("a", "b", "outcome").to_dict(as_series=False) == {
        "sided": [True, True],
        "weight": [1, -2],
        "id": [None, hash_id("v-81", retract=True)],
        "time": [None, 1_772_355_600],
        "voter": [None, "7"],
        "tag:hard": [None, "true"],
        "feature:length": [None, -0.3],
    }


def test_foreign_newer_and_damaged_bytes_are_refused():
    packed = pack_tallies(read(VOTE))
    for data, cause in (
        (b"hello", "not written"),
        (b"DUEL\0\3" + packed[6:], "upgrade"),
        (packed[:-9], "damaged"),
    ):
        with pytest.raises(FormatError, match=cause):
            unpack_tallies(data)


@pytest.mark.parametrize("flood", [257, 20_000])
def test_a_flood_of_tag_names_costs_its_neighbours_nothing(flood):
    junk = [VOTE | {"tags": {f"t{number}": "x"}} for number in range(flood)]
    votes = [VOTE | {"event_id": number, "tags": {"kind": "code"}} for number in range(2000)]
    rows = read(*junk, *votes).rows
    assert (len(rows), rows["id"].count(), rows["tag:kind"].count()) == (flood + 2000, 2000, 2000)
    assert rows.width * len(rows) < 3_000_000
