"""Questions that an API replica passes to the board's scheduler."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import duelrank
from duelrank.questions import asker, kinds
from duelrank.storage import open_store
from tests.engine.scheduler.rig import running
from tests.servers.support import wait_until

B, NOBODY = "/v1/boards/b", {"Authorization": ""}
ODDS = ["difference", "se", "p_better", "p_win", "p_tie", "p_loss"]


def odds(document):
    return {name: document[name] for name in ODDS}


def compare(api, headers=None, **query):
    return api.get(f"{B}/compare", params={"a": "oak", "b": "elm", **query}, headers=headers)


@pytest.fixture
def counted(monkeypatch):
    """The comparisons that a scheduler works out. One with `yew` first waits for `release`."""
    calls, answer = type("Calls", (list,), {"release": Event()})(), kinds.Compare.answer

    def counting(kind, ranking):
        calls.append(kind)
        calls.release.wait(60 * (kind.a == ("yew",)))
        return answer(kind, ranking)

    monkeypatch.setattr(kinds.Compare, "answer", counting)
    yield calls
    calls.release.set()


def test_a_replica_answers_as_python_does_of_any_view_or_part(serve, store, store_location, league):
    with open_store(store_location) as other, running(other):
        api = serve(store, schedule=False)
        api.put(f"{B}", json={}).raise_for_status()
        api.put(f"{B}/views/default", json={"split": "soil", "top": 2}).raise_for_status()
        api.feed(league[:-1])
        for view, where in (("default", {}), ("default:sand/loam", {"soil": "sand/loam"})):
            board = duelrank.Board(top=2, where=where)
            board.add(league[:-1])
            page = api.until(f"{B}/ranking", lambda page: page["version"], view=view)
            teams = {"a": ["oak", "yew"], "b": ["elm", "ash"]}
            found = compare(api, view=view, **teams).raise_for_status().json()
            expected = board.refit().compare(**teams)
            assert odds(found) == pytest.approx(odds(expected), abs=1e-3)
            assert (found["view"], found["a"]) == (view, teams["a"])
            assert found["version"] >= page["version"]
            found = api.until(f"{B}/fragility", bool, view=view)
            expected = board.fragility()
            assert found["events"] == expected["events"] > 0
            assert (found["leaves"], found["enters"]) == (expected["leaves"], expected["enters"])


def test_an_answer_is_of_the_published_scores_and_lasts_as_long(serve, league, counted):
    api = serve()
    for total in (36, 72):
        api.feed(league, total)

        def of_one_version():
            page, found = api.get(f"{B}/ranking").json(), compare(api).json()
            return page["version"] == found["version"] and (page, found)

        page, found = wait_until(of_one_version)
        scores = {row["item"]: row["score"] for row in page["items"]}
        assert found["difference"] == pytest.approx(scores["oak"] - scores["elm"], abs=1e-9)
    counted.clear()
    versions = {compare(api).json()["version"] for _ in range(20)} - {found["version"]}
    assert len(counted) == len(versions) <= 1  # A rough fit may have been made exact meanwhile.


def test_features_shift_the_forecast_and_mistakes_are_named(serve, league):
    api = serve()
    api.feed([{**event, "features": {"home": int(event["winner"] == "a")}} for event in league])
    api.put(f"{B}/views/default", json={"features": ["home"]}).raise_for_status()
    api.until(f"{B}/ranking", lambda page: page["fit"]["effects"])
    plain, home = compare(api).json(), compare(api, feature="home=1").json()
    assert (home["p_win"] > plain["p_win"], home["se"]) == (True, pytest.approx(plain["se"], 1e-3))
    for query, status, words in [
        ({"b": "elms"}, 404, "the nearest is 'elm'"),
        ({"view": "other"}, 404, "no view"),
        ({"view": "_default"}, 404, "no view"),
        ({"feature": "away=1"}, 422, "'away' is not among"),
        ({"feature": "home"}, 422, "NAME=VALUE"),
        ({"feature": "home=nan"}, 422, "home"),
        ({"a": ["oak", "oak"], "b": ["elm", "ash"]}, 422, "each once"),
        ({"a": ["oak"] * 51}, 422, "at most 50"),
        ({"a": []}, 422, "required"),
        ({"a": " "}, 422, "a"),
    ]:
        answer = compare(api, **query)
        assert (answer.status_code, words in answer.json()["error"]["message"]) == (status, True)
    assert api.get("/v1/boards/none/fragility").status_code == 404


@pytest.mark.parametrize("options", [{}, {"drift": 100}])
def test_history_and_balance_are_those_of_python(serve, league, options):
    events = [{**event, "time": f"{2000 + k % 5}-06-01"} for k, event in enumerate(league)]
    api, board = serve(), duelrank.Board(**options)
    board.add(events)
    api.put(B, json={}).raise_for_status()
    api.put(f"{B}/views/default", json=options).raise_for_status()
    api.feed(events)
    points = api.until(f"{B}/history", bool, item=["yew", "oak"])["history"]
    expected = board.history(["yew", "oak"])
    assert [point["item"] for point in points] == expected["item"].to_list()
    assert [point["rating"] for point in points] == pytest.approx(expected["rating"], abs=0.1)
    assert points[0]["time"] == "2000-06-01T00:00:00Z"
    assert api.get(f"{B}/history", params={"item": "fir"}).status_code == 404
    split = api.until(f"{B}/balance", bool, item=["oak", "elm", "ash", "yew"])
    assert sorted(split["teams"]) == [["ash", "elm"], ["oak", "yew"]]
    assert api.get(f"{B}/balance", params={"item": "oak"}).status_code == 422


def test_a_hidden_item_is_like_one_that_never_was(serve, league):
    api = serve(token="main")
    api.feed(league)
    assert compare(api, NOBODY).is_success
    api.put(f"{B}/views/other", json={"hidden": ["elm"]}).raise_for_status()
    assert not compare(api, NOBODY).is_success
    wait_until(lambda: compare(api, NOBODY).status_code == 404)
    assert compare(api, NOBODY).text == compare(api, NOBODY, b="fir").text.replace("fir", "elm")
    assert "'elm'" not in compare(api, NOBODY, b="elms").text
    assert api.get(f"{B}/history?item=elm", headers=NOBODY).status_code == 404
    assert api.get(f"{B}/balance?item=elm&item=oak", headers=NOBODY).json()["unrated"] == ["elm"]
    assert compare(api).is_success  # An operator is denied only what this view hides.
    api.put(f"{B}/views/default", json={"top": 1}).raise_for_status()
    fragility = wait_until(lambda: api.get(f"{B}/fragility", headers=NOBODY).json().get("results"))
    assert "elm" not in str(fragility)


def test_an_answer_on_its_way_is_dropped_when_an_item_is_hidden(serve, league, counted):
    api = serve()
    api.feed(league)
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(compare, api, a="yew")
        wait_until(lambda: counted)
        api.put(f"{B}/views/default", json={"hidden": ["yew"]}).raise_for_status()
        counted.release.set()
        assert pending.result().status_code in (404, 503)


def test_without_a_scheduler_the_wait_ends(serve, monkeypatch):
    monkeypatch.setattr(asker, "WAIT_SECONDS", 0.2)
    api = serve(schedule=False)
    api.put(B, json={}).raise_for_status()
    for answer in (compare(api), api.get(f"{B}/fragility")):
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")


def test_the_public_fills_only_its_own_queue_and_stops_no_refit(
    serve, league, counted, monkeypatch
):
    monkeypatch.setattr(asker, "OPEN", 1)
    api = serve(token="main")
    api.feed(league)
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(compare, api, NOBODY, a="yew")
        wait_until(lambda: counted)
        assert "too many questions" in compare(api, NOBODY).text
        api.feed(league, 72)
        assert api.until(f"{B}/fragility", bool)
        counted.release.set()
        assert stuck.result().is_success


def test_erasure_reaches_the_questions_in_a_sqlite_file(serve, league, tmp_path, monkeypatch):
    monkeypatch.setattr("duelrank.storage.sqlite.messages.LIFE_SECONDS", 600)
    api = serve()
    api.feed([*league, {"winner": "forget-me", "loser": "oak"}])
    assert compare(api, b="forget-me").is_success
    api.delete(f"{B}/items/forget-me").raise_for_status()
    wait_until(lambda: not api.store.config("b").erasing)
    assert compare(api, b="forget-me").status_code == 404
    assert api.get(f"{B}/history?item=forget-me").status_code == 404
    split = api.get(f"{B}/balance?item=oak&item=forget-me&item=elm&item=new").json()
    assert split["unrated"] == ["forget-me", "new"]
    assert sorted(split["teams"][0] + split["teams"][1]) == ["elm", "forget-me", "new", "oak"]
    assert api.get(f"{B}/balance?item=forget-me&item=forget-me").status_code == 422
    assert not any(b"forget-me" in file.read_bytes() for file in tmp_path.glob("api.db*"))


def test_a_question_may_use_an_old_name(serve, league):
    api = serve()
    api.feed(league)
    api.put(f"{B}/views/default", json={"aliases": {"elm": "ulmus"}}).raise_for_status()
    api.until(f"{B}/items/ulmus", bool)
    assert odds(compare(api).json()) == pytest.approx(odds(compare(api, b="ulmus").json()), 1e-3)
    assert api.get(f"{B}/balance?item=elm&item=oak").json()["unrated"] == []
