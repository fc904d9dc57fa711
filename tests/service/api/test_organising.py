import gzip
import json

import pytest

from duelrank.storage.errors import Unavailable
from duelrank.storage.replica import read_ledger
from duelrank_service.api import files
from tests.servers.support import wait_until

B = "/v1/boards/b"
PREVIEW, NEW, MORE = "/v1/files/preview", "/v1/files", f"{B}/files"
GAMES = b"date,a,b,winner,voter\n2026-03-01,oak,elm,b,ann\n2026-03-09,elm,ash,tie,\n"


@pytest.fixture
def api(serve):
    return serve(schedule=False, token="main", vote_token="vote")


def send(api, route, body, **reading):
    query = {"reading": json.dumps(reading)} | ({"title": "B"} if route == NEW else {})
    return api.post(route, content=body, params=query)


def test_a_preview_says_how_a_file_is_read_and_stores_nothing(api):
    preview = send(api, PREVIEW, gzip.compress(GAMES)).json()
    assert [preview[name] for name in ("problem", "events", "item_count")] == [None, 2, 3]
    assert (preview["first_day"], preview["last_day"]) == ("2026-03-01", "2026-03-09")
    assert "time=date" in preview["layout"]
    assert [(each["sides"], each["places"], each["voter"]) for each in preview["samples"]] == [
        ([["oak"], ["elm"]], [2, 1], "ann"),
        ([["elm"], ["ash"]], [1, 1], None),
    ]
    unknown = send(api, PREVIEW, b"x,y\noak,elm\n").json()
    assert (unknown["headings"], unknown["problem"][:15]) == (["x", "y"], "no known layout")
    race = send(api, PREVIEW, b"race,driver,position\n1,ann,2\n1,bo,1\n1,cy,3\n").json()
    [order] = race["samples"]
    assert min(zip(order["places"], order["sides"], strict=True)) == (1, ["bo"])
    assert (race["events"], race["item_count"], api.store.boards()) == (1, 3, [])


def test_a_file_is_stored_whole_or_not_at_all_and_only_once(api):
    bad = GAMES + b"2026-03-10,oak,ash,maybe,\n"
    for body, cause in [(bad, "line 4"), (b"", "empty"), (b"winner,loser\n", ""), (b"PAR1\0", "")]:
        answer = send(api, NEW, body)
        assert (answer.status_code, api.store.boards()) == (422, [])
        assert cause in answer.text and "duelrank-" not in answer.text
    assert send(api, MORE, GAMES).status_code == 404
    assert send(api, NEW, bad, skip_bad=True).json() == {"board": "b", "added": 2}
    assert send(api, NEW, GAMES.replace(b"oak", b"yew")).status_code == 409
    assert send(api, MORE, GAMES).json()["added"] == 0
    assert send(api, MORE, GAMES + b"2026-03-10,oak,ash,a,\n").json()["added"] == 1
    assert read_ledger(api.store, "b").entries().counts.sum() == 3


def test_an_upload_does_not_wait_for_the_store_and_leaves_no_path(api, monkeypatch):
    def away(*_):
        raise Unavailable("the store is away")

    with monkeypatch.context() as patch:
        patch.setattr(api.store, "commit", away)
        answer = send(api, NEW, GAMES)
    assert answer.status_code == 503 and "add the same file to it again" in answer.text
    assert send(api, MORE, GAMES).json()["added"] == 2
    assert "upload" not in str(api.store.positions("b"))


def test_an_edited_copy_of_an_uploaded_file_is_refused(api):
    rows = [f"p{n},p{n + 1}\n".encode() for n in range(200)]
    send(api, NEW, b"".join([b"winner,loser\n", *rows]))
    answer = send(api, MORE, b"".join([b"winner,loser\n", *rows[1:]]))
    assert answer.status_code == 422 and "Start a new board" in answer.text


@pytest.mark.parametrize("route", [PREVIEW, NEW])
def test_a_file_is_held_to_the_limits_of_a_body(api, route, monkeypatch):
    assert send(api, route, gzip.compress(GAMES + b"\n" * (16 << 20))).status_code == 413
    assert send(api, route, gzip.compress(gzip.compress(GAMES))).status_code == 422
    assert send(api, route, GAMES, schema="events.avsc").status_code == 422
    monkeypatch.setattr(files, "LINES", 1)
    assert send(api, route, GAMES).status_code == 413
    assert api.store.boards() == []


def test_only_the_main_token_sends_files_and_gets_the_invitation(api):
    assert api.get(f"{B}/invitation").status_code == 404
    api.put(B, json={})
    assert api.get(f"{B}/invitation").json() == {"token": "vote", "guarded": True}
    for method, route in [
        *(("POST", each) for each in (PREVIEW, NEW, MORE)),
        ("GET", f"{B}/invitation"),
    ]:
        for token, status in (("", 401), ("Bearer vote", 403)):
            answer = api.request(method, route, headers={"Authorization": token})
            assert answer.status_code == status


def test_a_ping_says_whether_a_scheduler_keeps_up(api, serve):
    send(api, NEW, GAMES)
    assert api.get(f"{B}/ping").json() == {"stale": True}
    serve(api.store)
    wait_until(lambda: api.get(f"{B}/ping").json() == {"stale": False})


def test_without_a_token_only_a_proxy_on_this_machine_may_write(serve):
    api = serve(schedule=False)
    for origin, status in (("http://localhost:1", 200), ("http://elsewhere.example", 403)):
        headers = {"Origin": origin, "Sec-Fetch-Site": "same-origin"}
        assert api.put(B, json={}, headers=headers).status_code == status
