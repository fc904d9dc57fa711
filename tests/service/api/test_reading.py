"""The board setting `reading` says how to read what is posted."""

import json
import re
from pathlib import Path

import pytest

from duelrank.errors import OptionError
from duelrank.options import StreamOptions
from duelrank.storage.backup import Backup
from duelrank.storage.config import encode_config
from duelrank.storage.replica import read_ledger
from duelrank_service.settings import SettingsFile

B = "/v1/boards/b"
READING = {
    "column": {"a": "red.name", "b": "blue.name", "winner": "won", "event_id": ["game", "round"]},
    "label": {"Red": "a", "Blue": "b", "Void": "skip"},
    "only": {"mode": "ranked"},
}
GAME = {"red": {"name": "oak"}, "blue": {"name": "elm"}, "won": "Blue", "mode": "ranked"}
WIN = {"winner": "oak", "loser": "elm"}


@pytest.fixture
def api(serve, store):
    api = serve(store, schedule=False, token="main", vote_token="vote")
    assert api.put(B, json={"reading": READING}).json()["reading"] == READING
    return api


def results(api):
    tallies = read_ledger(api.store, "b").tallies()
    rows = tallies.rows["a", "b", "outcome", "weight"].rows()
    return [(tallies.items[b if outcome else a], weight) for a, b, outcome, weight in rows]


def test_the_example_in_the_manual(serve):
    manual = (Path(__file__).parents[3] / "docs/http.md").read_text()
    section = manual.partition("### Posting records of another shape")[2].partition("\n## ")[0]
    settings, record = re.findall(r"-d '(.*?)'", section, re.DOTALL)
    api = serve()
    api.put(B, content=settings).raise_for_status()
    assert api.feed([json.loads(record)])["items"][0]["item"] == "elm"


def test_records_that_are_passed_over_are_counted_and_no_dead_letters(api):
    others = [GAME | {"mode": "casual"}, GAME | {"won": "Void"}]
    answer = api.post(f"{B}/events", json=[GAME, *others])
    assert answer.json() == {"accepted": 1, "rejected": [], "passed_over": 2, "position": 1}
    answer = api.post(f"{B}/events", json=others)
    assert (answer.status_code, answer.json()["passed_over"]) == (200, 2)
    assert api.get(f"{B}/dead-letters").json()["dead_letters"] == []
    assert api.post(f"{B}/events", json=[*others, GAME | {"won": "Green"}]).status_code == 422
    assert results(api) == [("elm", 1)]


def test_a_change_applies_to_the_next_post(api):
    assert api.patch(B, json={"time_grain": "1h"}).json()["reading"] == READING
    api.post(f"{B}/events", json=GAME).raise_for_status()
    assert api.patch(B, json={"reading": None}).json()["reading"] is None
    assert api.post(f"{B}/events", json=[GAME, WIN]).json()["rejected"][0]["line"] == 1
    assert sorted(results(api)) == [("elm", 1), ("oak", 1)]


@pytest.mark.parametrize("headers", [{"Authorization": "Bearer vote"}, {"Duelrank-Vote": "true"}])
def test_votes_keep_the_standard_fields(api, headers):
    def vote(event):
        return api.post(f"{B}/events", json=event, headers=headers).status_code

    api.post(f"{B}/items", json=["oak", "elm"])
    ballot = {"a": "oak", "b": "elm", "winner": "a", "event_id": "v1"}
    assert [vote(each) for each in (ballot, GAME, WIN | {"count": 5})] == [200, 422, 422]
    assert vote(ballot | {"retract": "yes"}) == 422
    assert results(api) == [("oak", 1)]
    assert (vote(ballot | {"retract": True}), results(api)) == (200, [])


@pytest.mark.parametrize(
    ("reading", "named"),
    [
        ({"schema": "match.avsc"}, "'schema' is not an option"),
        ({"schema_registry": "registry"}, "'schema_registry' is not an option"),
        ({"sheet": "Results"}, "'sheet' is not an option"),
        ({"column": {"winer": "won"}}, "'winer' is not a field"),
        ({"column": {"voter": "message:key"}}, "'message:key' is part of a Kafka message"),
        ({"label": {"Red": "first"}}, "label"),
        ({"only": {"mode": {}}}, "only"),
        ("ranked", "reading"),
    ],
)
def test_a_bad_one_is_refused_by_name(api, reading, named):
    for method in ("PUT", "PATCH"):
        answer = api.request(method, B, json={"reading": reading})
        message = answer.json()["error"]["message"]
        assert (answer.status_code, named in message, "reading" in message) == (422, True, True)
    assert api.get(B).json()["reading"] == READING


def test_it_is_stored_with_every_option(api):
    stored = json.loads(encode_config(api.store.config("b")))["settings"]["reading"]
    assert stored == dict.fromkeys(StreamOptions.__struct_fields__) | READING
    Backup.of(api.store, "b").restore(api.store, "copy")
    assert api.get("/v1/boards/copy").json()["reading"] == READING


def test_a_settings_file_sets_changes_and_removes_it(store, tmp_path):
    def supplied(text):
        (path := tmp_path / "settings.toml").write_text(f"[boards.b]\n{text}")
        SettingsFile.read(path).supply(store)
        return store.config("b").settings.reading

    assert supplied('reading.column.a = "red"') == StreamOptions(column={"a": "red"})
    assert supplied("reading.only.rated = true") == StreamOptions(only={"rated": True})
    assert supplied("") is None
    with pytest.raises(OptionError, match=r"boards\.b.*reading: 'schema'"):
        supplied('reading.schema = "match.avsc"')
