"""What is said about items, from its declaration through a store to a ledger."""

import pytest

from duelrank.errors import InputError
from duelrank.events.items import ATTRIBUTES, DESCRIPTION_LENGTH, URL_LENGTH, declared
from duelrank.ledger.erasure import Erasure
from duelrank.options import BoardSettings
from duelrank.storage.backup import Backup
from duelrank.storage.base import Commit
from duelrank.storage.format import pack_tallies
from duelrank.storage.log import random_id
from duelrank.storage.replica import read_ledger
from tests.engine.ledger.test_lineups import batch, game, ledger_of, stored

OAK = {
    "name": "oak",
    "description": "<b>é</b>\nsecond line",
    "link": "HTTPS://example.org/?a=1",
    "image": "http://example.org/é.png",
    "attributes": {"kind": "tree", "rings": 300, "old": True, "none": None},
}


def said(ledger):
    rows = ledger.item_details.to_dicts()
    return {ledger.names.values[row.pop("item")]: row for row in rows}


def test_details_pass_through_the_log_a_backup_and_its_snapshot(store, tmp_path):
    store.create("b", BoardSettings())
    for tallies in (batch(game("a b c")), declared(["elm", OAK]), batch(game("a b"))):
        store.commit("b", Commit(random_id(), pack_tallies(tallies)))
    Backup.of(store, "b").write(tmp_path / "b.backup")
    Backup.read(tmp_path / "b.backup").restore(store, "c")
    pairs = [("kind", "tree"), ("rings", "300"), ("old", "true")]
    oak = {field: OAK[field] for field in ("description", "link", "image")}
    oak["attributes"] = [{"name": name, "value": value} for name, value in pairs]
    assert said(read_ledger(store, "b")) == said(read_ledger(store, "c")) == {"oak": oak}
    assert len(read_ledger(store, "c").lineups) == 1


def test_an_object_replaces_details_and_a_name_leaves_them():
    ledger = ledger_of(declared([OAK]))
    before = ledger.details_revision, ledger.batches
    ledger.add(declared(["oak"]))
    ledger.add(declared([OAK]))
    assert (ledger.details_revision, ledger.batches) == before
    ledger.add(declared([OAK, {"name": " oak", "description": "tall"}]))
    assert list(said(ledger)["oak"].values()) == ["tall", None, None, []]
    assert ledger.details_revision > before[0]
    assert ledger.batches > before[1]
    ledger.add(declared([{"name": "oak"}]))
    assert said(ledger) == {}


def test_details_follow_their_item_when_a_snapshot_renumbers_it():
    ledger = ledger_of(batch(game("a b")), declared([OAK]), batch(game("a b", weight=-1.0)))
    assert stored(ledger).item_details["item"].to_list() == [0]
    assert said(stored(ledger)) == said(ledger)


def test_erasure_removes_them():
    ledger = ledger_of(declared([OAK, {"name": "elm", "description": "stays"}]))
    before = ledger.details_revision
    ledger.erase(Erasure("item", "oak"))
    assert list(said(ledger)) == list(said(stored(ledger))) == ["elm"]
    assert ledger.details_revision > before


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"name": None}, "name is missing"),
        ({"colour": "red"}, "'colour' is not a field"),
        ({"description": 7}, "description must be text"),
        ({"description": "\ud800"}, "description is not valid Unicode"),
        ({"description": "x" * (DESCRIPTION_LENGTH + 1)}, "description is over 20,000"),
        ({"link": "javascript:alert(1)//https://example.org"}, "link .* must start with http"),
        ({"link": "//example.org"}, "link .* must start with http"),
        ({"link": "https://"}, "link .* must start with http"),
        ({"link": "https://example.org/\0"}, "link .* must start with http"),
        ({"image": "data:image/png;base64,AAAA"}, "image .* must start with http"),
        ({"image": "https://example.org/" + "x" * URL_LENGTH}, "image is over 2,048"),
        ({"attributes": ["tree"]}, "attributes must be an object"),
        ({"attributes": {"kind": ["tree"]}}, "attribute 'kind' must be text"),
        ({"attributes": dict.fromkeys(range(ATTRIBUTES + 1), 1)}, "an item has at most 32"),
    ],
)
def test_bad_details_are_refused_with_their_place(bad, cause):
    with pytest.raises(InputError, match=f"item 2: {cause}"):
        declared(["elm", OAK | bad])
