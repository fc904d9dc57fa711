"""Starting a board in one step, with a title and described items, and filling it."""

import pytest

from duelrank.storage.founding import name_for
from duelrank.storage.replica import read_ledger

BOARDS = "/v1/boards"
OAK = {"name": "oak", "link": "https://example.org/oak", "attributes": {"kind": "tree"}}
everywhere = pytest.mark.parametrize("store_location", ["sqlite", "redis"], indirect=True)


@everywhere
def test_a_new_board_has_its_title_view_and_items_and_takes_votes(serve, store):
    api = serve(store)
    new = {"title": " Trées <of> 2027 ", "view": {"top": 1}, "items": [OAK, "elm"]}
    listing = {"name": "trees-of-2027", "title": "Trées <of> 2027", "views": ["default"]}
    assert api.post(BOARDS, json=new).json() == listing
    assert api.get(BOARDS).json() == {"boards": [listing]}
    board = f"{BOARDS}/trees-of-2027"
    assert api.get(f"{board}/views").json()["views"]["default"]["top"] == 1
    assert read_ledger(store, listing["name"]).item_details["link"].to_list() == [OAK["link"]]
    assert {*api.until(f"{board}/pairs", lambda got: got["pairs"])["pairs"][0].values()} == {
        "oak",
        "elm",
    }
    vote = {"winner": "oak", "loser": "elm"}
    assert api.post(f"{board}/events", json=vote, headers={"Duelrank-Vote": "1"}).is_success
    assert api.until(f"{board}/ranking", lambda page: page["events"])["items"][0]["item"] == "oak"


@everywhere
def test_a_name_that_is_taken_changes_nothing(serve, store):
    api = serve(store, schedule=False)
    api.post(BOARDS, json={"name": "trees"}).raise_for_status()
    before = store.config("trees")
    answer = api.post(BOARDS, json={"title": "Trees", "items": ["oak"]})
    assert (answer.status_code, answer.json()["error"]["code"]) == (409, "exists")
    assert (store.config("trees"), len(read_ledger(store, "trees").names)) == (before, 0)


def test_a_bad_part_leaves_no_board(serve):
    api = serve(schedule=False)
    for part, cause in [
        ({"title": " "}, "a title or a name"),
        ({"title": "x" * 300}, "over 256 characters"),
        ({"name": "a/b"}, "cannot name a board"),
        ({"view": {"tpo": 1}}, "use top"),
        ({"view": {"window": "1d"}, "settings": {"keep": []}}, "needs time"),
        ({"items": ["elm", OAK | {"link": "javascript:x"}]}, "item 2: link"),
        ({"items": "oak"}, "array"),
        ({"colour": 1}, "colour"),
    ]:
        answer = api.post(BOARDS, json={"title": "Trees"} | part)
        assert (answer.status_code, cause in answer.text) == (422, True), answer.text
    assert api.store.boards() == []


def test_only_an_operator_starts_a_board_or_reads_options(serve):
    api = serve(schedule=False, token="t" * 32)
    api.post(BOARDS, json={"title": "Trees"}).raise_for_status()
    del api.headers["Authorization"]
    assert api.post(BOARDS, json={"title": "Shrubs"}).status_code == 401
    assert api.get(f"{BOARDS}/trees/views").status_code == 401


def test_titles_that_a_name_cannot_spell_get_different_names():
    titles = ["排行", "榜单", "排行 2027", "榜单 2027", "!!", "a" * 70, "a" * 71]
    names = set(map(name_for, titles))
    assert len(names) == len(titles)
    assert max(map(len, names)) <= 64
    assert name_for("Anna's Straße") == "annas-strasse"


@everywhere
def test_posted_teams_orders_and_scores_are_retracted_in_any_spelling(serve, store):
    api = serve(store, schedule=False)
    games = [
        {"winner": ["ana", "bo"], "loser": ["cy", "di"]},
        {"a": ["ana", "bo"], "b": "cy", "a_score": 0, "b_score": 0},
        {"a": "di", "b": "ana", "a_score": 3, "b_score": 1},
        {"order": ["ana", "bo", "cy", "di"], "places": [1, 2, 2, 4]},
        {"order": ["ana"], "unplaced": ["bo", "cy"]},
    ]
    undone = [
        {"winner": ["bo", "ana"], "loser": ["di", "cy"]},
        {"a": "cy", "b": ["bo", "ana"], "a_score": 0, "b_score": 0},
        {"a": "ana", "b": "di", "a_score": 1, "b_score": 3},
        {"order": ["ana", "cy", "bo", "di"], "places": [1, 2, 2, 3]},
        {"order": ["ana"], "unplaced": ["cy", "bo"]},
    ]
    for events, left in ((games, 5), ([each | {"retract": True} for each in undone], 0)):
        assert api.post(f"{BOARDS}/b/events", json=events).json()["accepted"] == 5
        assert read_ledger(store, "b").tallies().size == left


def test_items_are_described_after_the_start_too(serve):
    api = serve(schedule=False)
    assert api.post(f"{BOARDS}/b/items", json=["elm", OAK]).json() == {"accepted": 2}
    assert read_ledger(api.store, "b").item_details["link"].to_list() == [OAK["link"]]
