"""An erased name leaves every byte that is stored, and no other rating moves."""

from contextlib import closing
from pathlib import Path

import pytest
import redis
from pytest import approx

import duelrank
from duelrank.options import BoardSettings, ViewOptions
from duelrank.publishing import Reader
from duelrank.publishing.editions import Edition, Missing
from duelrank.publishing.heads import CANDIDATES, unpack_rows
from duelrank.storage.backup import Backup
from duelrank.storage.errors import Unavailable
from duelrank.storage.format import unpack
from duelrank.storage.letters import DeadLetter, mentioning, pack_letters
from tests.engine.scheduler.rig import Stepper, feed, win
from tests.servers.support import wait_until

ITEM, VOTER = "Zq7-Wjx", "Kv9-Xpf"
EVENTS = [
    *[win("oak", "elm", voter="ana", tags={"soil": "clay"})] * 3,
    *[win("elm", "ash", voter=VOTER), win("ash", "oak", voter=VOTER)] * 2,
    *[win(ITEM, "oak", voter="ana", tags={"soil": "clay"})] * 4,
    win("elm", ITEM, voter="bo"),
]
OPTIONS = [
    {},
    {"hidden": [ITEM], "exclude_voters": [VOTER]},
    {"hidden": ["ash"]},
    {"anchor": {ITEM: 1500}, "split": "soil"},
    {"aliases": {ITEM: "ash"}},
    {"aliases": {"ash": ITEM}},
]


def letter(payload):
    return DeadLetter("http", "line 1", "it is bad", payload, 0.0)


def ratings(rows):
    return {row["item"]: row["rating"] for row in rows if row["item"] != ITEM}


def shown(store, operator=False):
    return ratings(Reader(store, "b", "default", operator=operator).page(99)["items"])


def raw_bytes(location):
    if "://" not in location:
        return b"".join(file.read_bytes() for file in Path(location).parent.glob("duelrank.db*"))
    with closing(redis.Redis.from_url(location)) as server:
        server.config_set("rdbcompression", "no")
        try:
            return b"".join(server.dump(key) for key in server.scan_iter())
        finally:
            server.config_set("rdbcompression", "yes")


def decoded(store):
    status, checkpoint = store.checkpoint("b")
    blobs = [delta.data for delta in store.deltas("b", 1, status.last.number)]
    blobs += [store.chunk("b", status.manifest.generation, 0), Backup.of(store, "b").snapshot]
    frames = [frame for blob in filter(None, blobs) for frame in unpack(blob).values()]
    for view in store.published("b"):
        if edition := Edition.open(store, "b", view):
            frames += map(edition.whole, edition.manifest.frames)
            frames += map(unpack_rows, store.blobs("b", view, [CANDIDATES]))
    return repr([checkpoint, *(frame.rows() for frame in frames)])


def traces(store, location):
    found = decoded(store).encode(), raw_bytes(location)
    return [name.encode() in each for name in (ITEM, VOTER) for each in found]


@pytest.fixture
def board(store):
    board = Stepper(store)
    letters = [letter(f'{{"a": "{ITEM}", "voter": "{VOTER}"}}'), letter("oak")]
    feed(store, *EVENTS, dead_letters=letters)
    return board


def erase_both(store):
    store.erase("b", "item", ITEM)
    store.erase("b", "voter", VOTER)


@pytest.mark.parametrize("options", OPTIONS)
def test_erasure_leaves_no_trace_and_moves_no_rating(store, store_location, board, options):
    store.put_view("b", "default", ViewOptions.parse(options))
    store.put_view("b", "plain", ViewOptions())
    board.step()
    board.step(after=9)
    before = shown(store)
    assert all(traces(store, store_location))
    erase_both(store)
    board.step()
    assert not any(traces(store, store_location))
    assert store.dead_letters("b") == ([letter("oak")], 1)
    assert not store.config("b").erasing
    assert shown(store) == approx(before, abs=1e-3)
    assert len(Reader(store, "b", "default", operator=False).item("oak")["history"]) > 1

    unnamed = {name: value for name, value in options.items() if ITEM not in str(value)}
    store.put_view("b", "default", ViewOptions.parse(unnamed | {"exclude_voters": []}))
    Stepper(store).step()
    assert shown(store) == approx(before, abs=1e-3)


@pytest.mark.parametrize("step", ["publish", "put_chunk", "switch", "trim", "sweep", "_scrub"])
def test_the_next_scheduler_finishes_an_erasure(store, store_location, board, monkeypatch, step):
    def fail(*_):
        raise Unavailable("down")

    board.step()
    store.put_view("b", "default", ViewOptions(prior=0, where={"soil": "clay"}))  # It cannot fit.
    erase_both(store)
    with monkeypatch.context() as patch:
        patch.setattr(store, step, fail)
        if step == "publish":
            with pytest.raises(Unavailable):
                board.step()
        else:
            board.step()
    assert store.config("b").erasing
    feed(store, win("oak", "elm"))
    Stepper(store).step()
    assert not any(traces(store, store_location))


def test_an_erasure_leaves_the_log_of_a_busy_board(store, store_location, board, monkeypatch):
    switch = store.switch
    monkeypatch.setattr(store, "switch", lambda *to: [feed(store, win("oak", "elm")), switch(*to)])
    erase_both(store)
    board.step()
    assert (store.status("b").log_deltas, any(traces(store, store_location))) == (1, False)
    feed(store, win("oak", "elm"))
    board.step()
    assert Reader(store, "b", "default", operator=True).head()["events"] == len(EVENTS) + 2


def test_a_board_whose_table_lags_its_head_is_erased_too(store, store_location, board, monkeypatch):
    monkeypatch.setattr("duelrank.publishing.publisher.FEW_ITEMS", 1)
    monkeypatch.setattr("duelrank.publishing.pace.SHARE", 1)
    for change in (id, erase_both):
        change(store)
        wait_until(lambda: not board.step() and not board.worker._outlets.pending)
    assert not any(traces(store, store_location))
    assert len(Reader(store, "b", "default", operator=False).item("oak")["history"]) == 2


def test_nobody_is_served_an_erased_name_and_a_later_event_starts_afresh(store, board, monkeypatch):
    monkeypatch.setattr("duelrank.publishing.reader.PATIENCE", 0)
    board.step()
    store.erase("b", "item", ITEM)
    with pytest.raises(Missing):
        shown(store, operator=True)
    feed(store, win("oak", ITEM))
    board.step()
    row = Reader(store, "b", "default", operator=True).item(ITEM)["item"]
    assert (row["wins"], row["losses"]) == (0, 1)


def test_an_item_that_was_hidden_by_an_erased_old_name_can_be_shown_again(store, board):
    store.put_view("b", "default", ViewOptions(hidden=(ITEM,), aliases={ITEM: "ash"}))
    store.erase("b", "item", ITEM)
    board.step()
    assert set(shown(store)) == {"oak", "elm"}
    store.put_view("b", "default", ViewOptions())
    board.step()
    assert set(shown(store)) == {"oak", "elm", "ash"}


def test_a_name_that_is_hidden_or_banned_again_stays_out_of_a_replay(store, board):
    options = ViewOptions(hidden=(ITEM,), exclude_voters=(VOTER,))
    store.put_view("b", "default", options)
    erase_both(store)
    store.put_view("b", "default", options)
    feed(store, *EVENTS)
    for _ in range(2):
        board.step()
        head = Reader(store, "b", "default", operator=False).head()
        assert (head["events"], {row["item"] for row in head["items"]}) == (6, {"oak", "elm"})
        erase_both(store)


@pytest.mark.parametrize("store_location", ["sqlite", "cluster"], indirect=True)
def test_a_ban_on_the_board_reaches_every_view_and_outlasts_erasure(store, board):
    store.put_view("b", "v", ViewOptions(exclude_voters=("bo",)))
    store.put_settings("b", BoardSettings(banned_voters=(VOTER,)))
    for _ in range(2):
        board.step()
        readers = [Reader(store, "b", view, operator=True) for view in ("default", "v")]
        assert [reader.head()["events"] for reader in readers] == [8, 7]
        store.erase("b", "voter", VOTER)
    assert VOTER not in decoded(store).partition("dead_letters")[0]


@pytest.mark.parametrize("options", [*OPTIONS, {"banned_voters": [VOTER]}])
def test_a_python_board_erases_too(options):
    board = duelrank.Board(**options)
    board.add(EVENTS)
    before = ratings(board.refit().table.to_dicts())
    board.erase_item(ITEM)
    board.erase_voter(VOTER)
    board.configure(exclude_voters=[], banned_voters=[], top=2)
    ranking = board.refit()
    assert ratings(ranking.table.to_dicts()) == approx(before, abs=1e-3)
    told = [ranking.document(), board.voters().rows(), board.opponents("oak").rows()]
    assert "' " not in repr([told, board.suggest(50)])
    held = repr([told, board._view.options, board._ledger.settings, board._ledger.details.rows()])
    assert ITEM not in held + repr(board._ledger.names.values.to_list())
    assert VOTER not in held


@pytest.mark.parametrize(
    ("name", "payload", "holds"),
    [
        ("é/😀", r'{"a": "\u00e9\/\ud83d\ude00"}', True),
        ("é", "e\u0301,oak,a", True),
        ('the "oak"', '"the ""oak""",elm', True),
        ("x" * 200, "x" * 40, True),
        ("u1", '{"voter": "u12"}', False),
    ],
)
def test_a_dead_letter_holds_a_name_in_any_spelling(name, payload, holds):
    assert mentioning(name)(*pack_letters([letter(payload)])) == holds
