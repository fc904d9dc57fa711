import mimetypes

import pytest

from duelrank.errors import OptionError
from duelrank_service.listener import Listener
from tests.servers.service import server_sent
from tests.servers.support import wait_until

B = "/v1/boards/b"
WIN = {"winner": "oak", "loser": "elm"}
NOBODY, WRONG = {"Authorization": ""}, {"Authorization": "Bearer mai"}
VOTER = {"Authorization": "Bearer vote"}
READS = ["/v1/boards", "/metrics"] + [
    f"{B}/{route}" for route in ("ranking", "items/oak", "matchups", "pairs?count=200")
]


def test_each_token_allows_only_what_it_should(serve):
    api = serve(token="main", vote_token="vote")
    api.feed([WIN])
    for method, path in [
        *(("GET", B + route) for route in ("", "/views/default", "/voters", "/dead-letters")),
        *((method, B + route) for method in ("PUT", "DELETE") for route in ("", "/views/v")),
        ("POST", f"{B}/items"),
    ]:
        answers = [api.request(method, path, json={}, headers=h) for h in (NOBODY, WRONG, VOTER)]
        assert [answer.status_code for answer in answers] == [401, 401, 403], path
    assert {api.get(path, headers=NOBODY).status_code for path in READS} == {200}
    assert api.post(f"{B}/events", json=WIN, headers=WRONG).status_code == 401
    votes = [WIN, {**WIN, "weight": 9}, {**WIN, "retract": True}]
    assert api.post(f"{B}/events", json=votes, headers=VOTER).json()["accepted"] == 1
    assert api.post("/v1/boards/new/events", json=WIN, headers=VOTER).status_code == 404


def test_a_private_server_needs_the_main_token_for_all_but_probes_and_voting(serve):
    api = serve(token="main", vote_token="vote", private=True)
    api.feed([WIN])
    for path in [*READS, f"{B}/stream"]:
        expected = [401, 200 if "/pairs" in path else 403]
        assert [api.get(path, headers=h).status_code for h in (NOBODY, VOTER)] == expected
    assert api.post(f"{B}/events", json=WIN, headers=VOTER).json()["accepted"] == 1
    assert {api.get(path).status_code for path in READS} == {200}
    assert {api.get(path, headers=NOBODY).status_code for path in ("/healthz", "/readyz")} == {200}


def test_without_a_token_only_loopback_and_the_own_page_are_served(serve):
    with pytest.raises(OptionError, match="DUELRANK_TOKEN"):
        Listener("0.0.0.0", 0, loopback_only=True)
    api = serve(schedule=False)
    own = str(api.base_url).rstrip("/")
    for headers in [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
    ]:
        assert api.post(f"{B}/events", json=WIN, headers=headers).status_code == 403, headers
    assert api.store.boards() == []
    assert api.get("/v1/boards", headers={"Host": "elsewhere.example"}).status_code == 403
    for headers in [{"Origin": own, "Sec-Fetch-Site": "same-origin"}, {"Host": "[::1]:80"}]:
        assert api.post(f"{B}/events", json=WIN, headers=headers).status_code == 200


def test_what_one_view_hides_no_view_shows_without_the_token(serve, store, league):
    api = serve(store, token="main", vote_token="vote")
    league += [{"winner": "elm", "loser": "ash", "tags": {"soil": "elm"}}]
    league += [{"winner": "old-elm", "loser": "oak"}]
    api.put(f"{B}/views/default", json={"split": "soil"})
    api.put(f"{B}/views/strict", json={"prior": 0})
    api.feed(league)
    api.until(f"{B}/ranking", lambda page: page["events"] == 1, view="default:elm")
    wait_until(lambda: "'old-elm' is unbeaten" in api.get(f"{B}/ranking?view=strict").text)

    api.put(f"{B}/views/public", json={"hidden": ["elm"], "aliases": {"old-elm": "elm"}})
    for headers in (NOBODY, VOTER):
        for view in ("default", "default:clay", "public", "strict"):
            for path in [*READS, f"{B}/ranking?search=l"]:
                address = f"{path}{'&' if '?' in path else '?'}view={view}"
                address = address if path.startswith(B) else path
                assert not any(
                    secret in api.get(address, headers=headers).text for secret in ("elm", "voter-")
                )
            with api.stream("GET", f"{B}/stream?view={view}", headers=headers) as response:
                assert "elm" not in str(next(server_sent(response)))
        hidden, absent = (api.get(f"{B}/items/{name}", headers=headers) for name in ("elm", "fir"))
        assert (hidden.status_code, hidden.text.replace("elm", "fir")) == (404, absent.text)
    page = api.get(f"{B}/ranking", headers=NOBODY).json()
    assert (page["item_count"], page["total"], len(page["items"])) == (3, 3, 3)
    assert "elm" in api.get(f"{B}/ranking").text


def test_the_page_runs_only_its_own_files_and_only_the_bare_table_can_be_framed(serve):
    api = serve(schedule=False)
    for path in ("/", "/?embed=0&embed=1", "/static/index.html?embed=1", "/?embed=1&board=b"):
        answer = api.get(path).raise_for_status()
        policy = answer.headers["content-security-policy"]
        assert "script-src 'self';" in policy
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert ("frame-ancestors 'none'" in policy) == (path != "/?embed=1&board=b")


def test_scripts_have_their_type_whatever_the_system_says(serve):
    mimetypes.add_type("text/plain", ".js")
    api = serve(schedule=False)
    for path in ("/static/app.js", "/static-offline-docs/swagger-ui-bundle.js"):
        assert api.get(path).headers["content-type"].startswith("text/javascript")
