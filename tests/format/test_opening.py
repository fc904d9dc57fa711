"""Every release opens what store format 1 wrote. If this fails, mend the code and not the files."""

import json
from pathlib import Path

import pytest

from duelrank.publishing import Reader
from duelrank.readers.options import ReadOptions
from duelrank.storage import format1
from duelrank_consumers.files import load
from duelrank_consumers.kafka.positions import positions_in
from tests.engine.scheduler.rig import commit_of, running
from tests.format import contents
from tests.format.contents import BOARD
from tests.servers.support import wait_until

FOLDER = Path(__file__).parent / "1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())

# A backup holds neither a log nor what was published.
only_stores = pytest.mark.parametrize("old", ["sqlite", "redis"], indirect=True)


@pytest.fixture
def folder():
    return FOLDER


def rankings(store):
    return {view: contents.ranking(store, view) for view in EXPECTED["rankings"]}


def roughly(row):
    return row | {name: pytest.approx(row[name], 1e-4) for name in ("rating", "se") if row[name]}


def without_hidden_results(ranking):
    """Format 1's release counted them in the totals. The view is `default`, which hides yew."""
    rows = {row["item"]: dict(row) for row in ranking["items"]}
    events = ranking["events"]
    for tally in EXPECTED["tallies"]:
        sides = [tally[side].replace("Quercus", "oak") for side in "ab"]
        counted = tally.get("voter") != "u3" and tally["outcome"] != 3 and tally["weight"] > 0
        if "yew" in sides and counted:
            other = 1 - sides.index("yew")
            result = (
                "ties" if tally["outcome"] == 2 else ["losses", "wins"][tally["outcome"] == other]
            )
            rows[sides[other]][result] -= tally["weight"]
            events -= tally["weight"]
    return {"events": events, "items": list(rows.values())}


def test_the_board_uses_every_dimension_setting_and_option():
    columns = {column for tally in EXPECTED["tallies"] for column in tally}
    assert columns >= {"time", "voter", "tag:category", "feature:length", "weight"}
    assert EXPECTED["unmatched"] == 1
    assert any(
        tally["time"] < EXPECTED["horizon"] and "voter" not in tally
        for tally in EXPECTED["tallies"]
    )
    assert set(EXPECTED["settings"]) == set(format1.SETTINGS)
    options = {option for view in EXPECTED["views"].values() for option in view}
    assert options == set(format1.VIEW)


def test_tallies_settings_views_positions_and_dead_letters_are_as_stored(old):
    assert old.boards() == [BOARD]
    for part, found in contents.stored(old).items():
        assert found == EXPECTED[part], part


@only_stores
def test_the_board_is_a_snapshot_and_a_log(old):
    status = old.status(BOARD)
    assert (status.manifest.chunks, status.log_deltas) == (1, 3)


def test_sources_resume_where_they_were(old):
    positions = positions_in("votes", old.positions(BOARD))
    assert {partition: at.offset for partition, at in positions.items()} == {0: 102, 1: 24}
    assert load(old, BOARD, [str(FOLDER / "results.csv")], ReadOptions()) == 0


def test_a_stored_event_id_still_counts_once(old):
    old.commit(BOARD, commit_of(*EXPECTED["repeats"]))
    assert contents.tallies(old) == EXPECTED["tallies"]
    old.commit(BOARD, commit_of(EXPECTED["repeats"][0] | {"event_id": "new"}))
    assert contents.tallies(old) != EXPECTED["tallies"]


@only_stores
def test_what_was_published_can_be_read(old):
    assert sorted(old.published(BOARD)) == sorted(EXPECTED["rankings"])
    assert rankings(old) == EXPECTED["rankings"]
    assert contents.reports(old) == EXPECTED["reports"]
    assert len(Reader(old, BOARD, "default", operator=True).pairs(2)) == 2
    head = json.loads(old.head(BOARD, "default"))
    assert [row["item"] for row in head["items"][:3]] == EXPECTED["reports"]["leaders"]


def test_a_scheduler_publishes_the_same_rankings(old):
    def versions():
        heads = (old.head(BOARD, view) for view in EXPECTED["rankings"])
        return [json.loads(head)["version"] if head else 0 for head in heads]

    before = versions()
    with running(old):
        wait_until(lambda: all(new > last for new, last in zip(versions(), before, strict=True)))
    for view, found in rankings(old).items():
        expected = EXPECTED["rankings"][view]
        if "hidden" in EXPECTED["views"].get(view, {}):
            expected = without_hidden_results(expected)
        assert found["events"] == expected["events"], view
        assert found["items"] == list(map(roughly, expected["items"])), view


@only_stores
def test_a_name_can_be_erased_from_it(old, tmp_path):
    old.erase(BOARD, "item", "érable")
    with running(old):
        wait_until(lambda: not old.config(BOARD).erasing)
    before = EXPECTED["rankings"]["default"]["items"]
    expected = {row["item"]: row["rating"] for row in before if row["item"] != "érable"}
    found = {row["item"]: row["rating"] for row in contents.ranking(old, "default")["items"]}
    assert found == pytest.approx(expected, 1e-4)
    assert not any("érable".encode() in file.read_bytes() for file in tmp_path.glob("store.*"))
