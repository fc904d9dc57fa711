"""Lines of one shape are read without a dict for each, and just as they are with."""

import json
import math
from itertools import product
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duelrank.options import StreamOptions
from duelrank.readers.formats import messages, transposed
from duelrank.readers.stream import Stream

EVENT = {"winner": "oak", "loser": "elm", "event_id": 7, "time": 1.7e9, "score": [1, None]}
EVENT |= {"tags": {"kind": 'a"b', "hard": True}, "features": {"gap": -0.5}}
MAPPED = StreamOptions(column={"voter": "score.0", "context": "tags"}, only={"tags.hard": True})


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def assert_same(bodies, options=None):
    def read(least):
        with patch.object(messages, "UNIFORM_BYTES", least):
            taken = Stream(options).read(bodies, 2e9)
        items, rows = taken.tallies.items, taken.tallies.rows.to_dicts()
        rows = [row | {side: items[row[side]] for side in "ab"} for row in rows]
        return rows, taken.messages.tolist(), taken.rejections, taken.passed.tolist()

    assert read(0) == read(math.inf), bodies


def test_values_of_any_type_and_depth_become_columns():
    body = lines([EVENT, EVENT | {"event_id": "é", "score": [2.5, False]}])
    found = transposed.columns([body], ["event_id", "score.1", "features", "absent"])
    assert found.pop("features").fields == {"gap": [-0.5, -0.5]}
    assert found == {"event_id": [7, "é"], "score.1": [None, False]}


@pytest.mark.parametrize("byte", [b"", b'"', b"\n", b"\\", b",", b"\xff"])
def test_a_damaged_body(byte):
    whole = lines([EVENT] * 2)
    for place in range(len(whole)):
        assert_same([whole[:place] + byte + whole[place + 1 :]])


def test_values_that_would_spill_into_their_neighbours():
    whole = lines([EVENT] * 3)
    for text, line in product([b"7,8", b"7],[8", b"[7]", b"{}", b"", b"NaN", b"07"], (1, 3)):
        assert_same([whole.replace(b": 7,", b": %b," % text, line)])
    assert_same([whole.replace(b": 7,", b': "x""y",')])
    assert_same([whole + whole[:20], whole[20:]])


SCALARS = st.sampled_from([None, True, 0, 1, -3, 2.5, 1e300, 10**30, "", " oak", "elm", "\\", "é"])
KEYS = st.lists(st.sampled_from(["kind", " kind", "", "hard", "a.b"]), max_size=3, unique=True)


@settings(max_examples=150)
@given(st.data(), KEYS, st.sampled_from([None, MAPPED]))
def test_any_scalars_in_one_shape(data, keys, options):
    def varied(value):
        if isinstance(value, dict):
            return {key: varied(each) for key, each in value.items()}
        keeps = isinstance(value, list) or data.draw(st.integers(0, 4))
        return value if keeps else data.draw(SCALARS)

    shape = EVENT | {"tags": dict.fromkeys(keys, True)}
    assert_same([lines(varied(shape) for _ in range(size)) for size in (3, 1)], options)
