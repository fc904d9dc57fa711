from contextlib import closing

from duelrank.storage import open_store
from tests.engine.scheduler.rig import feed, win
from tests.format.raw import raw_store
from tests.servers.service import Service
from tests.servers.support import wait_until


def test_a_board_from_a_later_release_stops_nothing_else_in_a_server(tmp_path, kafka):
    path, file = str(tmp_path / "store.db"), tmp_path / "settings.toml"
    file.write_text("[boards.later]\n[boards.plain]\n")
    source = ["--brokers", kafka.address, "--topic", kafka.create_topic(), "--board", "later"]
    with open_store(path) as store, closing(raw_store(path)) as raw:
        feed(store, win("oak", "elm"), board="later")
        raw.set_config("later", config := raw.config("later") | {"colour": "red"})
        with Service("--store", path, "--config", file, *source) as service:
            wait_until(lambda: service.log.count("cannot use a board") >= 2)  # file and consumer
            service.post("plain", [win("oak", "elm")])
            service.ranking("plain", events=1)
            listed = service.http.get("/v1/boards").json()["boards"]
            assert [board["name"] for board in listed] == ["later", "plain"]
            for answer in (
                service.http.get("/v1/boards/later/ranking"),
                service.http.post("/v1/boards/later/events", json=win("oak", "elm")),
                service.http.put("/v1/boards/later", json={}),
            ):
                error = answer.json()["error"]
                assert (answer.status_code, error["code"]) == (503, "store_refused")
                assert "colour" in error["message"]
            assert (raw.config("later"), store.status("later").log_deltas) == (config, 1)

            raw.set_format(3, "later")
            answer = service.http.get("/readyz")
            assert (answer.status_code, "upgrade duelrank" in answer.text) == (503, True)
            assert service.stop() == 0
