"""Teams, orders and scores, as tallies."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from duelrank import limits
from duelrank.arrays.index import combined
from duelrank.errors import InputError, OptionError
from duelrank.options import BoardSettings, StreamOptions, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read
from duelrank.readers.stream import Stream

AB, CD = ["ana", "bo"], ["cy", "di"]
FOUR = [["ana"], ["bo"], ["cy"], ["di"]]


def told(tallies):
    """Each row and line-up with its names, without null and false cells."""
    names, found = tallies.items.to_list(), []
    for row in tallies.rows.to_dicts():
        found.append(row | {side: names[row[side]] for side in "ab"})
    for row in [] if tallies.lineups is None else tallies.lineups.to_dicts():
        found.append(row | {"teams": [[names[k] for k in team] for team in row["teams"]]})
    return [{k: v for k, v in row.items() if v is not None and v is not False} for row in found]


def streamed(*events, **options):
    taken = Stream(StreamOptions.parse(options)).read(list(events), 2e9)
    assert not taken.rejections
    return told(taken.tallies)


def tabled(data, settings=None, **options):
    batches = read(data, ReadOptions.parse(options), settings or BoardSettings(), ViewOptions())
    return [row for batch in batches for row in told(batch)]


@pytest.mark.parametrize(
    ("event", "lineup"),
    [
        ({"winner": AB, "loser": CD}, {"teams": [AB, CD], "places": [1, 2]}),
        ({"winner": "ed", "loser": CD}, {"teams": [["ed"], CD], "places": [1, 2]}),
        ({"winner": AB, "loser": CD, "draw": True}, {"teams": [AB, CD], "places": [1, 1]}),
        ({"a": AB, "b": CD, "winner": "b"}, {"teams": [AB, CD], "places": [2, 1], "sided": True}),
        (
            {"a": AB, "b": CD, "winner": CD[::-1]},
            {"teams": [AB, CD], "places": [2, 1], "sided": True},
        ),
        (
            {"a": ["b", "c"], "b": ["a"], "winner": "left"},
            {"teams": [["b", "c"], ["a"]], "places": [1, 2], "sided": True},
        ),
        (
            {"a": AB, "b": CD, "winner": "both_bad"},
            {"teams": [AB, CD], "places": [1, 1], "both_bad": True, "sided": True},
        ),
        (
            {"a": AB, "b": CD, "a_score": 7, "b_score": 13},
            {"teams": [AB, CD], "places": [2, 1], "scores": [7, 13], "sided": True},
        ),
        ({"order": AB + CD}, {"teams": FOUR, "places": [1, 2, 3, 4]}),
        ({"order": AB + CD, "places": [1, 2, 2, 3]}, {"teams": FOUR, "places": [1, 2, 2, 4]}),
        ({"order": AB, "unplaced": CD}, {"teams": FOUR, "places": [1, 2, None, None]}),
        ({"order": [*AB, "cy"], "unplaced": ["di"]}, {"teams": FOUR, "places": [1, 2, 3, 4]}),
        (
            {"order": [AB], "unplaced": [CD, ["ed"]]},
            {"teams": [AB, CD, ["ed"]], "places": [1, None, None]},
        ),
        (
            {"order": [AB, CD], "features": {"ping": 2}},
            {"teams": [AB, CD], "places": [1, 2], "feature:ping": 2},
        ),
        (
            {"order": [1, 2, 3], "weight": 2, "retract": True, "voter": "u", "tags": {"k": "v"}},
            {"teams": [["1"], ["2"], ["3"]], "places": [1, 2, 3], "weight": -2}
            | {"voter": "u", "tag:k": "v"},
        ),
    ],
)
def test_a_line_up_by_every_form(event, lineup):
    assert streamed(event) == streamed(json.dumps(event).encode()) == [lineup]
    assert tabled([event]) == tabled(pl.DataFrame([event])) == [lineup]
    assert tabled(pd.DataFrame([event])) == [lineup]


def test_the_frame_has_the_stored_types():
    events = [{"a": AB, "b": CD, "winner": "both_bad", "a_score": 0, "b_score": 0}]
    assert Stream().read(events, 0).tallies.lineups.schema == {
        "teams": pl.List(pl.List(pl.UInt32)),
        "places": pl.List(pl.UInt32),
        "scores": pl.List(pl.Float64),
        "both_bad": pl.Boolean,
        "sided": pl.Boolean,
    }


@pytest.mark.parametrize(
    ("event", "plain"),
    [
        ({"winner": ["ana"], "loser": ["bo"]}, {"winner": "ana", "loser": "bo"}),
        ({"a": ["ana"], "b": "bo", "winner": "bo"}, {"a": "ana", "b": "bo", "winner": "b"}),
        ({"order": AB}, {"winner": "ana", "loser": "bo"}),
        ({"order": [["ana"]], "unplaced": ["bo"]}, {"winner": "ana", "loser": "bo"}),
        ({"order": AB, "places": [1, 1]}, {"winner": "ana", "loser": "bo", "draw": True}),
        ({"winner": "ana", "loser": "bo", "order": "ba"}, {"winner": "ana", "loser": "bo"}),
        ({"winner": "ana", "loser": "bo", "order": []}, {"winner": "ana", "loser": "bo"}),
    ],
)
def test_two_single_items_are_a_plain_pair(event, plain):
    assert streamed(event) == tabled([event]) == tabled(pl.DataFrame([event])) == streamed(plain)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"winner": ["ana", " ana"], "loser": CD}, "'ana' is in the event twice"),
        ({"winner": AB, "loser": ["ana", "cy"]}, "'ana' is in the event twice"),
        ({"order": AB, "unplaced": ["cy", "bo"]}, "'bo' is in the event twice"),
        ({"winner": [], "loser": CD}, "winner is an empty side"),
        ({"a": [], "b": [], "winner": "a"}, "is an empty side"),
        ({"a": AB, "winner": "a"}, "b is missing"),
        ({"winner": AB}, "loser is missing"),
        ({"order": [AB, [], CD]}, "a side of the order is empty"),
        ({"order": ["ana", None, "bo"]}, "member is missing"),
        ({"winner": ["ana", ""], "loser": CD}, "member is missing"),
        ({"winner": [AB, CD], "loser": "ed"}, "member must be text or an integer"),
        ({"order": [{"id": 1}, {"id": 2}]}, "member must be text or an integer"),
        ({"order": ["ana"]}, "two sides or more"),
        ({"order": "ana, bo"}, "order must be a list"),
        ({"order": AB, "unplaced": "cy"}, "unplaced must be a list"),
        ({"order": [], "unplaced": AB}, "order is missing"),
        ({"order": AB + CD, "places": [1, 2]}, "places has 2 entries, and order has 4"),
        ({"order": AB + CD, "places": [1, 3, 2, 4]}, "places must not fall"),
        ({"order": AB, "places": [0, 1]}, "a place must be from 1"),
        ({"order": AB, "places": [1, "x"]}, "a place must be a number"),
        ({"winner": "ana", "loser": "bo", "places": [1, 2]}, "places needs an order"),
        ({"order": AB + CD, "winner": "ana"}, "an order or two sides, not both"),
        ({"order": AB + CD, "draw": True}, "draw is for two sides"),
        ({"order": AB + CD, "features": {"x": 1}}, "features are for two sides"),
        ({"order": AB + CD, "a_score": 1, "b_score": 0}, "are for two sides"),
        ({"a": AB, "b": CD, "winner": "ana"}, "'ana' is neither a whole team nor"),
        ({"a": AB, "b": CD, "winner": ["ana", "cy"]}, "winner lists neither a nor b"),
        ({"a": AB, "b": CD}, "winner is missing"),
        ({"order": list(range(limits.SIDES + 1))}, "at most 10,000 sides"),
        ({"winner": list(range(limits.MEMBERS)), "loser": "x"}, "at most 10,000 members"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_has_no_meaning_is_refused_alone(event, cause):
    good = [{"winner": "x", "loser": "y"}, {"order": ["x", "y", "z"]}]
    for events in ([event], [good[1], event, good[0]]):
        taken = Stream().read(events, 0)
        [rejection] = taken.rejections
        assert cause in rejection.cause
        assert events[rejection.message] is event
    assert told(taken.tallies) == streamed(*good)
    assert (sorted(taken.tallies.items), taken.messages.tolist()) == (["x", "y", "z"], [2, 0])
    if "a_score" not in event:
        with pytest.raises(InputError, match=f"event 2: .*{cause}"):
            tabled([good[0], event])


def test_arrays_and_tuples_are_lists():
    expected = streamed({"winner": [1, 2], "loser": [3, 4]})
    assert streamed({"winner": (1, 2), "loser": np.array([3, 4])}) == expected
    frame = pl.DataFrame({"winner": np.array([[1, 2]]), "loser": np.array([[3, 4]])})
    assert tabled(frame) == expected


def test_counts_of_results_between_teams():
    frame = pl.DataFrame(
        {"a": [AB, ["ed"]], "b": [CD, ["flo"]], "a_wins": [2, 1], "b_wins": [3, 0]}
    )
    found = [(row.get("places"), row["weight"]) for row in tabled(frame)]
    assert found == [(None, 1), ([1, 2], 2), ([2, 1], 3)]


def test_names_that_are_merged_may_not_play_twice():
    frame = pl.DataFrame({"order": [["Ana", "bo", "ana"]]})
    with pytest.raises(InputError, match=r"row 1: 'Ana' is in the event twice"):
        tabled(frame, case="merge")


def test_an_id_on_another_order_is_found():
    frame = pl.DataFrame({"order": [AB + CD, AB + CD, AB + CD[::-1]], "event_id": 1})
    assert len(tabled(frame[:2])) == 2
    with pytest.raises(InputError, match=r"row 3: the event_id 1 is also on another result"):
        tabled(frame)


def test_several_paths_make_a_team_or_an_order():
    record = {"p": "ana", "q": "bo", "r": "cy", "s": None}
    teams = {"winner": ["p", "q"], "loser": ["r", "s"]}
    for column, event in (
        (teams, {"winner": AB, "loser": "cy"}),
        ({"order": ["r", "s", "q", "p"]}, {"order": ["cy", "bo", "ana"]}),
    ):
        assert streamed(record, column=column) == streamed(event)
        assert tabled(pl.DataFrame([record]), column=column) == streamed(event)
    with pytest.raises(OptionError, match="takes one path"):
        streamed(record, column={"time": ["p", "q"]})
    with pytest.raises(OptionError, match="takes one path"):
        tabled(pl.DataFrame([record]), column=teams | {"time": ["p", "q"]})


def test_scores_are_kept_beside_a_winner_if_the_board_keeps_them():
    events = [
        {"a": "ana", "b": "bo", "winner": "b", "a_score": 1, "b_score": 1},
        {"a": "ana", "b": "bo", "winner": "b", "a_score": 1, "b_score": "ret."},
        {"a": "ana", "b": "bo", "a_score": 0, "b_score": 2},
    ]
    found = [(row["outcome"], row.get("a_score"), row.get("b_score")) for row in streamed(*events)]
    assert found == [(1, 1, 1), (1, None, None), (1, 0, 2)]
    assert tabled(events) == streamed(*events)
    plain = [{"a": "ana", "b": "bo", "outcome": 1, "sided": True}] * 3
    assert tabled(events, BoardSettings(keep=())) == plain
    assert told(Stream(keep=()).read(events, 0).tallies) == plain


@pytest.mark.parametrize(
    ("score", "games"),
    [
        ("7-6(4) 3-6 6-2", (16, 14)),
        ("0-6 7-6(1) 7-5", (14, 17)),
        ("6-4 3-6 (10-6)", (10, 10)),
        ("6-2 6-7 11-9", (13, 9)),
        ("6-4 3-6 [10-8]", (10, 10)),
        ("6-4 3-6 6-7(7) 7-6(3) 70-68", (92, 91)),
        ("25-20, 23-25, 25-18", (73, 63)),
        ("3-1", (3, 1)),
        *[(none, (None, None)) for none in ("6-4 2-0 RET", "W/O", "DEF", "", "4-6 4-6", "6-4 4-6")],
    ],
)
def test_sets_give_the_games_won(score, games):
    event = {"winner": "ana", "loser": "bo", "score": score}
    for data in ([event], pl.DataFrame([event])):
        [row] = tabled(data)
        assert (row.get("a_score"), row.get("b_score")) == games


def test_a_star_in_a_path_stands_for_each_element():
    teams = [{"rank": 1, "players": [{"id": name} for name in team]} for team in (AB, CD, ["ed"])]
    column = {"order": "game.teams.*.players.*.id", "places": "game.teams.*.rank"}
    expected = streamed({"order": [AB, CD, ["ed"]], "places": [1, 1, 1]})
    records = [{"game": {"teams": teams}}]
    assert streamed(*records, column=column) == tabled(records, column=column) == expected
    assert tabled(pl.DataFrame(records), column=column) == expected


def test_sums_of_hashes_tell_two_sides_that_swap_places():
    one, other = np.random.default_rng(0).integers(1 << 63, size=(2, 1_000), dtype=np.uint64)
    third, fourth = np.full((2, 1_000), [[3], [4]], np.uint64)
    swapped = combined(one, fourth) + combined(other, third)
    assert (combined(one, third) + combined(other, fourth) != swapped).all()
