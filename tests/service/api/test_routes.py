import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import ANY
from urllib.parse import quote

import httpx
import msgspec
import pytest

import duelrank
from duelrank import limits
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage import open_store
from duelrank.storage.replica import read_ledger
from duelrank_consumers.http import Intake
from duelrank_service.api import messages, shapes
from tests.servers.support import wait_until

B = "/v1/boards/b"
WIN = {"winner": "oak", "loser": "elm"}


def conforms(answer, shape):
    """The answer has its documented types, and no field besides."""
    documented = msgspec.to_builtins(msgspec.json.decode(answer.content, type=shape))
    assert documented == answer.json()
    return documented


def test_posted_events_are_ranked_as_in_a_batch(serve, store, league):
    api = serve(store)
    api.feed(league)
    page = conforms(api.get(f"{B}/ranking"), shapes.Ranking)
    batch = duelrank.rank(league)
    assert [row["item"] for row in page["items"]] == ["oak", "elm", "ash", "yew"]
    assert [row["score"] for row in page["items"]] == pytest.approx(batch.table["score"], abs=1e-4)
    found = api.get(f"{B}/ranking", params={"search": "A", "limit": 1, "offset": 1}).json()
    assert ([row["item"] for row in found["items"]], found["total"]) == (["ash"], 2)

    item = conforms(api.get(f"{B}/items/elm"), shapes.Item)
    assert {"opponent": "oak", "wins": 2, "losses": 4, "ties": 0} in item["opponents"]
    assert item["history"][-1]["rating"] == item["item"]["rating"]
    matchups = conforms(api.get(f"{B}/matchups?count=2"), shapes.Matchups)
    [cell] = [cell for cell in matchups["cells"] if cell["a"] == "oak"]
    assert (matchups["items"], cell["b"], cell["wins"]) == (["oak", "elm"], "elm", 4)
    assert cell["probability"] == pytest.approx(batch.win_probability("oak", "elm"), abs=1e-4)
    assert len(conforms(api.get(f"{B}/pairs?count=7&goal=order"), shapes.Pairs)["pairs"]) == 7
    assert [row["votes"] for row in conforms(api.get(f"{B}/voters"), shapes.Voters)["voters"]] == [
        12
    ] * 3


def test_views_and_settings_change_a_running_board(serve, store, league):
    api = serve(store)
    api.feed(league)
    options = {"split": "soil", "exclude_voters": ["voter-2"]}
    stored = api.put(f"{B}/views/soils", json=options).json()
    assert api.get(f"{B}/views/soils").json() == stored
    assert ViewOptions.parse(stored) == ViewOptions.parse(options)
    views = ["default", "soils", "soils:clay", "soils:sand/loam"]
    api.until("/v1/boards", lambda listing: listing == {"boards": [{"name": "b", "views": views}]})
    assert api.get(f"{B}/ranking", params={"view": views[-1]}).json()["events"] == 12

    assert "soils" in api.put(B, json={"keep": []}).json()["error"]["message"]
    assert api.delete(f"{B}/views/soils").status_code == 204
    assert api.get(f"{B}/ranking?view=soils:clay").status_code == 404
    assert api.put(f"{B}?discard=true", json={"keep": []}).json() == api.get(B).json()
    assert store.config("b").settings == BoardSettings(keep=())
    assert api.delete(B).status_code == 204
    assert api.get(f"{B}/ranking").status_code == 404


def test_rejections_are_answered_and_kept(serve):
    api = serve(schedule=False)
    answer = api.post(f"{B}/events", json=[WIN, {"winner": "oak"}])
    assert (answer.status_code, list(answer.json())) == (200, ["accepted", "rejected", "position"])
    assert answer.json()["rejected"][0]["line"] == 2
    refused = api.post(f"{B}/events", content=b"no\n" * 1005)
    refusal = conforms(refused, shapes.Refusal)
    assert (refused.status_code, refusal["accepted"], refusal["more_rejected"]) == (422, 0, 5)
    letters = conforms(api.get(f"{B}/dead-letters"), shapes.DeadLetters)["dead_letters"]
    assert (len(letters), json.loads(letters[0]["payload"])) == (1006, {"winner": "oak"})


def test_any_name_is_an_item(serve):
    api = serve()
    names = ["org/model", "<img src=x>", "東京 100%?#", "a\nb", "/", "x/../y/", "items/ranking"]
    api.feed([{"winner": name, "loser": "oak"} for name in names])
    for name in names:
        assert api.get(f"{B}/items/{quote(name, safe='')}").json()["item"]["item"] == name
        found = api.get(f"{B}/ranking", params={"search": name}).json()["items"]
        assert name in [row["item"] for row in found]
    assert api.get(f"{B}/items/org/model").is_success


def test_a_caller_does_not_get_the_same_pair_straight_back(serve):
    api = serve()
    api.post(f"{B}/items", json=["oak", "elm", "ash", "yew"])
    api.until(f"{B}/pairs", lambda answer: answer["pairs"])
    for query in ("", "?voter=u1"):
        asked = [set(api.get(f"{B}/pairs{query}").json()["pairs"][0].values()) for _ in range(30)]
        assert all(pair not in asked[max(k - 3, 0) : k] for k, pair in enumerate(asked))


def test_items_without_events_are_offered_as_pairs(serve):
    api = serve()
    assert api.post(f"{B}/items", json={"items": ["oak", " oak"]}).json() == {"accepted": 1}
    api.post(f"{B}/items", json=[7]).raise_for_status()
    [pair] = api.until(f"{B}/pairs", lambda answer: answer["pairs"])["pairs"]
    assert sorted(pair.values()) == ["7", "oak"]
    assert api.get(f"{B}/ranking").json()["items"] == []


def test_an_unchanged_ranking_is_not_sent_again(serve):
    api = serve(schedule=False)
    api.put(B, json={})
    held = {"If-None-Match": api.get(f"{B}/ranking").headers["etag"]}
    again = api.get(f"{B}/ranking", headers=held)
    assert (again.status_code, again.content) == (304, b"")
    serve(api.store).feed([WIN])
    assert api.get(f"{B}/ranking", headers=held).status_code == 200


def test_a_failed_fit_gives_its_cause_until_it_is_mended(serve):
    api = serve()
    api.put(f"{B}/views/default", json={"prior": 0})
    api.post(f"{B}/events", json=WIN)
    wait_until(lambda: api.get(f"{B}/ranking").status_code == 409)
    assert "'oak' is unbeaten" in api.get(f"{B}/ranking").json()["error"]["message"]
    api.feed([{"winner": "elm", "loser": "oak"}], total=2)


def test_every_mistake_gets_the_one_error_shape(serve, monkeypatch):
    api = serve(schedule=False)
    api.put(B, json={})
    monkeypatch.setattr(limits, "BOARDS", 1)
    monkeypatch.setattr(limits, "VIEWS", 1)
    too_much = b" " * (messages.OPTIONS_BYTES + 1)
    for method, path, body, status, word in [
        ("GET", "/nowhere", None, 404, "/docs"),
        ("POST", B, None, 405, "Not Allowed"),
        ("GET", "/v1/boards/none/ranking", None, 404, "no board"),
        ("GET", "/v1/boards/none/dead-letters", None, 404, "no board"),
        ("GET", "/v1/boards/none/stream", None, 404, "no board"),
        ("GET", "/v1/boards/a%7Bb/ranking", None, 422, "cannot name a board"),
        ("GET", f"{B}/ranking?view=none", None, 404, "no view"),
        ("GET", f"{B}/ranking?limit=1001", None, 422, "limit"),
        ("GET", f"{B}/pairs?goal=fun", None, 422, "goal"),
        ("GET", f"{B}/items/fir", None, 404, "not an item"),
        ("POST", f"{B}/events", b"", 422, "holds none"),
        ("POST", f"{B}/events", b" " * (messages.EVENTS_BYTES + 1), 413, "16 MiB"),
        ("POST", f"{B}/events", b"\n" * 500_001, 413, "500,000"),
        ("POST", f"{B}/items", json.dumps(["x" * 257]), 422, "256 characters"),
        ("POST", f"{B}/items", b'"oak"', 422, "Expected"),
        ("POST", "/v1/boards/second/events", json.dumps(WIN), 422, "limit of 1 boards"),
        ("PUT", f"{B}/views/second", b"{}", 422, "at most 1 views"),
        ("PUT", f"{B}/views/default", b'{"halflife": "1d"}', 422, "half_life"),
        ("PUT", f"{B}/views/default", b'{"window": "1h"}', 422, "time_grain"),
        ("PUT", f"{B}/views/default", b'{"link": {"logcdf": 1}}', 422, "link"),
        ("PUT", f"{B}/views/default", b'{"where":' + b"[" * 100_000, 422, "nested"),
        ("PUT", f"{B}/views/default", iter([too_much]), 413, "1 MiB"),
        ("DELETE", f"{B}/views/default", None, 422, "default"),
    ]:
        answer = api.request(method, path, content=body)
        assert answer.status_code == status, path
        assert word in msgspec.json.decode(answer.content, type=shapes.Problem).error.message


def test_every_route_refuses_an_unknown_query_parameter(serve):
    api = serve(schedule=False)
    api.put(B, json={})
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        for method in methods:
            answer = api.request(method, re.sub(r"{\w+}", "b", path) + "?colour=red", json={})
            assert answer.status_code == 422, (method, path)
            assert "'colour' is not a query parameter" in answer.json()["error"]["message"]
    assert "the nearest is 'limit'" in api.get(f"{B}/ranking?limt=3").json()["error"]["message"]
    for address in (B, "/?board=b&utm_source=mail", "/?embed=1&board=b", "/docs?a=1"):
        assert api.get(address).status_code == 200


@pytest.mark.parametrize("tags", [1, 16])
def test_posts_with_ever_new_tag_names_cost_another_post_nothing(serve, monkeypatch, tags):
    api, arrived, submit = serve(schedule=False), [], Intake.submit
    api.post(f"{B}/events", json={**WIN, "tags": {"soil": "clay"}})

    def noting(*arguments, **options):
        arrived.append(receipt := submit(*arguments, **options))
        return receipt

    monkeypatch.setattr(Intake, "submit", noting)
    monkeypatch.setattr(api.store, "check_durable", lambda: wait_until(lambda: arrived[258:]))
    flood = [{**WIN, "tags": {f"{n} {k}": "x" for k in range(tags)}} for n in range(258)]
    ordinary = {**WIN, "event_id": "v1", "voter": "ana", "tags": {"soil": "sand"}}
    client = httpx.Client(limits=httpx.Limits(), timeout=60, trust_env=False)
    with client, ThreadPoolExecutor(len(flood)) as pool:
        post = partial(client.post, api.base_url.join(f"{B}/events"))
        answers = [pool.submit(post, json=event) for event in flood]
        wait_until(lambda: arrived[257:])
        assert post(json=ordinary).json() == {"accepted": 1, "rejected": [], "position": ANY}
        assert {answer.result().status_code for answer in answers} == {200}
    rows = read_ledger(api.store, "b").tallies().rows
    assert rows["weight"].sum() == 260
    assert rows.filter(voter="ana")["tag:soil"].to_list() == ["sand"]


def test_a_full_log_asks_the_client_to_come_back(serve, store):
    api = serve(store, schedule=False)
    api.post(f"{B}/events", json=WIN)
    store.log_limit = 1
    answer = api.post(f"{B}/events", json=WIN)
    assert (answer.status_code, answer.json()["error"]["code"]) == (503, "backlog")
    assert int(answer.headers["retry-after"]) > 0


def test_a_redis_that_would_forget_takes_no_writes_and_one_that_is_down_is_not_ready(
    serve, own_redis
):
    redis = own_redis(appendonly="no")
    with open_store(redis.url) as store:
        api = serve(store, schedule=False)
        for answer in (api.post(f"{B}/events", json=WIN), api.put(f"{B}/views/v", json={})):
            assert answer.status_code == 503
            assert "appendonly" in answer.json()["error"]["message"]
        assert (store.boards(), api.get("/readyz").status_code) == ([], 200)
        redis.kill()
        assert [api.get(path).status_code for path in ("/healthz", "/metrics", "/readyz")] == [
            200,
            200,
            503,
        ]
        assert "retry-after" in api.get(f"{B}/ranking").headers


def test_openapi_types_every_route_and_docs_load_only_from_this_server(serve):
    api = serve(schedule=False)
    answer = api.get("/openapi.json")
    schemas = answer.json()["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', answer.text)) <= schemas.keys()
    for kind in (ViewOptions, BoardSettings):
        assert tuple(schemas[kind.__name__]["properties"]) == kind.__struct_fields__
    for methods in answer.json()["paths"].values():
        for operation in methods.values():
            responses = operation["responses"]
            assert "204" in responses or all(
                c["schema"] for c in responses["200"]["content"].values()
            )
    assert "HTTPValidationError" not in schemas
    docs = api.get("/docs").text
    assert "://" not in docs
    addresses = re.findall(r'(?:src|href)="([^"]+)"', docs)
    assert {api.get(address).status_code for address in addresses} == {200}
