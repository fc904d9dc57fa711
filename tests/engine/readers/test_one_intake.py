"""The same records give the same tallies by every route, in any order and batching."""

import io
import json
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pandas as pd
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from duelrank.options import BoardSettings, StreamOptions, ViewOptions
from duelrank.readers import records as batching
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read
from duelrank.readers.stream import Stream
from duelrank.storage import open_store
from duelrank.storage.format import unpack_tallies
from duelrank_consumers.http import Intake
from duelrank_consumers.kafka.messages import Messages
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record

NAMES = st.lists(
    st.sampled_from(["oak", " elm", "e\u0301", "7", "Fir City"]),
    min_size=2,
    max_size=2,
    unique=True,
)
DETAILS = {
    "weight": st.sampled_from([0.5, 2.0]),
    "count": st.integers(1, 3),
    "retract": st.booleans(),
    "time": st.sampled_from(["2024-01-31", "2024-01-31T10:00:00+02:00", "1706659200123", "5"]),
    "voter": st.integers(1, 3),
    "context": st.sampled_from(["p", " q", "7"]),
    "tags": st.fixed_dictionaries({}, optional={"year": st.just(2024), "hard": st.booleans()}),
    "features": st.fixed_dictionaries({}, optional={"gap": st.sampled_from([-0.25, 3.0])}),
}
SCHEMA = {
    **dict.fromkeys(["a", "b", "left", "right", "winner", "loser", "time", "context"], pl.String),
    **dict.fromkeys(["a_score", "b_score", "count", "voter", "event_id"], pl.Int64),
    "weight": pl.Float64,
    "draw": pl.Boolean,
    "retract": pl.Boolean,
    "tags": pl.Struct({"year": pl.Int64, "hard": pl.Boolean}),
    "features": pl.Struct({"gap": pl.Float64}),
}
LISTS = {
    **dict.fromkeys(["a", "b", "left", "right", "winner", "loser"], pl.List(pl.String)),
    **dict.fromkeys(["order", "unplaced"], pl.List(pl.List(pl.String))),
    "places": pl.List(pl.Int64),
}


@st.composite
def record(draw):
    first, second = draw(NAMES)
    label = st.sampled_from(["a", "B", "tie", "both_bad", "Red"])
    score = st.integers(0, 2)
    forms = [
        {"winner": first, "loser": second, "draw": draw(st.booleans())},
        {"a": first, "b": second, "winner": draw(label)},
        {"left": first, "right": second, "winner": draw(label)},
        {"a": first, "b": second, "a_score": draw(score), "b_score": draw(score)},
    ]
    return draw(st.sampled_from(forms)) | draw(st.fixed_dictionaries({}, optional=DETAILS))


@st.composite
def lineup(draw):
    """Teams of one and orders of two are among these, so a batch has both kinds of tally."""
    names = draw(st.permutations(["oak", " elm", "e\u0301", "7", "Fir City", "ash"]))
    cuts = sorted(draw(st.sets(st.integers(1, 6), min_size=2)))
    teams = [names[start:end] for start, end in pairwise([0, *cuts])]
    placed, score = draw(st.integers(1, len(teams))), st.integers(0, 2)
    places = sorted(draw(st.lists(st.integers(1, 4), min_size=placed, max_size=placed)))
    scores = {"a_score": draw(score), "b_score": draw(score)}
    forms = [
        {"winner": teams[0], "loser": teams[1], "draw": draw(st.booleans())},
        {"a": teams[0], "b": teams[1], "winner": draw(st.sampled_from(teams[:2]))} | scores,
        {"left": teams[0], "right": teams[1]} | scores,
        {"order": teams},
        {"order": teams[:placed], "unplaced": teams[placed:], "places": places},
    ]
    event = draw(st.sampled_from(forms)) | draw(st.fixed_dictionaries({}, optional=DETAILS))
    return {k: v for k, v in event.items() if k != "features" or "order" not in event}


def total(batches):
    totals = Counter()

    def add(row):
        weight = row.pop("weight", 1)
        said = ((k, repr(v)) for k, v in row.items() if v is not None and v is not False)
        totals[frozenset(said)] += weight

    for batch in batches:
        for row in batch.rows.to_dicts():
            row |= {side: batch.items[row[side]] for side in "ab"}
            add(row)
        for row in [] if batch.lineups is None else batch.lineups.to_dicts():
            add(row | {"teams": [batch.items.gather(team).to_list() for team in row["teams"]]})
    return totals


def batched(values, size):
    return [values[start : start + size] for start in range(0, len(values), size)]


def by_http(bodies, reading):
    """The posts are sent at once, so they share commits as it happens."""
    with TemporaryDirectory() as folder, open_store(f"{folder}/store.db") as store:
        store.create("b", BoardSettings(time_grain="1s", reading=reading))
        with closing(Intake(store)) as intake:
            receipts = [intake.submit("b", body) for body in bodies]
        assert not any(each.result().rejected for each in receipts)
        deltas = store.deltas("b", 1, store.status("b").last.number)
        return total(unpack_tallies(delta.data)[0] for delta in deltas)


def by_kafka(polls, options):
    messages = Messages(BoardSettings(time_grain="1s"), 2e9, Reading(options))
    for values in polls:
        messages.add([Record("t", 0, k, -1, None, value) for k, value in enumerate(values)])
    assert not messages.dead_letters
    return total([unpack_tallies(messages.delta())[0]])


@settings(max_examples=80)
@given(
    st.one_of(
        [st.lists(e, min_size=1, max_size=12) for e in (record(), lineup(), record() | lineup())]
    ),
    st.integers(1, 5),
    st.randoms(),
)
def test_every_route_gives_the_same_tallies(records, size, random):
    records = [each | ({"event_id": k} if k % 2 else {}) for k, each in enumerate(records)]
    options = ReadOptions(label={"red": "a"})

    def shuffled():
        return random.sample(records, len(records))

    def by_file(data):
        return total(read(data, options, BoardSettings(), ViewOptions(), strict=True))

    def by_stream(messages):
        batches = batched(messages, size)
        return total(Stream(options).read(batch, 2e9).tallies for batch in batches)

    assert len(Stream(options).read(records, 2e9).messages) == len(records)
    expected = by_stream(records)
    lines = [json.dumps(each).encode() for each in shuffled()]
    assert by_stream(lines) == expected
    assert by_stream([b"\n".join(lines)]) == expected
    posts = [b"\n".join(some) for some in batched(lines, size)]
    assert by_kafka(batched(lines, size), options) == by_kafka([posts], options) == expected
    arrays = [json.dumps(some).encode() for some in batched(shuffled(), size)]
    assert by_http(random.choice([posts, arrays]), StreamOptions(label=options.label)) == expected
    table = pd.DataFrame(shuffled(), columns=list(SCHEMA | LISTS)).fillna({"weight": 1.0})
    assert by_file(table) == expected
    contents = [b"\n".join(lines), json.dumps(records).encode()]
    listed = {any(type(value) is list for value in each.values()) for each in records}
    if len(listed) == 1:  # A column has one type.
        frame = pl.DataFrame(shuffled(), SCHEMA | LISTS if True in listed else SCHEMA)
        assert by_file(frame) == expected
        frame.write_parquet(parquet := io.BytesIO())
        contents.append(parquet.getvalue())
    if True not in listed:
        contents.append(frame.unnest("tags", "features", separator=".").write_csv().encode())
    with TemporaryDirectory() as folder, patch.object(batching, "BATCH_RECORDS", size):
        assert by_file(shuffled()) == expected
        for content in contents:
            (path := Path(folder, "results")).write_bytes(content)
            assert by_file(path) == expected
