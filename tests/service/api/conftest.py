from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Event

import httpx
import pytest

from duelrank.scheduler import Scheduler
from duelrank.storage import open_store
from duelrank_service.api import stream
from duelrank_service.api.app import create_app
from duelrank_service.listener import Listener
from duelrank_service.settings import ApiSettings
from tests.servers.support import wait_until


class Client(httpx.Client):
    def until(self, path, condition, **query):
        """Wait for a successful answer that meets the condition."""

        def met():
            answer = self.get(path, params=query)
            return answer.is_success and condition(answer.json()) and answer.json()

        return wait_until(met, 180)

    def feed(self, events, total=None):
        """Post to the board b, and wait for the ranking."""
        self.post("/v1/boards/b/events", json=events).raise_for_status()
        wanted = total or len(events)
        return self.until("/v1/boards/b/ranking", lambda page: page["events"] == wanted)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start the API and a scheduler in threads, and return a client that has the main token."""
    monkeypatch.setattr(stream, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(stream, "PING_SECONDS", 0.1)
    with ExitStack() as stack:

        def start(store=None, schedule=True, **settings):
            store = store or stack.enter_context(open_store(str(tmp_path / "api.db")))
            listener = stack.enter_context(closing(Listener("127.0.0.1", 0, loopback_only=True)))
            stop, pool = Event(), stack.enter_context(ThreadPoolExecutor())
            roles = [
                pool.submit(listener.serve, create_app(store, ApiSettings(**settings), stop), stop)
            ]
            if schedule:
                roles.append(pool.submit(Scheduler(store, interval=0.01).run, stop))
            stack.callback(lambda: [role.result() for role in roles])
            stack.callback(stop.set)
            token = settings.get("token")
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            client = Client(base_url=listener.url, headers=headers, timeout=60, trust_env=False)
            client.store = store
            return stack.enter_context(client)

        yield start


@pytest.fixture
def league():
    """Each of four trees beats those after it two times in three."""
    names = ["oak", "elm", "ash", "yew"]
    return [
        {"a": a, "b": b, "winner": winner, "voter": f"voter-{k}", "tags": {"soil": soil}}
        for i, a in enumerate(names)
        for b in names[i + 1 :]
        for soil in ("clay", "sand/loam")
        for k, winner in enumerate("aab")
    ]
