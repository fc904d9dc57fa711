"""An erased old name stays with the item that it was merged into, whatever that is called later."""

import pytest

from duelrank.options import BoardSettings, ViewOptions, is_token


@pytest.mark.parametrize(
    ("edits", "home"),
    [
        ([{"oak": "Quercus"}], "Quercus"),
        ([{"oak": "Quercus"}, {}], "oak"),
        ([{"oak": "Quercus"}, {"oak": "Eiche"}], "Eiche"),
        ([{"oak": "Quercus"}, {"oak": "Quercus", "Quercus": "Eiche"}, {}], "oak"),
        ([{"oak": "elm"}, {"ash": "elm", "oak": "elm", "yew": "elm"}, {"ash": "elm"}], "oak"),
        ([{"elm": "oak"}, {"ash": "oak", "elm": "oak"}, {"ash": "yew"}], "oak"),
    ],
)
def test_it_follows_renames_and_merges_and_their_undoing(store, edits, home):
    store.create("b", BoardSettings())
    store.put_view("b", "default", ViewOptions(aliases={"ash": "oak", "old": "oak"}))
    store.erase("b", "item", "old")
    for aliases in edits:
        store.put_view("b", "default", ViewOptions(aliases=aliases))
        store.erase("b", "item", "another")
    found = store.config("b").views["default"].aliases
    assert [new for old, new in found.items() if is_token(old)] == [home]
    assert {k: v for k, v in found.items() if not is_token(k)} == ViewOptions(
        aliases=edits[-1]
    ).aliases


def test_two_erased_names_of_one_item_stay_together(store):
    store.create("b", BoardSettings())
    store.put_view("b", "default", ViewOptions(aliases={"old": "oak"}))
    store.erase("b", "item", "old")
    store.put_view("b", "default", ViewOptions(aliases={"oak": "Quercus"}))
    store.erase("b", "item", "oak")
    for aliases in ({"Quercus": "Eiche"}, {}):
        store.put_view("b", "default", ViewOptions(aliases=aliases))
    assert list(store.config("b").views["default"].aliases.values()) == ["Quercus"] * 2
