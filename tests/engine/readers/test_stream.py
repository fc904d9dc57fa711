import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duelrank.errors import OptionError
from duelrank.events.values import hash_id
from duelrank.ledger.ledger import Ledger
from duelrank.options import BoardSettings
from duelrank.readers.formats import messages as decoder
from duelrank.readers.formats.envelope import Envelopes
from duelrank.readers.options import ReadOptions
from duelrank.readers.stream import Stream
from tests.engine.events.test_lineups import told
from tests.engine.readers.test_contests import shown

NOW = 1_800_000_000
WIN = {"winner": "oak", "loser": "elm"}
VOTE = {"a": "oak", "b": "elm", "winner": "a"}
LINE = json.dumps(WIN).encode()
DEBEZIUM = {"event": "after", "previous": "before"}


def read(*messages, options=None, **more):
    messages = [json.dumps(each).encode() if type(each) is dict else each for each in messages]
    return Stream(ReadOptions.parse(options or {})).read(messages, NOW, **more)


def rows(taken):
    names = taken.tallies.items
    return [
        {name: value for name, value in row.items() if value is not None}
        | {side: names[row[side]] for side in "ab"}
        for row in taken.tallies.rows.drop("sided", strict=False).to_dicts()
    ]


def results(taken):
    return [f"{row['a']}{'><=='[row['outcome']]}{row['b']}" for row in rows(taken)]


# What each of the shared messages needs, and gives.
MESSAGES = [
    ({"winner": "result.winnerId", "loser": "result.loserId", "time": "endedAt"}, "p1>p2"),
    ({"winner": "winner_id", "loser": "loser_id", "event_id": "match_id"}, "p1>p2"),
    ({}, "p1>p2"),
    ({"event": "data", "event_id": "id", "time": "time"}, "p1>p2"),
    (DEBEZIUM, "p1>p2"),
    ({}, "p1+p2 > p3+p4"),
    ({"order": "ranking", "event_id": "match_id"}, " > ".join(f"p{k}" for k in range(8))),
    ({}, "p1>p2"),
    *[({"event_id": "match_id", "time": "timestamp", "tag:mode": "mode"}, "p5>p6")] * 2,
    ({}, "p7=p8"),
    ({}, "p9>p10"),
    ({"tag:region": "tags.1"}, "p9>p10"),
    ({"home": "home", "away": "away"}, "p1>p2"),
    ({"white": "white", "black": "black", "winner": "result"}, "p1>p2"),
]


def test_ordinary_match_messages_are_readable_with_a_mapping(data):
    lines = (data.parent / "cases/messages.jsonl").read_bytes().splitlines()
    for line, (column, result) in zip(lines, MESSAGES, strict=True):
        taken = read(line, options={"column": column})
        assert (results(taken) or list(map(shown, told(taken.tallies)))) == [result], line


def test_paths_lead_to_any_depth_and_through_lists():
    column = {"a": "m.teams.0.name", "b": "m.teams.1.name", "tag:cup": "x.y.z"}
    column |= {"a_score": "score.ft.0", "b_score": "score.ft.1"}
    game = {
        "m": {"teams": [{"name": "oak"}, {"name": 7}]},
        "score": {"ft": [0, 3]},
        "x.y": {"z": 1},
    }
    taken = read(game, game | {"score": {"ft": [1]}}, {"m": 3}, options={"column": column})
    scores = {"a_score": 0, "b_score": 3}
    assert rows(taken) == [{"a": "oak", "b": "7", "outcome": 1, "tag:cup": "1"} | scores]
    assert [each.message for each in taken.rejections] == [1, 2]


def test_scores_decide_only_where_no_winner_is_given():
    scored = {"a": "oak", "b": "elm", "a_score": 1, "b_score": 1}
    events = scored, scored | {"winner": "b"}, scored | {"a_score": "2"}, VOTE | {"a_score": "W/O"}
    assert results(read(*events)) == ["oak=elm", "oak<elm", "oak>elm", "oak>elm"]


def test_a_draw_is_a_tie():
    events = [WIN | {"draw": flag} for flag in (True, False, 128)]
    assert results(read(*events)) == ["oak=elm", "oak>elm", "oak>elm"]


def test_labels_and_filters_pass_records_over_without_rejecting_them():
    options = {"label": {"Red": "a", "false": "b", "NC": "skip"}, "only": {"m.mode": ["1v1", 2]}}
    events = [VOTE | {"winner": won, "m": {"mode": "1v1"}} for won in ("RED", False, "NC", "Blue")]
    taken = read(*events, {"ping": 1}, VOTE | {"m": {"mode": 2}}, b"{", options=options)
    assert (results(taken), taken.passed_over) == (["oak>elm", "oak<elm", "oak>elm"], 2)
    assert [each.message for each in taken.rejections] == [3, 6]
    assert "--label 'Blue=a'" in taken.rejections[0].cause
    assert read({"ping": 1}, options=options).passed_over == 1


@pytest.mark.parametrize("count", [1, 200])
@pytest.mark.parametrize(
    "time",
    [
        *(1_798_887_560, 1_798_887_560.9, 1_798_887_560_161, 1_798_887_560_161_999),
        *("1798887560161", "2027-01-02T10:59:20.161Z", "2027-01-02 05:29:20-05:30"),
    ],
)
def test_times_in_any_unit(time, count):
    assert set(read(*[WIN | {"time": time}] * count).tallies.rows["time"]) == {1_798_887_560}


def test_a_key_headers_and_a_timestamp_can_be_named():
    column = {"event_id": "message:key.id", "voter": "message:headers.user"}
    column |= {"time": "message:timestamp", "tag:key": "message:key"}
    options = {"column": column, "only": {"message:headers.type": "match"}}
    headers = [[("user", b"u7"), ("type", b"match")], {"type": "match"}, None]
    envelopes = Envelopes([b'{"id":4}', None, b"x"], headers, [NOW * 1000, -1, 0])
    taken = read(WIN, LINE + b"\n" + LINE, WIN, options=options, envelopes=envelopes)
    won = {"a": "oak", "b": "elm", "outcome": 0}
    details = {"id": hash_id("4", False), "voter": "u7", "time": NOW, "tag:key": '{"id":4}'}
    assert (rows(taken), taken.passed_over) == ([won | details, won, won], 1)
    assert taken.messages.tolist() == [0, 1, 1]
    assert Stream(ReadOptions.parse(options)).needs_envelopes
    assert not Stream().needs_envelopes


def change(op, before, after, lsn=1):
    return {"op": op, "before": before, "after": after, "source": {"lsn": lsn}}


def test_an_update_or_a_delete_retracts_the_old_row():
    row, fixed = WIN | {"id": 1}, {"id": 1, "winner": "elm", "loser": "oak"}
    other = {"id": 2, "winner": "ash", "loser": "oak"}
    log = [change("r", None, row), change("r", None, other), change("u", row, fixed, 2)]
    log += [log[-1], change("d", other, None, 3), None]
    taken = read(*log, options={"column": DEBEZIUM | {"event_id": ["after.id", "source.lsn"]}})
    assert (taken.rejections, taken.passed_over) == ([], 1)
    assert taken.tallies.rows["weight"].to_list() == [1, 1, -1, 1, -1, 1, -1]
    (ledger := Ledger(BoardSettings())).add(taken.tallies)
    held = ledger.tallies()
    [(a, b, outcome, weight)] = held.rows["a", "b", "outcome", "weight"].rows()
    assert (held.items[(a, b)[outcome]], held.items[(b, a)[outcome]], weight) == ("elm", "oak", 1)


def test_a_filter_judges_the_old_row_and_the_new_one_apart():
    options = {"column": DEBEZIUM, "only": {"after.state": "done"}}
    done, live = WIN | {"state": "done"}, WIN | {"state": "live"}
    log = change("c", None, live), change("u", live, done), change("u", done, live)
    taken = read(*log, options=options)
    assert (taken.tallies.rows["weight"].to_list(), taken.passed_over) == ([1, -1], 1)


def test_an_old_row_that_never_counted_needs_no_retraction():
    olds = {"winner": None, "loser": None}, {"winner": "oak", "loser": "oak"}
    taken = read(*(change("u", old, WIN) for old in olds), options={"column": DEBEZIUM})
    assert (taken.rejections, results(taken)) == ([], ["oak>elm"] * 2)
    partial = read(change("u", {"winner": "ash"}, WIN), options={"column": DEBEZIUM})
    assert partial.rejections[0].cause.startswith("the old row: ")


def test_a_truncate_says_what_it_is_unless_it_is_of_another_table():
    log = [change("t", None, None) | {"table": table} for table in ("games", "users")]
    taken = read(*log, options={"column": DEBEZIUM, "only": {"table": "games", "after.x": 1}})
    assert ["truncated" in each.cause for each in taken.rejections] == [True]


def test_an_update_without_its_old_row_is_rejected():
    taken = read(change("u", None, WIN), change("d", {"id": 1}, None), options={"column": DEBEZIUM})
    assert not rows(taken)
    assert "REPLICA IDENTITY FULL" in taken.rejections[0].cause
    assert taken.rejections[1].cause.startswith("the old row: ")


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ({"wieght": "w"}, "nearest is 'weight'"),
        ({"previous": "before"}, "needs --column event"),
        (DEBEZIUM | {"event_id": "after.id"}, "pass for a repeat"),
        (DEBEZIUM | {"time": "ts_ms"}, "must be inside"),
        (DEBEZIUM | {"tag:op": "op"}, "must be inside"),
        ({"voter": ["x", "y"]}, "one path"),
        ({"time": "message:time"}, "message:timestamp"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(column, cause):
    with pytest.raises(OptionError, match=cause):
        read(options={"column": column})


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"winner": "ash"}, "neither"),
        ({"winner": None}, "winner is missing"),
        ({"a": "b", "b": "a"}, "ambiguous"),
        ({"b": "oak"}, "itself"),
        ({"b": None}, "b is missing"),
        ({"a": None, "b": None}, "an event needs"),
        ({"a": True}, "text or an integer"),
        ({"a": {"id": "ash"}}, "text or an integer"),
        ({"a": "\ud800"}, "not valid Unicode"),
        ({"a": "x" * 257}, "256 characters"),
        ({"weight": 0}, "weight must be from"),
        ({"weight": float("nan")}, "weight must be from"),
        ({"weight": "1,234"}, "--decimal"),
        ({"weight": True}, "must be a number"),
        ({"weight": 10**400}, "weight must be from"),
        ({"time": NOW * 2000}, "future"),
        ({"time": "01/02/2026"}, "--date-order"),
        ({"time": [1]}, "not a date"),
        ({"event_id": {}}, "event_id must be"),
        ({"features": {"length": 1e7}}, "feature 'length' must be"),
        ({"features": [1]}, "must be an object"),
        ({"tags": {"topic": ["x"]}}, "tag 'topic' must be"),
        ({"tags": {" ": "x"}}, "a tag's name is empty"),
        ({"tags": dict.fromkeys(range(17), "x")}, "at most 16"),
        ({"retract": "maybe"}, "retract"),
        ({"pad": "x" * (1 << 20)}, "bytes long"),
    ],
)
def test_a_bad_event_has_its_index_and_cause_and_leaves_no_trace(fault, cause):
    other = {"winner": "fir", "loser": "yew"}
    taken = read(other, VOTE | {"voter": "u1", "tags": {"t": "x"}} | fault, other)
    [rejection] = taken.rejections
    assert (rejection.message, cause in rejection.cause) == (1, True), rejection.cause
    won = {"a": "fir", "b": "yew", "outcome": 0, "weight": 1}
    assert [{"weight": 1} | row for row in rows(taken)] == [won, won]
    assert taken.tallies.items.to_list() == ["fir", "yew"]


@pytest.mark.parametrize(
    ("message", "arrays", "events", "lines"),
    [
        (json.dumps(WIN, indent=2).encode(), False, 1, []),
        (json.dumps(WIN | {"x": float("nan")}, indent=2).encode(), False, 1, []),
        (json.dumps([WIN, 3, WIN], indent=2).encode(), True, 2, [2]),
        (json.dumps([WIN, WIN], indent=2).encode(), False, 0, [1]),
        (b"\xef\xbb\xbf" + LINE + b"\r\n\r\n{\r\n" + LINE + b"\r\n", True, 2, [3]),
        (b"[\n" + LINE + b",\n" + LINE + b"\n", True, 0, [1]),
        (LINE + b'\n{"x": ' + b"[" * 100_000 + b"\n" + LINE, False, 2, [2]),
        (b"\n".join([LINE] * 900 + [LINE.replace(b"elm", b"oak")]), False, 900, [901]),
        (b" \n", True, 0, []),
        (b" \n", False, 0, [1]),
        (None, False, 0, [1]),
        ("text", False, 0, [1]),
    ],
    ids=range(12),
)
def test_a_message_is_one_value_or_many_lines(message, arrays, events, lines):
    taken = read(message, arrays=arrays)
    assert (len(taken.messages), [each.line for each in taken.rejections]) == (events, lines)


def test_no_messages_give_no_tallies():
    assert (rows(read()), read(stamps=[]).rejections) == ([], [])


def test_an_index_is_no_label():
    options = {"column": {"a": "players.0", "b": "players.1"}}
    assert read({"players": ["oak", "elm"], "winner": 1}, options=options).rejections


def test_an_event_split_over_two_messages_is_not_joined():
    assert len(read(LINE[:17], LINE[17:]).rejections) == 2


def test_stamps_and_unkept_fields():
    taken = read({}, WIN, WIN | {"time": 5}, stamps=[1, 2, 3])
    assert [each.message for each in taken.rejections] == [0]
    assert taken.tallies.rows["time"].to_list() == [2, 5]
    unkept = Stream(keep=()).read([WIN | {"time": "soon", "tags": {"t": "x"}}], NOW)
    assert unkept.tallies.rows.columns == ["a", "b", "outcome"]


def test_a_flood_of_names_takes_little_memory_and_displaces_no_known_one():
    junk = [WIN | {"tags": {f"t{number}": "x"}} for number in range(20_000)]
    last = WIN | {"tags": {"rare": "x"}}
    taken = read(*junk, *[WIN | {"tags": {"kind": "x"}}] * 9, last, known={"tag:rare"})
    found = taken.tallies.rows
    assert (len(found), found["tag:kind"].count(), found["tag:rare"].count()) == (20_010, 9, 1)
    assert found.width < 200


def outcome(taken):
    return rows(taken), [each[:3] for each in taken.rejections], sorted(taken.tallies.items)


def test_the_decoder_of_uniform_lines_never_differs_on_a_damaged_body(monkeypatch):
    whole = b"".join(json.dumps(VOTE | {"b": b}).encode() + b"\n" for b in ("elm", "é", " oak"))
    monkeypatch.setattr(decoder, "UNIFORM_BYTES", 0)
    assert decoder._uniform([whole, whole], [])
    for place, byte in product(range(len(whole)), [b"", b'"', b"\n", b"\\", b"x", b"\xff"]):
        body = whole[:place] + byte + whole[place + 1 :]
        monkeypatch.setattr(decoder, "UNIFORM_BYTES", 0)
        quick = outcome(read(whole, body))
        monkeypatch.setattr(decoder, "UNIFORM_BYTES", 1e9)
        assert quick == outcome(read(whole, body)), body


ANYTHING = st.sampled_from(
    [
        *("oak", "elm", " oak", "a", "b", "A", "tie", "", " ", "e\u0301", "é", "\ud800", "\0"),
        *(None, True, False, 0, 1, 7, 7.0, -1, 1.5, 1e300, 10**30, float("nan"), [], ["oak"], {}),
        *("1,5", "1.5", "NA", "2024-01-31", "31/01/2024", "01/02/2024", "2024-01-31T10:00:00Z"),
        *("1.7e9", "20240131", "2024-02-30T10:00:00Z", "2024-01-31T10:00:00.5-00:30", "x,y"),
        *({"t": "x"}, {"t": 1.0, "u": None}, {"": 1}, {"t": [1]}, {" t": 2, "t": 3}),
    ]
)
FIELDS = "a b left right winner loser draw a_score b_score weight count retract event_id time"
EVENTS = st.builds(
    dict.__or__,
    st.sampled_from([WIN, VOTE]),
    st.dictionaries(
        st.sampled_from([*FIELDS.split(), "voter", "context", "tags", "features"]),
        ANYTHING,
        max_size=3,
    ),
)


@settings(max_examples=200)
@given(st.lists(EVENTS, min_size=2, max_size=8))
def test_no_events_fate_depends_on_its_neighbours(events):
    def weighed(taken):
        return [{"weight": 1.0} | row for row in rows(taken)]

    together, alone = read(*events), [read(event) for event in events]
    assert weighed(together) == [row for each in alone for row in weighed(each)]
    assert weighed(read(*events * 60)) == weighed(together) * 60  # Large batches have shortcuts.
    causes = [(k, r.cause) for k, each in enumerate(alone) for r in each.rejections]
    assert [(each.message, each.cause) for each in together.rejections] == causes
    assert len(together.messages) + len(causes) == len(events)


def test_a_record_that_names_no_home_side_gives_no_advantage():
    match = {"home": "oak", "away": "elm", "winner": "oak"}
    records = [WIN, match, match | {"neutral": True}, WIN | {"neutral": "no"}]
    options = {"column": {"home": "home", "away": "away"}}
    together = rows(read(*records, options=options))
    assert [row["feature:advantage"] for row in together] == [0, 1, 0, 0]
    assert together == [row for each in records for row in rows(read(each, options=options))]


def test_an_object_is_no_part_of_an_id():
    records = [WIN | {"source": "eu", "id": id} for id in ({"n": 1}, 1)]
    taken = read(*records, options={"column": {"event_id": ["source", "id"]}})
    assert [(each.message, each.cause[:8]) for each in taken.rejections] == [(0, "event_id")]
    assert results(taken) == ["oak>elm"]
