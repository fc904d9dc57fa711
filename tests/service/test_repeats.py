from duelrank.storage import open_store
from duelrank.storage.backup import Backup
from tests.servers.service import Service
from tests.servers.support import wait_until


def test_one_id_on_different_results_is_shown_also_after_a_restart():
    def shown():
        notes, metrics = " ".join(service.ranking("b")["notes"]), service.http.get("/metrics").text
        return (
            "At least 2 of the events were dropped" in notes
            and 'duelrank_events_duplicate_total{board="b"} 3.0' in metrics
            and 'duelrank_events_differing_total{board="b"} 2.0' in metrics
        )

    events = [{"winner": "oak", "loser": name, "event_id": "cup"} for name in ("elm", "ash", "fir")]
    with Service() as service:
        service.post("b", events[:1])
        service.ranking("b", events=1)
        service.post("b", events)
        wait_until(shown)
        service.stop()
        with open_store(str(service.folder / "duelrank.db")) as store:
            Backup.of(store, "b").restore(store, "b", overwrite=True)  # All is in the snapshot now.
        service.start()
        wait_until(shown)
