import asyncio
from contextlib import ExitStack
from threading import Event

from duelrank.options import BoardSettings
from duelrank_service.api import stream
from tests.servers.service import server_sent
from tests.servers.support import wait_until

B = "/v1/boards/b"
WIN = {"winner": "oak", "loser": "elm"}


def first(events, kind, condition=lambda data: True):
    for _, (found, data) in zip(range(2_000), events, strict=False):
        if found == kind and condition(data):
            return data
    raise AssertionError(f"no such {kind} came")


def test_every_client_gets_the_head_at_once_and_each_new_one(serve, store):
    api = serve(store)
    api.feed([WIN])
    with ExitStack() as stack:
        responses = [stack.enter_context(api.stream("GET", f"{B}/stream")) for _ in range(5)]
        clients = [server_sent(response) for response in responses]
        assert responses[0].headers["content-type"].startswith("text/event-stream")
        assert {first(events, "ranking")["events"] for events in clients} == {1}
        api.post(f"{B}/events", json=WIN)
        for events in clients:
            assert (
                first(events, "ranking", lambda head: head["events"] == 2)["items"][0]["wins"] == 2
            )
        assert first(clients[0], "ping") == {"stale": False}

        api.put(f"{B}/views/default", json={"prior": 0})
        assert first(clients[0], "problem")["error"]["code"] == "fit_failed"
        api.put(f"{B}/views/default", json={"hidden": ["oak"]})
        assert [row["item"] for row in first(clients[0], "ranking")["items"]] == ["elm"]


def test_a_board_without_a_scheduler_is_stale_and_clients_are_limited(serve):
    api = serve(schedule=False, max_streams=1)
    api.post(f"{B}/events", json=WIN)
    with api.stream("GET", f"{B}/stream") as response:
        events = server_sent(response)
        assert first(events, "ranking")["version"] == 0
        assert first(events, "ping") == {"stale": True}
        refused = api.get(f"{B}/stream")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert "at most 1 clients" in refused.json()["error"]["message"]

    def admitted():
        with api.stream("GET", f"{B}/stream") as response:
            return response.is_success

    wait_until(admitted)


def test_200_clients_share_one_message_and_a_stuck_one_holds_up_none(store, monkeypatch):
    store.create("b", BoardSettings())
    monkeypatch.setattr(stream, "POLL_SECONDS", 0.01)
    stop = Event()
    hub, versions = stream.Hub(store, 201, stop), iter(range(10**6))
    monkeypatch.setattr(hub, "_ranking", lambda audience: b"ranking %d" % next(versions))

    async def client(got, stuck=False):
        async def send(message):
            if message.get("body", b"").startswith(b"ranking"):
                got.append(message["body"])
            if stuck and got:
                await asyncio.Future()

        response = hub.respond(stream.Audience("b", "default", operator=False))
        await response({"type": "http"}, asyncio.Event().wait, send)

    async def watch():
        slow, others = [], [[] for _ in range(200)]
        async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
            for each in (client(slow, stuck=True), *map(client, others)):
                tasks.create_task(each)
            while min(map(len, others)) < 10:
                await asyncio.sleep(0.01)
            stop.set()
        return slow, others

    slow, others = asyncio.run(watch())
    messages = [message for got in others for message in got]
    assert len(slow) == 1
    assert len({id(message) for message in messages}) == len(set(messages))
