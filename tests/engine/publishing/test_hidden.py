"""What the public can read of a board does not add up to a hidden item's figures."""

from collections import defaultdict

import pytest
from pytest import approx

import duelrank
from duelrank.options import DAY, ViewOptions
from duelrank.publishing import Reader
from duelrank.publishing.editions import Missing
from duelrank.publishing.reader import view_names
from tests.engine.scheduler.rig import Stepper, feed, head, win

KNOWN = [win(a, b, time=DAY, tags={"soil": "clay"}) for a, b in ["xy", "xy", "yz", "zx", "yz"]]
SECRET = [
    *[win("secret", "x", time=3 * DAY, tags={"soil": "clay"})] * 6,
    win("y", "secret", tags={"soil": "peat"}),
]
VIEWS = {
    "default": {},
    "parts": {"split": "soil"},
    "timed": {"half_life": "90d"},
    "anchored": {"anchor": {"secret": 1500}},
    "renamed": {"aliases": {"secret": "launch"}},
}


@pytest.fixture
def board(store):
    board = Stepper(store)
    for name, options in VIEWS.items():
        store.put_view("b", name, ViewOptions.parse(options))
    feed(store, *KNOWN, *SECRET)
    board.step()
    store.put_view("b", "hides", ViewOptions(hidden=("secret", "secrte")))
    return board


def read(store, view, operator=False):
    return Reader(store, "b", view, operator=operator)


def test_no_view_gives_what_another_hides(store, board):
    board.step()
    names = view_names(store, "b", operator=False)
    assert set(names) == {*VIEWS, "hides", "parts:clay"}
    for view in names:
        for document in (read(store, view).page(), head(store, view)):
            rows = document["items"]
            assert [row["rank"] for row in rows] == [1, 2, 3]
            assert sum(row["rating"] for row in rows) == approx(3000)
            assert document["events"] == sum(row["wins"] for row in rows) == 5
            assert sum(row["losses"] for row in rows) == 5
            assert document["span"]["last"] == "1970-01-02"
            assert not any(word in str(document["notes"]) for word in ("hidden", "no time"))
        history = defaultdict(list)
        for item in "xyz":
            for point in read(store, view).item(item)["history"]:
                history[point["time"]].append(point)
        assert len(history) == (1 if view == "hides" else 2)
        for points in history.values():
            assert sum(point["rating"] for point in points) == approx(3000)
            assert sorted(point["rank"] for point in points) == [1, 2, 3]


def test_an_operator_sees_what_only_another_view_hides(store, board):
    board.step()
    assert len(read(store, "default", operator=True).item("secret")["history"]) == 2
    assert read(store, "parts:peat", operator=True).head()["events"] == 1
    assert "parts:peat" in view_names(store, "b", operator=True)
    assert store.head("b", "_default") is None
    store.delete_view("b", "hides")
    board.step()
    assert read(store, "default").head()["events"] == 12
    assert "_default" not in store.published("b")


def test_what_was_published_before_is_not_served(store, board, monkeypatch):
    monkeypatch.setattr("duelrank.publishing.reader.PATIENCE", 0)
    with pytest.raises(Missing):
        read(store, "default")


def test_only_an_operator_is_told_of_a_name_that_matches_nothing(store, board):
    store.put_view("b", "ban", ViewOptions(exclude_voters=("Ana",)))
    feed(store, win("x", "y", voter="ana"))
    board.step()
    for view, note in (
        ("hides", "'secrte' in hidden matches no event so far; the nearest is 'secret'."),
        ("ban", "'Ana' in exclude_voters matches no event so far; the nearest is 'ana'."),
    ):
        assert note in read(store, view, operator=True).page()["notes"]
        assert "match" not in str([read(store, view).page()["notes"], head(store, view)["notes"]])


def test_only_an_operator_is_told_why_a_fit_failed(store, board):
    store.put_view("b", "flat", ViewOptions(prior=0, where={"soil": "clay"}, hidden=("secret",)))
    board.step()
    assert "unbeaten" not in head(store, "flat")["error"]["message"]
    for operator, cause in ((True, "a hidden item is unbeaten"), (False, "^this view has no rank")):
        with pytest.raises(duelrank.Error, match=cause):
            read(store, "flat", operator)


def test_a_group_of_hidden_items_takes_no_number():
    events = [*KNOWN, *[win("secret", "other")] * 2, win("p", "q")]
    assert set(duelrank.rank(events, hidden=["secret", "other"]).table["group"]) == {0, 1}
