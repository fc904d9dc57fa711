"""Reading one's own post, and choosing rows: neighbours, friends, attributes and downloads."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from duelrank_service.api import readings, shapes
from tests.engine.scheduler.rig import win
from tests.service.api.test_routes import conforms

B = "/v1/boards/b"
NAMES = [f"p{k:02}" for k in range(46)] + ["Curaçao", "=1+1", "Łódź", "がぎ"]
CHAIN = [win(a, b) for k, a in enumerate(NAMES) for b in NAMES[k + 1 :]]
PUBLIC, VOTER = {"Authorization": ""}, {"Authorization": "Bearer vote"}


@pytest.fixture(params=["whole", "patched"])
def api(serve, request, monkeypatch):
    if request.param == "patched":
        monkeypatch.setattr("duelrank.publishing.publisher.FEW_ITEMS", 5)
    api = serve(token="main", vote_token="vote")
    api.feed(CHAIN)
    return api


def names(api, **query):
    page = conforms(api.get(f"{B}/ranking", params=query), shapes.Ranking)
    return [row["item"] for row in page["items"]]


def test_a_read_after_a_post_includes_it(serve, store, monkeypatch):
    monkeypatch.setattr("duelrank.publishing.publisher.FEW_ITEMS", 5)
    api, replica = serve(store), serve(store, schedule=False)
    api.put(f"{B}/views/clay", json={"where": {"soil": "clay"}})
    api.feed(CHAIN)

    def play(name):
        for wins in range(1, 6):
            after = {"after": api.post(f"{B}/events", json=win(name, "p00")).json()["position"]}
            assert replica.get(f"{B}/items/{name}", params=after).json()["item"]["wins"] == wins
        assert replica.get(f"{B}/ranking", params=after | {"view": "clay"}).json()["events"] == 0

    with ThreadPoolExecutor() as pool:
        list(pool.map(play, "abcd"))


def test_the_wait_for_a_post_has_a_bound(serve, monkeypatch):
    monkeypatch.setattr(readings, "AFTER_SECONDS", 0.05)
    api = serve(schedule=False)
    position = api.post(f"{B}/events", json=CHAIN[0]).json()["position"]
    late = api.get(f"{B}/ranking", params={"after": position})
    assert (late.status_code, late.headers["retry-after"]) == (503, "1")
    assert api.get(f"{B}/ranking", params={"after": position + 1}).status_code == 422


def test_positions_do_not_count_hidden_games(api):
    assert api.post(f"{B}/events", json=CHAIN[0], headers=VOTER).json()["position"] == 2
    api.patch(f"{B}/views/default", json={"hidden": ["p09"]})
    assert api.post(f"{B}/events", json=CHAIN[0], headers=VOTER).json()["position"] == 0
    for after in (0, 99):
        page = api.get(f"{B}/ranking", params={"after": after}, headers=PUBLIC).json()
        assert page["events"] == len(CHAIN) - 49 + 2


def test_neighbours_friends_and_searches(api):
    assert names(api, around="p35", limit=5) == NAMES[33:38]
    assert names(api, around="p00") == NAMES[:10]
    assert names(api, around="がぎ", limit=3) == NAMES[-3:]
    assert api.get(f"{B}/ranking?around=p35&limit=5").json()["offset"] == 33
    assert names(api, item=["p40", "nobody", "p02", "p40"]) == ["p02", "p40"]
    assert names(api, item=NAMES) == NAMES
    for text, found in (
        ("Curacao", ["Curaçao"]),
        ("LODZ", ["Łódź"]),
        ("か", []),
        ("ç", ["Curaçao"]),
    ):
        assert names(api, search=text) == found
    for query, status in (("around=nobody", 404), ("around=p01&offset=3", 422), ("item=", 422)):
        assert api.get(f"{B}/ranking?{query}").status_code == status


def test_all_routes_agree(api):
    after = {"after": api.post(f"{B}/events", json=[win("p44", "p00")] * 500).json()["position"]}
    rows = api.get(f"{B}/ranking", params=after | {"limit": 99}).json()["items"]
    assert [api.get(f"{B}/items/{row['item']}").json()["item"] for row in rows] == rows
    assert api.get(f"{B}/matchups?count=30").json()["items"] == [row["item"] for row in rows[:30]]


def test_a_download_has_every_row_and_no_formula(api, monkeypatch):
    monkeypatch.setattr("duelrank.publishing.reader.FRAME_ROWS", 7)
    answer = api.get(f"{B}/ranking?format=csv")
    rows = list(csv.DictReader(io.StringIO(answer.text)))
    assert answer.headers["content-type"] == "text/csv; charset=utf-8"
    assert [row["item"] for row in rows] == [name.replace("=", "'=") for name in NAMES]
    assert float(rows[40]["rating"]) == api.get(f"{B}/items/p40").json()["item"]["rating"]
    for query, lines in (("search=zzz", 1), ("limit=3&offset=48", 3), ("around=p20", 11)):
        assert len(api.get(f"{B}/ranking?format=csv&{query}").text.splitlines()) == lines


def test_a_reader_can_stay_on_one_version(api):
    version = api.get(f"{B}/ranking?version=0").json()["version"]
    api.feed([win("p44", "p00")] * 500, len(CHAIN) + 500)
    assert names(api, version=version, offset=40, limit=6) == NAMES[40:46]
    assert names(api, offset=40, limit=6) != NAMES[40:46]


def test_details_are_on_rows_and_filter_them(api):
    oak = {"description": "Tall", "link": "https://example.org/", "attributes": {"by": "a:b"}}
    items = [{"name": name, **oak} for name in ("p40", "p03", "idle", "secret")]
    items += [{"name": "p05", "attributes": {"by": "c", "open": True}}, "bare"]
    api.patch(B, json={"title": "Trees"})
    api.put(f"{B}/views/default", json={"hidden": ["secret", "p07"]})
    api.post(f"{B}/items", json=items).raise_for_status()
    page = api.until(f"{B}/ranking", lambda page: "link" in page["items"][3])
    assert page["title"] == "Trees"
    assert oak.items() <= conforms(api.get(f"{B}/items/p40"), shapes.Item)["item"].items()
    assert names(api, attribute="by:a:b") == ["p03", "p40"]
    assert names(api, attribute=["by:a:b", "by:c"]) == ["p03", "p05", "p40"]
    assert names(api, attribute=["by:a:b", "by:c", "open:true"]) == ["p05"]
    pairs = api.until(f"{B}/pairs", lambda got: "idle" in got.get("details", ()), count=999)
    assert (pairs["details"]["idle"], "secret" in str(pairs)) == (oak, False)

    def listed(headers=None, **query):
        answer = api.get(f"{B}/items", params=query, headers=headers).json()
        return answer["total"], [(each["item"], each["hidden"]) for each in answer["items"]]

    others = [("bare", False), ("idle", False)]
    assert listed(PUBLIC, offset=48) == (51, [("がぎ", False), *others])
    assert listed(offset=49) == (53, [*others, ("p07", True), ("secret", True)])
    assert listed(offset=50, limit=1) == (53, others[1:])
    assert listed(PUBLIC, attribute="by:a:b", search="E") == (1, others[1:])
    api.delete(f"{B}/items/idle")
    assert api.until(f"{B}/items", bool)["total"] == 52


def test_a_change_of_details_alone_is_published(api):
    api.put(f"{B}/views/clay", json={"where": {"soil": "clay"}})
    for name, text in (("p40", "Tall"), ("p40", "Taller"), ("fresh", "New")):
        api.post(f"{B}/items", json=[{"name": name, "description": text}]).raise_for_status()
        for view in ("default", "clay"):
            api.until(f"{B}/items", lambda got, text=text: f"'{text}'" in str(got), view=view)
    api.until(f"{B}/pairs", lambda got: "fresh" in got.get("details", ()), count=999)
