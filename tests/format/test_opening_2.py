"""Every release opens what store format 2 wrote. If this fails, mend the code and not the files."""

import json
from pathlib import Path

import pytest

from duelrank.errors import FitError
from duelrank.readers.options import ReadOptions
from duelrank.scheduler.compaction import compact
from duelrank.storage.contents import pack_snapshot
from duelrank.storage.replica import read_ledger
from duelrank.views.view import View
from duelrank_consumers.files import load
from duelrank_consumers.kafka.positions import positions_in
from tests.engine.scheduler.rig import commit_of
from tests.format.contents import BOARD
from tests.format.results import stored

FOLDER = Path(__file__).parent / "2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture
def folder():
    return FOLDER


def without_later_options(found, expected):
    if not isinstance(expected, dict):
        return found
    return {name: without_later_options(found[name], value) for name, value in expected.items()}


def assert_whole(store):
    found = stored(store)
    found["config"] = without_later_options(found["config"], EXPECTED["config"])
    for part, expected in EXPECTED.items():
        assert found[part] == expected, part


def test_the_board_has_every_kind_of_result():
    sides = [each["sides"] for each in EXPECTED["results"]]
    assert {(len(each), max(len(team) for team, _, _ in each)) for each in sides} == {
        *[(2, 1), (2, 2), (2, 3), (5, 1), (3, 2)]
    }
    assert [0, 0] in [[score for _, _, score in each] for each in sides]
    assert any(place is None for each in sides for _, place, _ in each)
    assert any(each["time"] < EXPECTED["horizon"] for each in EXPECTED["results"])
    assert EXPECTED["unmatched"] > 0
    assert EXPECTED["repeats"] == [3, 1]
    assert [each["item"] for each in EXPECTED["details"]] == ["elm", "fir", "oak"]


def test_everything_is_as_stored(old):
    assert old.boards() == [BOARD]
    assert_whole(old)


def test_every_view_is_fitted_or_refuses_line_ups_by_name(old):
    ledger, views = read_ledger(old, BOARD), dict(old.config(BOARD).views)
    for name, cause in [("spectral", "teams need method mle"), ("probit", "needs the link logit")]:
        with pytest.raises(FitError, match=cause):
            View(ledger, views.pop(name)).refit()
    assert len(views) == 5
    for name, options in views.items():
        ranking = View(ledger, options).refit()
        assert ranking.summary["fit"]["converged"], name
        assert ranking.table["score"].is_finite().all(), name
        assert {"oak", "elm", "ash"} <= set(ranking.table["item"]), name
        assert "box" not in ranking.table["item"], name  # It was erased.


def test_a_compaction_keeps_it_whole(old):
    snapshot, last = pack_snapshot(read_ledger(old, BOARD).snapshot()), old.status(BOARD).last
    compact(old, old.acquire(BOARD, "tester", []), snapshot, last)
    assert old.status(BOARD).log_deltas == 0
    assert_whole(old)


def test_sources_resume_where_they_were(old):
    positions = positions_in("votes", old.positions(BOARD))
    assert {partition: at.offset for partition, at in positions.items()} == {0: 104, 1: 33, 2: 25}
    assert load(old, BOARD, [str(FOLDER / "results.csv")], ReadOptions()) == 0


def test_a_stored_event_id_still_counts_once(old):
    event = {"winner": "oak", "loser": "elm"}
    # A line-up's in the snapshot, and a pair's in the log.
    old.commit(BOARD, commit_of(event | {"event_id": "v-80"}, event | {"event_id": "v-108"}))
    assert stored(old)["results"] == EXPECTED["results"]
    old.commit(BOARD, commit_of(event | {"event_id": "new"}))
    assert stored(old)["results"] != EXPECTED["results"]
