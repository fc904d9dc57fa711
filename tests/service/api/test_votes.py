"""The vote token can only vote."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import ANY

import pytest
from prometheus_client import REGISTRY

from duelrank.storage.backup import Backup
from duelrank.storage.replica import read_ledger
from duelrank_consumers.http import intake, recent

B = "/v1/boards/b"
WIN = {"winner": "oak", "loser": "elm"}
VOTE = {**WIN, "event_id": "v1"}
UNDO = {**VOTE, "retract": True}
TAKEN = {"accepted": 1, "rejected": [], "position": ANY}
DAY = 86_400


@pytest.fixture
def replica(serve, store):
    return lambda: serve(store, schedule=False, token="main", vote_token="vote")


@pytest.fixture
def api(replica):
    api = replica()
    api.post(f"{B}/items", json=["oak", "elm", "ash"]).raise_for_status()
    return api


@pytest.fixture
def clock(monkeypatch):
    """The server's time, which starts ten days ago."""
    clock = SimpleNamespace(now=time.time() - 10 * DAY, sleep=time.sleep, time=lambda: clock.now)
    monkeypatch.setattr(intake, "time", clock)
    return clock


def vote(api, events):
    return api.post(f"{B}/events", json=events, headers={"Authorization": "Bearer vote"})


def held(api):
    """The events that count, and the retractions that found none."""
    ledger = read_ledger(api.store, "b")
    return ledger.entries().counts.sum(), ledger.unmatched


def compact(api):
    Backup.of(api.store, "b").restore(api.store, "b", overwrite=True)


def test_a_vote_names_only_items_that_the_board_has_by_now(api):
    new = {"winner": "fir", "loser": "oak"}
    answer = vote(api, [WIN, new]).json()
    assert (answer["accepted"], answer["rejected"][0]["line"]) == (1, 2)
    assert "no item 'fir'" in answer["rejected"][0]["reason"]
    assert "fir" not in read_ledger(api.store, "b").names.values
    api.post(f"{B}/events", json=new)
    assert vote(api, new).json() == TAKEN
    compact(api)
    assert vote(api, [new, {"a": "ash", "b": " fir", "winner": "tie"}]).json()["accepted"] == 2
    api.delete(B)
    assert (vote(api, WIN).status_code, api.store.boards()) == (404, [])
    api.post(f"{B}/items", json=["cod", "eel"])
    assert vote(api, WIN).status_code == 422


def test_a_vote_does_not_bring_an_erased_item_back(api, replica):
    assert vote(api, VOTE).json() == TAKEN
    api.delete(f"{B}/items/elm").raise_for_status()
    for server in (api, replica()):
        assert [vote(server, each).status_code for each in (WIN, UNDO)] == [422, 422]
    compact(api)
    assert vote(api, WIN).status_code == 422
    api.post(f"{B}/items", json=["elm"])
    assert vote(api, WIN).json() == TAKEN


def test_a_refused_vote_is_counted_and_leaves_no_dead_letter(api):
    def rejected():
        labels = {"board": "b", "source": "http"}
        return REGISTRY.get_sample_value("duelrank_events_rejected_total", labels)

    api.post(f"{B}/events", json={"winner": "oak"})
    api.delete(f"{B}/items/elm").raise_for_status()
    before, letters = rejected(), api.get(f"{B}/dead-letters").json()
    answer = vote(api, [WIN] * 10_000).json()
    assert (len(answer["rejected"]), answer["more_rejected"]) == (1_000, 9_000)
    assert rejected() - before == 10_000
    assert len(letters["dead_letters"]) == 1
    assert api.get(f"{B}/dead-letters").json() == letters


def test_a_long_plain_body_of_votes_adds_no_item(api):
    body = b'{"winner": "fir", "loser": "oak"}\n' * 500
    answer = api.post(f"{B}/events", content=body, headers={"Authorization": "Bearer vote"})
    assert (answer.status_code, held(api)) == (422, (0, 0))


def test_both_names_of_an_alias_are_items(api):
    aliases = {"oak": "Oak", "old ash": "ash", "fir": "Fir"}
    api.put(f"{B}/views/default", json={"aliases": aliases})
    votes = [{"winner": name, "loser": "elm"} for name in ("oak", "Oak", "old ash", "fir", "Fir")]
    assert [each["line"] for each in vote(api, votes).json()["rejected"]] == [4, 5]


def test_a_large_board_is_read_once(api, monkeypatch):
    api.post(f"{B}/items", json=[f"item {n}" for n in range(100_000)])
    last = {"winner": "item 99999", "loser": "item 0"}
    assert vote(api, last).json() == TAKEN
    read, deltas = [], api.store.deltas
    monkeypatch.setattr(api.store, "deltas", lambda *span: read.append(span[1:]) or deltas(*span))
    assert vote(api, last).json() == TAKEN
    assert vote(api, {**last, "loser": "item 100000"}).status_code == 422
    assert read == [(3, 3), (4, 4)]


def test_a_vote_adds_no_tag_name_feature_name_or_part(api):
    known = {**WIN, "tags": {"soil": "clay", "site": "north"}, "features": {"height": 1}}
    api.post(f"{B}/events", json=known)
    api.put(f"{B}/views/soils", json={"split": "soil"})
    api.put(f"{B}/views/wet", json={"where": {"weather": "rain", "soil": "peat"}})
    for more, status in [
        ({"tags": {f"tag {n}": "x" for n in range(16)}}, 422),
        ({"features": {"girth": 1}}, 422),
        ({"tags": {"soil": "sand"}}, 422),
        ({"weight": 2}, 422),
        ({"tags": {" soil": "clay", "site": "south"}, "features": {"height": -2}}, 200),
        ({"tags": {"weather": "rain", "soil": "peat"}}, 200),
    ]:
        assert vote(api, {**WIN, **more}).status_code == status, more
    columns = {"time", "tag:soil", "tag:site", "tag:weather", "feature:height"}
    assert set(read_ledger(api.store, "b").columns) == columns


def test_what_is_hidden_is_refused_like_what_is_unknown(api):
    api.post(f"{B}/events", json={"winner": "old elm", "loser": "oak", "tags": {"soil": "elm"}})
    options = {"hidden": ["elm"], "aliases": {"old elm": "elm"}, "split": "soil"}
    api.put(f"{B}/views/public", json=options)

    def answers(name):
        pair = {"winner": "ash", "loser": "oak"}
        events = [
            {**pair, "winner": name},
            {**UNDO, "loser": name},
            {**pair, "tags": {"soil": name}},
        ]
        return [vote(api, each).text.replace(name, "NAME") for each in events]

    assert answers("elm") == answers("old elm") == answers("fir")
    assert held(api) == (1, 0)
    assert api.post(f"{B}/events", json=WIN, headers={"Duelrank-Vote": "true"}).json() == TAKEN


def test_a_vote_has_the_time_of_the_server(api, clock):
    times = [time.time() + 2 * DAY, "1999-01-01", "soon", None]
    assert vote(api, [{**WIN, "time": each} for each in times]).json()["accepted"] == 4
    assert set(read_ledger(api.store, "b").tallies().rows["time"]) == {clock.now // DAY * DAY}


def test_a_vote_shadows_no_id_of_an_operator(api):
    vote(api, VOTE)
    vote(api, UNDO)
    api.post(f"{B}/events", json=VOTE)
    assert held(api) == (1, 0)
    api.post(f"{B}/events", json=UNDO)
    assert held(api) == (0, 0)


def test_a_vote_is_undone_once_on_another_server_on_another_day(api, replica, clock):
    api.put(B, json={"dedupe_window": 1})
    vote(api, [{**VOTE, "event_id": "other"}, VOTE])
    clock.now += DAY
    compact(api)
    later = replica()
    for _ in range(2):
        assert vote(later, UNDO).json() == TAKEN
        assert held(api) == (1, 0)
        api.post(
            f"{B}/events",
            json=[{**WIN, "event_id": n, "retract": bool(n % 2)} for n in range(9000)],
        )
    vote(api, VOTE)
    assert held(api) == (1, 0)


def test_a_vote_that_is_sent_again_later_counts_once_and_can_be_undone(api, clock):
    for _ in range(2):
        vote(api, VOTE)
        clock.now += DAY
    assert held(api) == (1, 0)
    vote(api, UNDO)
    assert held(api) == (0, 0)


def test_an_undo_that_overtakes_its_vote_leaves_nothing(api, replica, clock):
    assert vote(api, UNDO).json() == {**TAKEN, "unmatched": 1}
    assert held(api) == (0, 0)
    clock.now += DAY
    assert vote(replica(), VOTE).json() == TAKEN
    assert held(api) == (0, 0)


def test_a_vote_that_the_operator_undid_is_not_undone_again(api):
    vote(api, [{**VOTE, "event_id": "another's"}, VOTE])
    api.post(f"{B}/events", json=UNDO, headers={"Duelrank-Vote": "true"}).raise_for_status()
    assert held(api) == (1, 0)
    vote(api, UNDO)
    assert held(api) == (1, 0)


def test_a_late_undo_cannot_cancel_the_same_choice_of_another_voter(api, clock, monkeypatch):
    monkeypatch.setattr(recent, "LISTS", 1)
    monkeypatch.setattr(recent, "LENGTH", 1)
    vote(api, {**VOTE, "voter": "ann"})
    clock.now += DAY
    vote(api, {**VOTE, "voter": "bob"})
    vote(api, [{**VOTE, "voter": "ann"}, {**UNDO, "voter": "ann"}])
    assert read_ledger(api.store, "b").tallies().rows.filter(voter="bob")["weight"].sum() == 1


def test_no_other_vote_can_be_undone(api, monkeypatch):
    monkeypatch.setattr(recent, "LISTS", 1)
    monkeypatch.setattr(recent, "LENGTH", 2)
    api.post(f"{B}/events", json={**VOTE, "event_id": "theirs", "time": time.time()})
    vote(api, [{**VOTE, "event_id": "another's"}, {**VOTE, "winner": "ash"}])
    assert vote(api, {**WIN, "retract": True}).status_code == 422
    for event_id in ("theirs", "v1", "made up"):
        assert vote(api, {**UNDO, "event_id": event_id}).json()["unmatched"] == 1
    assert held(api) == (3, 0)
    vote(api, [VOTE, UNDO])  # Its id was that of another result, which the server has forgotten.
    assert held(api) == (3, 0)


def test_servers_that_race_lose_no_vote_and_no_undo(api, replica, monkeypatch):
    monkeypatch.setattr(recent, "LISTS", 1)
    servers = [api, replica()]
    events = [
        {**each, "event_id": n} for n in range(30) for each in (VOTE, UNDO, VOTE)[: 1 + n % 3]
    ]
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda n: vote(servers[n % 2], events[n]), range(len(events)))
        assert {answer.status_code for answer in answers} == {200}
    assert held(api) == (10, 0)


def test_a_post_holds_a_bounded_number_of_votes(api):
    assert vote(api, [WIN] * 10_001).status_code == 413
    assert vote(api, [{**WIN, "context": "x" * 1_000_000}] * 5).status_code == 413
