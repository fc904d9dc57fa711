"""The same events give the same contexts and sides by every route."""

import json
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from xxhash import xxh3_64_intdigest

from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read
from duelrank.readers.stream import Stream
from duelrank.storage.format import unpack_tallies
from duelrank_consumers.files.content import row_hashes
from duelrank_consumers.http.bodies import read_events
from duelrank_consumers.kafka.messages import Messages
from duelrank_consumers.kafka.records import Record

KEEPING = BoardSettings(keep=("context", "tags"))
WIN = {"winner": "oak", "loser": "elm"}
SIDED = {"a": "oak", "b": "elm", "winner": "a"}
CHAT = '[{"content":"é?","role":"user"}]'


def hashed(*texts):
    return [text and xxh3_64_intdigest(text.encode()) for text in texts]


def tallies(data, settings=KEEPING, view=None, **options):
    view = ViewOptions.parse(view or {})
    [batch] = read(data, ReadOptions.parse(options), settings, view, strict=True)
    return batch


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


@pytest.fixture
def routes(tmp_path):
    def routes(events):
        messages, body = Messages(KEEPING, 0), lines(events)
        messages.add([Record("t", 0, 0, -1, None, body)])
        posted = read_events([body], KEEPING, 0)
        frame = pl.DataFrame(events)
        (tmp_path / "jsonl").write_bytes(body)
        frame.write_parquet(tmp_path / "parquet")
        if not any(dtype.is_nested() for dtype in frame.dtypes):
            frame.write_csv(tmp_path / "csv")
        return {
            "kafka": unpack_tallies(messages.delta())[0],
            "http": unpack_tallies(posted.delta)[0],
            "dicts": tallies(events),
            "dicts as a table": tallies(events, column={"winner": "winner"}),
            "polars": tallies(frame),
            "pandas": tallies(pd.DataFrame(events)),
        } | {path.name: tallies(path) for path in tmp_path.iterdir()}

    return routes


@pytest.mark.parametrize(
    ("given", "texts"),
    [
        ([" e\u0301 ", "", "x" * 100_000, "7"], ["é", None, "x" * 100_000, "7"]),
        ([7, None, 8], ["7", None, "8"]),
        ([0.5, None], ["0.5", None]),
        ([True, None], ["true", None]),
        ([[{"role": "user", "content": "e\u0301?"}], []], [CHAT, None]),
        ([{"z": 1, "k": [2]}, None], ['{"k":[2],"z":1}', None]),
    ],
    ids=["text", "integers", "floats", "flags", "lists", "objects"],
)
def test_a_context_is_the_same_number_by_every_route(routes, given, texts):
    for route, batch in routes([WIN | {"context": each} for each in given]).items():
        assert batch.rows["context"].dtype == pl.UInt64, route
        assert batch.rows["context"].to_list() == hashed(*texts), route


@pytest.mark.parametrize("count", [1, 500], ids=["line by line", "by the shortcut"])
@pytest.mark.parametrize("event", [WIN, SIDED], ids=["unsided", "sided"])
def test_only_events_with_sides_are_sided_by_every_route(routes, event, count):
    for route, batch in routes([event] * count).items():
        sided = batch.rows["sided"].unique().to_list() if "sided" in batch.rows else None
        assert sided == ([True] if event is SIDED else None), route


@pytest.mark.parametrize(
    "row",
    [
        {"home": "oak", "away": "elm", "home_score": 1, "away_score": 1},
        {"white": "oak", "black": "elm", "result": "0-1"},
        {"left": "oak", "right": "elm", "left_wins": 2, "right_wins": 1},
    ],
)
def test_tables_of_scores_and_counts_are_sided(row):
    assert set(tallies(pl.DataFrame([row])).rows["sided"]) == {True}


def test_events_of_both_forms_stay_events_beside_a_prompt():
    events = [WIN | {"prompt": "p"}, SIDED | {"winner": "b", "prompt": "q"}]
    rows = tallies(events).rows
    assert rows["outcome", "sided"].rows() == [(0, False), (1, True)]
    assert rows["context"].to_list() == hashed("p", "q")
    assert tallies(events, column={"context": ""}).rows.equals(rows.drop("context"))


@pytest.mark.parametrize("form", [list, pl.DataFrame])
def test_which_column_is_the_context(form):
    names = ["context", "Prompt ID", "question_id", "prompt", "task"]
    for first, name in enumerate(names):
        data = form([WIN | {each: each for each in reversed(names[first:])} | {"match": "m"}])
        assert tallies(data).rows["context"].to_list() == hashed(name)
        assert tallies(data, column={"context": "match"}).rows["context"].to_list() == hashed("m")
        assert "context" not in tallies(data, column={"context": ""}).rows
        assert "context" not in tallies(data, BoardSettings(keep=())).rows


@pytest.mark.parametrize("form", [list, pl.DataFrame])
@pytest.mark.parametrize("name", ["task", "context"])
def test_a_context_can_be_a_tag_too(form, name):
    rows = tallies(form([WIN | {name: "code"}]), view={"split": name}).rows
    assert rows[f"tag:{name}", "context"].rows() == [("code", *hashed("code"))]


@pytest.mark.parametrize(
    ("context", "text"),
    [(b'"\xff"', "\\udcff"), (b"1e999", "1e999"), (b"9" * 5000, "9" * 5000)],
    ids=len,
)
def test_json_that_no_python_value_holds_is_a_context_still(context, text):
    taken = Stream().read([b'{"winner": "oak", "loser": "elm", "context": %b}' % context], 0)
    assert taken.tallies.rows["context"].to_list() == hashed(text)


def test_no_python_value_is_refused_as_a_context():
    endless = []
    endless.append(endless)
    given = [np.int64(7), np.array([1, 2]), {2, 1}, UUID(int=0), "\ud800", np.nan, endless]
    texts = ["7", "[1,2]", "[1,2]", str(UUID(int=0)), "\\ud800", None, None]
    events = [WIN | {"context": each} for each in given]
    objects = pl.DataFrame([WIN] * len(given)).with_columns(
        context=pl.Series(given, dtype=pl.Object)
    )
    for data in (events, pd.DataFrame(events), objects):
        assert tallies(data).rows["context"].to_list() == hashed(*texts)


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pl.Series(["p"], dtype=pl.Categorical), "p"),
        (pl.Series([[1, 2]], dtype=pl.Array(pl.Int8, 2)), "[1,2]"),
        (pl.Series([["p"]], dtype=pl.List(pl.Categorical)), '["p"]'),
        (pl.Series([7], dtype=pl.Decimal(5, 0)), "7"),
        (pl.Series([b"\xff"]), "b'\\xff'"),
        (pl.Series([None]), None),
    ],
    ids=lambda each: str(getattr(each, "dtype", "")),
)
def test_no_type_of_column_is_refused_as_a_context(column, text):
    frame = pl.DataFrame([WIN]).with_columns(prompt=column)
    assert tallies(frame).rows["context"].to_list() == hashed(text)


def test_a_loaded_file_is_still_known_by_its_stored_fingerprints():
    batch = tallies([SIDED | {"context": "p"}], BoardSettings(keep=("time", "voter")))
    assert row_hashes(batch).tolist() == [16351362379158750387]
