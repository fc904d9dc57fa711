import json
import math
from contextlib import closing
from itertools import product
from threading import Event
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duelrank.events.tallies import Tallies
from duelrank.options import BoardSettings
from duelrank.readers.formats import messages, uniform
from duelrank.readers.stream import Stream
from duelrank.storage.base import NotFound, Unavailable
from duelrank.storage.format import unpack_tallies
from duelrank.storage.replica import read_ledger
from duelrank_consumers import http
from duelrank_consumers.http.bodies import read_events
from tests.engine.readers.test_one_intake import total

WIN = {"winner": "oak", "loser": "elm"}
LINE = json.dumps(WIN).encode()


@pytest.fixture
def intake(store):
    with closing(http.Intake(store)) as intake:
        yield intake


def counted(store):
    return read_ledger(store, "b").entries().counts.sum()


@pytest.mark.parametrize(
    ("body", "accepted", "rejected"),
    [
        (json.dumps(WIN, indent=2).encode(), 1, []),
        (json.dumps([WIN, 3, WIN], indent=2).encode(), 2, [2]),
        (b"\xef\xbb\xbf" + LINE + b"\r\n\r\n{\r\n" + LINE + b"\r\n", 2, [3]),
        (b"[1]\n" + LINE, 1, [1]),
        (b'{"winner": "\xff", "loser": "elm"}\n' + LINE, 1, [1]),
        (LINE + b'\n{"x": ' + b"[" * 100_000 + b"\n" + LINE, 2, [2]),
        (b"[\n" + LINE + b",\n" + LINE + b"\n", 0, [1]),
        (b" \n", 0, []),
    ],
    ids=["object", "array", "lines", "array line", "bytes", "nesting", "cut array", "empty"],
)
def test_a_body_is_judged_by_its_content(store, intake, body, accepted, rejected):
    receipt = intake.submit("b", body).result()
    assert (receipt.accepted, [each.line for each in receipt.rejected]) == (accepted, rejected)
    assert counted(store) == accepted
    letters, _ = store.dead_letters("b")
    assert [(each.position, each.reason) for each in letters] == [
        (f"line {each.line}", each.reason) for each in receipt.rejected
    ]


def test_posts_that_wait_share_a_commit_and_keep_their_own_receipts(store, intake, monkeypatch):
    commit, commits, entered, go = store.commit, [], Event(), Event()

    def slow(*arguments):
        entered.set()
        go.wait(60)
        commits.append(commit(*arguments))

    monkeypatch.setattr(store, "commit", slow)
    first = intake.submit("b", LINE)
    entered.wait(60)
    heavy = json.dumps({**WIN, "weight": 5}).encode()
    vote = intake.submit("b", heavy, votes_only=True)
    others = [intake.submit("b", heavy) for _ in range(20)]
    assert not first.done()
    go.set()
    assert [each.result().accepted for each in (first, vote, *others)] == [1, 0] + [1] * 20
    assert (len(commits), counted(store)) == (2, 101)


def test_a_commit_that_timed_out_after_it_applied_counts_once(store, intake, monkeypatch):
    commit, failures = store.commit, [Unavailable("timed out")]

    def flaky(*arguments):
        commit(*arguments)
        if failures:
            raise failures.pop()

    monkeypatch.setattr(store, "commit", flaky)
    assert intake.submit("b", LINE).result().accepted == 1
    assert counted(store) == 1


def test_a_long_repetitive_body_keeps_its_count_and_its_stamp(store, intake):
    store.create("b", BoardSettings(stamp_time=True))
    intake.submit("b", b"\n".join([LINE] * 3000)).result()
    assert counted(store) == 3000
    assert read_ledger(store, "b").columns == ["time"]


def test_a_vote_creates_no_board(store, intake):
    assert isinstance(intake.submit("b", LINE, votes_only=True).exception(), NotFound)
    assert store.boards() == []


def test_a_post_that_cannot_be_read_fails_alone(store, intake, monkeypatch):
    commit, read, entered, go = store.commit, Stream.read, Event(), Event()
    monkeypatch.setattr(
        store, "commit", lambda *given: (entered.set(), go.wait(60), commit(*given))
    )
    monkeypatch.setattr(
        Stream, "read", lambda *given, **more: read(*given, **more) if all(given[1]) else 1 / 0
    )
    intake.submit("b", LINE)
    entered.wait(60)
    before, faulty, after = (intake.submit("b", body) for body in (LINE, b"", LINE))
    go.set()
    assert isinstance(faulty.exception(), ZeroDivisionError)
    assert (before.result().accepted, after.result().accepted, counted(store)) == (1, 1, 3)


def test_rejections_beyond_those_kept_are_counted(store, intake):
    receipt = intake.submit("b", b"no\n" * 10_050).result()
    assert (len(receipt.rejected), receipt.more_rejected) == (1_000, 9_050)
    letters, overflowed = store.dead_letters("b")
    assert [each.position for each in letters] == [f"line {n}" for n in range(51, 10_051)]
    assert overflowed == 50


TRICKY = st.text('",[]{}\\ x', max_size=5)
VALUES = st.recursive(TRICKY | st.just(0), lambda v: st.lists(v) | st.dictionaries(TRICKY, v))


@given(st.lists(VALUES, max_size=5))
def test_an_array_is_measured_by_its_own_elements(array):
    body = json.dumps(array).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(http.lines, "BLOCK_BYTES", 3)
        http.lines.check_size(body, max(len(array), 1))
        http.lines.check_size(body + b"\n[0, 0, 0, 0, 0, 0]", max(len(array), 2))
        if array[1:]:
            with pytest.raises(http.TooLarge):
                http.lines.check_size(body, len(array) - 1)


def test_a_body_of_too_many_events_is_refused_whole(store, intake, monkeypatch):
    monkeypatch.setattr(http.lines, "LINES", 3)
    assert intake.submit("b", (LINE + b"\n") * 3).result().accepted == 3
    with pytest.raises(http.TooLarge):
        intake.submit("b", (LINE + b"\n") * 4)
    with pytest.raises(http.TooLarge):
        intake.submit("b", json.dumps([WIN] * 4).encode())
    assert counted(store) == 3


def verdicts(body, shortcut):
    """What a post stores and answers, with the decoder of uniform lines or without."""
    with patch.object(messages, "UNIFORM_BYTES", 0 if shortcut else math.inf):
        read = read_events([body], BoardSettings(), 0)
    tallies = unpack_tallies(read.delta)[0] if read.delta else Tallies.of_items()
    names, rows = tallies.items, tallies.rows.rows()
    return [(names[a], names[b], *rest) for a, b, *rest in rows], sorted(names), read.receipts


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("sides", [("a", "b"), ("model_a", "model_b"), ("left", "right")])
def test_the_shortcut_takes_plain_events(sides, end):
    events = [("oak", "7", "a"), ("7", "é", "é"), ("é", "oak", "tie (bothbad)"), ("B", "oak", "B")]
    fields = [*sides, "winner"]
    body = "".join(json.dumps(dict(zip(fields, each, strict=True))) + end for each in events)
    for text in (body.encode() * 2, (LINE + b"\n") * 2):
        assert uniform.columns([text])
        assert verdicts(text, shortcut=True) == verdicts(text, shortcut=False)


ODD = [" oak", "a", "A", "b", "tie", "Tie", 7, "", "e\u0301", 'o"k', "o\\", "o\nk", "x" * 257]
NAMES = st.sampled_from(["oak", "elm"] * 8 + ODD)
EVENTS = st.fixed_dictionaries({"a": NAMES, "b": NAMES, "winner": NAMES}).map(json.dumps)


@settings(max_examples=400)
@given(st.lists(EVENTS, min_size=2, max_size=3), st.sampled_from(["\n", "\n", "", "\n\n"]))
def test_the_shortcut_never_differs_from_reading_line_by_line(events, between):
    body = between.join(events).encode() + b"\n"
    assert verdicts(body, shortcut=True) == verdicts(body, shortcut=False)


def test_the_shortcut_never_differs_on_a_damaged_body():
    whole = (LINE + b"\n") * 3
    for place, byte in product(range(len(whole)), [b"", b'"', b"\n", b"\\", b"x", b"\xff"]):
        body = whole[:place] + byte + whole[place + 1 :]
        assert verdicts(body, shortcut=True) == verdicts(body, shortcut=False)


def test_the_shortcut_leaves_an_event_that_is_split_over_lines():
    assert uniform.columns([b"%b\n%b\n" % (LINE, LINE.replace(b", ", b",\n"))]) is None


@pytest.mark.parametrize("size", [1, 100])
def test_bodies_are_read_in_pieces_as_they_are_whole(monkeypatch, size):
    def read():
        read = read_events(bodies, BoardSettings(), 0)
        return read.receipts, read.letters, total([unpack_tallies(read.delta)[0]])

    events = [WIN, [WIN], WIN | {"weight": 2, "loser": "ash"}, {}, WIN | {"tags": {"t": 1}}] * 3
    array, lines = json.dumps(events, indent=1).encode(), [json.dumps(e).encode() for e in events]
    bodies = [
        LINE,
        array,
        array[:-1],
        b"",
        b"\n \n\n".join(lines),
        json.dumps(WIN, indent=50).encode(),
    ]
    whole = read()
    monkeypatch.setattr(http.pieces, "PIECE_BYTES", size)
    assert read() == whole
    assert [each.accepted for each in whole[0]] == [1, 9, 0, 0, 9, 1]


def test_a_flood_of_tag_names_over_many_pieces_stays_narrow(monkeypatch):
    monkeypatch.setattr(http.pieces, "PIECE_BYTES", 20_000)
    events = [WIN | {"tags": {f"t{n}": "x", "kind": "code"}} for n in range(5_000)]
    rows = unpack_tallies(read_events([json.dumps(events).encode()], BoardSettings(), 0).delta)[
        0
    ].rows
    assert (rows["tag:kind"].count(), rows.width < 500) == (5_000, True)


def test_bodies_that_share_a_commit_count_their_own_records():
    settings = BoardSettings.parse({"reading": {"only": {"mode": "ranked"}}})
    ranked = json.dumps(WIN | {"mode": "ranked"}).encode()
    bodies = [LINE, b"", b"\n".join([ranked, b"no", LINE, LINE]), b"[%b]" % ranked]
    receipts = read_events(bodies, settings, 0).receipts
    counts = [(r.accepted, r.passed_over, [each.line for each in r.rejected]) for r in receipts]
    assert counts == [(0, 1, []), (0, 0, []), (1, 2, [2]), (1, 0, [])]


def test_a_post_that_was_read_for_one_board_never_reaches_its_successor(store, intake, monkeypatch):
    store.create("b", BoardSettings(keep=()))
    commit = store.commit

    def overtaken(*arguments):
        store.delete("b")
        store.create("b", BoardSettings())
        commit(*arguments)

    monkeypatch.setattr(store, "commit", overtaken)
    with pytest.raises(Unavailable, match="send it again"):
        intake.submit("b", LINE).result()
    assert counted(store) == 0
