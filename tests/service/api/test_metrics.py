"""The public's metrics do not count a hidden item's games."""

from threading import Event

import pytest
from prometheus_client.parser import text_string_to_metric_families

from duelrank.storage.errors import Unavailable
from duelrank_service.api import exposition
from tests.servers.support import wait_until

NOBODY, VOTER = {"Authorization": ""}, {"Authorization": "Bearer vote"}
COUNTS = {"duelrank_events_accepted_total", "duelrank_tallies", "duelrank_refit_seconds_count"}


def series(api, board, headers=None):
    families = text_string_to_metric_families(api.get("/metrics", headers=headers).text)
    samples = (sample for family in families for sample in family.samples)
    return {sample.name for sample in samples if sample.labels.get("board") == board}


@pytest.fixture
def api(serve):
    api = serve(token="main", vote_token="vote")
    for board in ("plain", "veiled"):
        api.post(f"/v1/boards/{board}/events", json={"winner": "oak", "loser": "elm"})
        wait_until(lambda board=board: {*COUNTS, "duelrank_top_churn_total"} <= series(api, board))
    return api


def test_only_an_operator_gets_the_counts_of_a_board_that_hides_an_item(api):
    api.put("/v1/boards/veiled/views/other", json={"hidden": ["elm"]}).raise_for_status()
    for headers in (NOBODY, VOTER):
        assert series(api, "plain", headers) == series(api, "plain")
        assert series(api, "veiled", headers) == {
            "duelrank_fit_converged",
            "duelrank_last_publish_timestamp_seconds",
            "duelrank_refit_iterations",
            "duelrank_top_churn_total",
            "duelrank_top_probability",
        }
    assert series(api, "veiled") > COUNTS
    api.delete("/v1/boards/veiled/items/elm").raise_for_status()
    assert not series(api, "veiled", NOBODY) & COUNTS


@pytest.mark.parametrize("hung", [False, True])
def test_a_scrape_outlasts_the_store_and_then_counts_no_board(api, monkeypatch, hung):
    def config(_):
        back.wait(60 * hung)
        raise Unavailable("down")

    back = Event()
    monkeypatch.setattr(exposition, "STORE_SECONDS", 0.1)
    monkeypatch.setattr(api.store, "config", config)
    try:
        assert not series(api, "plain", NOBODY) & COUNTS
        assert "duelrank_stream_clients" in series(api, None, NOBODY)
    finally:
        back.set()
