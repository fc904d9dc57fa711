import subprocess
import sys
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from duelrank.errors import InputError

EVENTS = [
    {"a": "oak", "b": "elm", "winner": "a", "weight": 2.0, "event_id": 1, "retract": False},
    {"a": " elm", "b": "ash", "winner": "tie", "weight": 1.0, "event_id": 1, "retract": True},
]
EVENTS[0] |= {"time": datetime(2024, 1, 31, tzinfo=UTC), "tags": {"kind": "x"}, "voter": 7}
EVENTS[1] |= {"features": {"gap": -0.5}}


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_frames_give_what_their_events_give(rows, frame):
    assert rows(frame(EVENTS)) == rows(EVENTS)


@pytest.mark.parametrize(
    "dtype", [pl.Int64, pl.UInt8, pl.Float64, pl.Categorical, pl.Enum(["2", "1"])]
)
def test_names_of_any_polars_type(results, dtype):
    frame = pl.DataFrame({"winner": ["1", "2", None], "loser": ["2", "1", None]})
    assert results(frame.cast({"winner": dtype})) == {"1>2": 1, "2>1": 1}


@pytest.mark.parametrize("dtype", [object, "Int64", float, "category", "string[python]"])
def test_names_of_any_pandas_type(results, dtype):
    frame = pd.DataFrame({"winner": [1, 2, None], "loser": ["2", 1, None]}, dtype=object)
    assert results(frame.astype({"winner": dtype})) == {"1>2": 1, "2>1": 1}


def test_pandas_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import duelrank, pandas
frame = pandas.DataFrame({"winner": ["oak", None], "loser": ["elm", None], "date": "2024-01-31"})
frame["date"] = pandas.to_datetime(frame["date"], utc=True)
print(duelrank.rank(frame, window="1d", intervals=False).table["item"].to_list())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['oak', 'elm']\n"


def test_many_names_are_cleaned_like_a_few(results):
    names = [f"n{number}" for number in range(1500)]
    frame = pl.DataFrame({"a": [*names, "n1\xa0"], "b": "e\u0301", "winner": [*names, "n1"]})
    totals = results(frame)
    assert (len(totals), totals["n1>é"]) == (1500, 2)


def test_dates_are_times(rows):
    frame = pl.DataFrame({"winner": "oak", "loser": "elm", "date": [date(1970, 1, 2), None]})
    assert [row.get("time") for row in rows(frame)] == [86_400, None]


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("weight", [np.nan, np.inf, 0.0])
def test_a_bad_weight_names_its_row(rows, frame, weight):
    with pytest.raises(InputError, match="row 2: weight"):
        rows(frame({"winner": ["a", "a"], "loser": ["b", "b"], "weight": [1.0, weight]}))


def test_one_dict_with_numpy_scalars(rows):
    event = {"winner": np.int64(1), "loser": np.str_("elm"), "weight": np.float32(2)}
    event |= {"retract": np.True_, "time": np.datetime64("1970-01-02"), "tags": {"t": np.True_}}
    expected = {"a": "1", "b": "elm", "outcome": 0, "weight": -2, "time": 86_400, "tag:t": "true"}
    assert rows(event) == [expected]


def test_dicts_may_have_a_tables_layout(results):
    assert results(iter([{"white": "oak", "black": "elm", "result": "0-1"}])) == {"elm>oak": 1}


@pytest.mark.parametrize(
    "data",
    [7, None, [("oak", "elm")], [{"a": "oak"}], pl.DataFrame({"winner": [[[1]]], "loser": 2})],
)
def test_other_things_are_refused(rows, data):
    with pytest.raises(InputError):
        rows(data)
