"""One board's worker, stepped by hand."""

import numpy as np
import pytest
from prometheus_client import REGISTRY

import duelrank
from duelrank.events.tallies import Tallies
from duelrank.ledger.ledger import Ledger
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage.errors import Fenced
from duelrank.storage.format import pack_tallies
from duelrank.storage.joining import joined
from duelrank.storage.log import Commit
from duelrank.storage.replica import read_ledger
from duelrank.views.view import View
from tests.engine.scheduler.rig import Stepper, feed, head, items, tallies_of, win, wins


def test_an_empty_board_publishes_once(store):
    board = Stepper(store)
    assert board.step()
    assert (head(store)["events"], items(store)) == (0, [])
    assert not board.step(after=60)


def test_the_published_scores_are_those_of_a_batch_fit(store):
    random, board, events = np.random.default_rng(0), Stepper(store), []
    for round in range(12):
        events += (new := [win(*random.choice(8, 2, replace=False).tolist()) for _ in range(9)])
        feed(store, *new)
        if round % 3 == 0:
            board.step(after=4 * (round % 2))
            board.step(after=4 * (round % 2))
    board.step()
    board.step(after=2)
    expected = duelrank.rank(events).table
    assert store.status("b").manifest.chunks
    assert items(store) == expected["item"].to_list()
    assert [row["score"] for row in head(store)["items"]] == pytest.approx(
        expected["score"], abs=1e-6
    )


def test_a_rough_fit_is_refitted_once_when_the_board_is_quiet(store, monkeypatch):
    monkeypatch.setattr(View, "exact", False)
    board = Stepper(store)
    feed(store, win("a", "b"))
    assert [board.step(after) for after in (0, 0.5, 0.6, 9)] == [True, False, True, False]


def test_joined_deltas_add_up_like_separate_ones(monkeypatch):
    monkeypatch.setattr("duelrank.storage.joining.CELLS", 30)
    deltas = [
        tallies_of(win("a", "b"), win("c", "a")),
        tallies_of(win("c", "b", weight=3, event_id=1)),
        tallies_of(win("b", "c", event_id=1), win("d", "a", tags={"t": "x"})),
        Tallies.of_items(["z"]),
        *[tallies_of(win("a", "b", voter="v", time=10**9), win("a", "b", retract=True))] * 4,
    ]
    apart, together = Ledger(BoardSettings()), Ledger(BoardSettings())
    for ledger, batches in ((apart, deltas), (together, list(joined(deltas)))):
        for batch in batches:
            ledger.add(batch)
    assert 3 < len(batches) < len(deltas)
    assert together.tallies().rows.equals(apart.tallies().rows)
    assert together.names.values.equals(apart.names.values)
    assert (together.repeats.dropped, together.declared.tolist()) == (1, apart.declared.tolist())


def test_views_and_parts_follow_the_options(store):
    board = Stepper(store)
    feed(store, win("a", "b", tags={"t": "x"}), win("c", "a", tags={"t": "y z"}))
    store.put_view("b", "v", ViewOptions(split="t"))
    board.step()
    assert store.published("b") == ["default", "v", "v:x", "v:y z"]
    assert items(store, "v:y z") == ["c", "a"]
    untouched = head(store)["version"]

    store.put_view("b", "v", ViewOptions(split="t", where={"t": "x"}, aliases={"b": "d"}))
    board.step()
    assert store.published("b") == ["default", "v", "v:x"]
    assert items(store, "v:x") == ["a", "d"]
    assert head(store)["version"] == untouched

    store.delete_view("b", "v")
    Stepper(store).step()
    assert store.published("b") == ["default"]


def test_narrower_settings_merge_tallies_in_memory_and_in_the_store(store):
    board = Stepper(store)
    feed(store, *(win("a", "b", voter=voter) for voter in "uvw"))
    store.put_view("b", "v", ViewOptions(exclude_voters=("u",)))
    board.step()
    store.put_settings("b", BoardSettings(keep=()))
    board.step()
    assert head(store)["events"] == 3
    assert "needs voter" in head(store, "v")["error"]["message"]
    store.put_settings("b", BoardSettings())
    assert len(read_ledger(store, "b")) == 1


def test_a_failing_view_harms_no_other_and_recovers(store, monkeypatch):
    refit = View.refit
    monkeypatch.setattr(View, "refit", lambda view: 1 / 0 if view.options.top == 1 else refit(view))
    board = Stepper(store)
    store.put_view("b", "bug", ViewOptions(top=1))
    store.put_view("b", "flat", ViewOptions(prior=0))
    feed(store, win("a", "b"))
    board.step()
    assert "unexpectedly" in head(store, "bug")["error"]["message"]
    assert "unbeaten" in head(store, "flat")["error"]["message"]
    assert items(store) == ["a", "b"]
    assert not board.step(after=9)
    monkeypatch.undo()
    feed(store, win("b", "a"))
    board.step()
    assert head(store, "bug")["events"] == head(store, "flat")["events"] == 2


def test_ids_and_declared_items_survive_compaction_and_restart(store):
    board = Stepper(store)
    feed(store, win("a", "b", event_id="1"))
    store.commit("b", Commit("items", pack_tallies(Tallies.of_items(["z"]))))
    board.step()
    board.step(after=9)
    assert store.status("b").log_deltas == 0
    feed(store, win("a", "b", event_id="1"), win("b", "a", event_id="2"))
    assert wins(store) == {("a", "b"): 1, ("b", "a"): 1}
    assert len(read_ledger(store, "b").declared) == 1


def test_a_restart_starts_from_the_published_scores(store, monkeypatch):
    feed(store, win("a", "b"))
    Stepper(store).step()
    starts = []
    monkeypatch.setattr(View, "start_from", lambda _, scores, prior: starts.append(scores))
    Stepper(store).step()
    assert starts[0].rows() == [(row["item"], row["score"]) for row in head(store)["items"]]


def test_a_stale_worker_changes_nothing(store):
    stale = Stepper(store)
    stale.step()
    Stepper(store)
    feed(store, win("a", "b"))
    with pytest.raises(Fenced):
        stale.step(after=9)
    assert (head(store)["events"], store.status("b").log_deltas) == (0, 1)


def test_metrics_follow_the_board_and_leave_with_it(store):
    def sample(name, **labels):
        return REGISTRY.get_sample_value(f"duelrank_{name}", {"board": "b", **labels})

    Stepper(store).worker.close()
    board = Stepper(store)
    store.put_view("b", "one", ViewOptions(top=1, split="t"))
    feed(store, win("a", "b", event_id=1, tags={"t": "x"}))
    board.step()
    feed(store, win("a", "b", event_id=1), win("b", "a", weight=5))
    board.step()
    assert sample("events_duplicate_total") == sample("event_to_board_seconds_count") == 1
    assert sample("log_deltas") == sample("tallies") == 2
    assert sample("top_churn_total", view="one") == sample("fit_converged", view="one") == 1
    assert sample("refit_seconds_count", view="one") == 2
    assert sample("fit_converged", view="one:x") is None
    board.worker.close()
    assert sample("tallies") is sample("fit_converged", view="one") is None


def test_polls_thin_out_as_a_board_stays_quiet_and_among_many_boards(store):
    board, times = Stepper(store), []
    feed(store, win("a", "b"))
    assert board.worker.turn() == (0.1, 0.1)
    while board.now < 60:
        rest = board.worker.turn()
        times.append(board.now)
        board.now += rest.most
    assert (rest, len(times) < 30) == ((0, 5), True)
    assert any(1 <= time <= 1.1 for time in times)  # when a rough fit is made exact
    board.now = 600
    assert board.worker.turn(boards=1_000) == (0, 40)
    board.worker.stop()
    assert board.worker.turn() is None
