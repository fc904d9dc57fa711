import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from duelrank import limits
from duelrank.options import BoardSettings
from duelrank.storage.base import DEAD_LETTERS
from duelrank.storage.format import unpack_tallies
from duelrank_consumers.kafka.messages import Messages
from duelrank_consumers.kafka.records import Record
from tests.consumers.kafka.reading import win

NOW = 1_800_000_000


def gather(*values, timestamp=0, **settings):
    messages = Messages(BoardSettings(**settings), NOW)
    messages.add([Record("t", 3, n, timestamp, None, value) for n, value in enumerate(values, 10)])
    return messages


def rows(messages):
    return unpack_tallies(messages.delta())[0].rows


@pytest.mark.parametrize(
    ("value", "events"),
    [
        (win(), 1),
        (win() + b"\n", 1),
        (json.dumps(json.loads(win()), indent=2).encode(), 1),
        (b"\n".join([win()] * 3), 3),
        (b"\r\n" + win() + b"\r\n \r\n" + win() + b"\r\n", 2),
        (b"\n".join([win()] * 40_000), 40_000),
    ],
    ids=["one", "ended", "pretty", "lines", "blank lines", "over a megabyte"],
)
def test_a_message_is_one_event_or_many_lines(value, events):
    messages = gather(value)
    assert messages.dead_letters == []
    assert rows(messages)["weight"].to_list() == [events]
    assert messages.offsets == {3: 11}


def test_a_bad_line_is_named_and_its_neighbours_count():
    messages = gather(win(), b"\n".join([win(), b"", win("oak", "oak"), win()]))
    (letter,) = messages.dead_letters
    assert (letter.source, letter.position) == ("kafka:t:3", "offset 11, line 3")
    assert "compared with itself" in letter.reason
    assert letter.payload == win("oak", "oak").decode()
    assert messages.accepted == 3


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "tombstone"),
        (b"", "not a JSON event"),
        (b" \n ", "not a JSON event"),
        (b"\x00\xff\xfe", "not a JSON event"),
        (b'{"winner": "\xff", "loser": "elm"}', "not valid Unicode"),
        (b'{"winner":' + b"[" * 100_000, "nested too deeply"),
        (b'{\n"winner": "oak",\n"loser": "oak"\n}', "compared with itself"),
        (b"[\n" + win() + b"\n]", "got `array`"),
    ],
    ids=range(8),
)
def test_a_bad_message_is_one_dead_letter(value, cause):
    messages = gather(value)
    (letter,) = messages.dead_letters
    assert cause in letter.reason
    assert len(letter.payload) <= 1000
    assert messages.delta() is None


def test_a_flood_of_bad_lines_is_counted_and_only_its_end_is_held():
    letters = gather(b"x\n" * 3 * DEAD_LETTERS).dead_letters
    assert len(letters) == 3 * DEAD_LETTERS
    assert len({letter.position for letter in letters}) == DEAD_LETTERS + 1
    assert letters[-DEAD_LETTERS].position == f"offset 10, line {2 * DEAD_LETTERS + 1}"


@pytest.mark.parametrize("line", [b"\n", b" \n", b"x\n"])
def test_a_message_of_too_many_lines_is_one_dead_letter(line):
    messages = gather(win(), win() + b"\n" + line * limits.MESSAGE_LINES + win(), win())
    (letter,) = messages.dead_letters
    assert "over 1,000,000 lines" in letter.reason
    assert messages.accepted == 2


def test_a_message_may_have_as_many_lines_as_the_limit():
    messages = gather(win() + b"\n" * (limits.MESSAGE_LINES - 1) + win() + b"\n")
    assert (messages.accepted, messages.dead_letters) == (2, [])


def test_a_very_long_line_is_one_short_dead_letter():
    messages = gather(b"\n".join([win(), win(note="x" * limits.EVENT_BYTES), win()]))
    (letter,) = messages.dead_letters
    assert "bytes long" in letter.reason
    assert (len(letter.payload), messages.accepted) == (1000, 2)


def test_an_event_split_over_two_messages_is_not_joined():
    messages = gather(win()[:17], win()[17:])
    assert (messages.accepted, len(messages.dead_letters)) == (0, 2)


@given(st.lists(st.binary() | st.just(win()) | st.just(win()[:-1]), max_size=5))
def test_no_message_passes_without_a_trace(lines):
    messages = gather(b"\n".join(lines))
    assert messages.accepted + len(messages.dead_letters) >= 1
    assert messages.accepted == lines.count(win())


@pytest.mark.parametrize(
    ("timestamp", "stamped"), [(5_000_999, 5_000), (-1, NOW), (NOW * 10_000, NOW)]
)
def test_untimed_events_get_the_message_time_if_it_is_plausible(timestamp, stamped):
    messages = gather(win(), win(time=77), timestamp=timestamp, stamp_time=True, time_grain="1s")
    assert rows(messages)["time"].to_list() == [stamped, 77]


def test_only_what_the_board_keeps_is_stored():
    messages = gather(win(voter="u1", time=5), win(voter="u2"), keep=())
    assert rows(messages).to_dicts() == [{"a": 0, "b": 1, "outcome": 0, "weight": 2}]


LINES = st.sampled_from(
    [
        win(),
        win("ash", "fir", weight=2, tags={"map": "dust"}),
        win("fir", event_id="e1", time=5),
        b'{"a": "elm", "b": "yew", "winner": "b", "features": {"ping": 1}}',
        win("oak", "oak"),
        b"",
        b"{x",
    ]
)


@given(st.lists(st.lists(LINES, max_size=7).map(b"\n".join), max_size=6), st.integers(1, 4))
def test_slices_change_nothing(values, lines):
    def outcome():
        messages = gather(win(), *values)
        tallies = messages.tallies()
        named = tallies.rows.with_columns(tallies.items[tallies.rows[s]].alias(s) for s in "ab")
        events = [{n: v for n, v in row.items() if v} for row in named.to_dicts()]
        return events, [(each.position, each.payload.strip()) for each in messages.dead_letters]

    whole = outcome()
    with patch("duelrank_consumers.kafka.messages.SLICE_LINES", lines):
        assert outcome() == whole
