"""Every input has a bound."""

import gzip
import json
import resource
import socket
import sys
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from pathlib import Path
from threading import Event

import pytest

from duelrank_service import connections
from duelrank_service.api import uploads
from tests.servers.service import Service
from tests.servers.support import wait_until

EVENTS = "/v1/boards/b/events"
LINE = b'{"winner": "oak", "loser": "elm"}\n'
GZIP = {"Content-Encoding": "gzip"}
PROBE = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
SCRIPT = b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\n\r\n"  # over a megabyte
MIB = 1 << 20


def post_of(length):
    return b"POST %b HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (EVENTS.encode(), length)


@pytest.fixture
def send():
    """Open a connection to a client's server, and send it these bytes."""
    with ExitStack() as stack:

        def opened(client, data):
            address = "127.0.0.1", client.base_url.port
            connection = stack.enter_context(socket.create_connection(address, 60))
            with suppress(ConnectionError):
                connection.sendall(data)
            return connection

        yield opened


def answer_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read()).get("error", {}).get("code")


def drained(connection):
    """All that comes before the server closes it."""
    data = bytearray()
    with suppress(ConnectionError):
        while chunk := connection.recv(MIB):
            data += chunk
    return data


def test_requests_that_stall_are_ended(serve, send, monkeypatch):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.5)
    monkeypatch.setattr(uploads, "SILENCE_SECONDS", 0.5)
    api = serve(schedule=False)
    stalled = [send(api, data) for data in (b"", PROBE, post_of(99) + LINE)]
    second = send(api, PROBE + b"\r\n")
    assert answer_on(second) == (200, None)
    second.sendall(PROBE)
    refused = send(api, post_of(99 * MIB))
    assert answer_on(refused) == (413, "too_large")
    refused.sendall(LINE)
    for connection in (*stalled, second):
        assert answer_on(connection) == (408, "too_slow")
    assert [drained(each) for each in (*stalled, second, refused)] == [b""] * 5
    assert api.store.boards() == []


def test_a_body_that_trickles_is_ended_and_a_stream_is_not(serve, send, monkeypatch):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.3)
    monkeypatch.setattr(uploads, "SILENCE_SECONDS", 0.6)
    api = serve(schedule=False)
    api.put("/v1/boards/b", json={})
    stream = send(api, b"GET /v1/boards/b/stream HTTP/1.1\r\n\r\n")
    trickle = send(api, post_of(MIB))

    def ended():
        try:
            trickle.send(b" ")
        except ConnectionError:
            return True

    wait_until(ended)
    while b"event: ping" not in (chunk := stream.recv(MIB)):
        assert chunk


def test_a_client_that_reads_nothing_is_dropped(serve, send, monkeypatch):
    monkeypatch.setattr(connections, "UNREAD_SECONDS", 0.2)
    lost, original = Event(), connections.Connection.connection_lost
    monkeypatch.setattr(
        connections.Connection, "connection_lost", lambda *given: (original(*given), lost.set())
    )
    connection = send(serve(schedule=False), SCRIPT * 20)
    assert lost.wait(60)
    assert drained(connection).count(b"HTTP/1.1 200") < 20


def test_clients_that_read_nothing_give_way_on_a_full_server(serve, send, monkeypatch):
    monkeypatch.setattr(connections, "CONNECTIONS", 1)
    paused, original = Event(), connections.Connection.pause_writing
    monkeypatch.setattr(
        connections.Connection, "pause_writing", lambda self: (original(self), paused.set())
    )
    api = serve(schedule=False)
    send(api, SCRIPT * 20)
    assert paused.wait(60)
    assert answer_on(send(api, PROBE + b"\r\n")) == (200, None)


def test_a_request_has_a_bounded_head(serve, send):
    api = serve(schedule=False)
    long = b"Cookie: " + b"x" * 40_000
    for rest in (long, long + b"\r\n\r\n", b"A: b\r\n" * 100 + b"\r\n"):
        assert answer_on(send(api, PROBE + rest)) == (431, "too_large")
    assert answer_on(send(api, PROBE + long[:30_000] + b"\r\n\r\n")) == (200, None)
    assert answer_on(send(api, b"hello\r\n\r\n")) == (400, "bad_request")
    assert drained(send(api, (PROBE + b"\r\n") * 1_000)).count(b"HTTP/1.1 200") < 1_000


def test_a_gzipped_post_is_read(serve):
    api = serve(schedule=False)
    zipped = gzip.compress(LINE * 3)
    assert api.post(EVENTS, content=zipped * 2, headers=GZIP).json()["accepted"] == 6
    for body in (zipped[:-4], LINE, zipped[:12] + b"\xff" * 30):
        answer = api.post(EVENTS, content=body, headers=GZIP)
        assert (answer.status_code, "not valid gzip" in answer.text) == (422, True)
    assert api.post(EVENTS, content=LINE, headers={"Content-Encoding": "br"}).status_code == 415


def test_bodies_that_wait_for_the_store_count_until_they_are_answered(serve, send, monkeypatch):
    monkeypatch.setattr(uploads, "BUDGET_BYTES", len(LINE))
    api, entered, go = serve(schedule=False), Event(), Event()
    monkeypatch.setattr(api.store, "check_durable", lambda: (entered.set(), go.wait(60)))
    waiting = send(api, post_of(len(LINE)) + LINE)
    entered.wait(60)
    refused = api.post(EVENTS, content=LINE)
    go.set()
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "backlog")
    assert answer_on(waiting) == (200, None)
    assert api.post(EVENTS, content=LINE).status_code == 200


@pytest.fixture(scope="module")
def capped():
    """A server that may open 1,024 files, and take 300 MiB more than it has once it is warm."""
    if sys.platform != "linux":
        pytest.skip("only Linux limits another process")
    limit = "import resource as r; r.setrlimit(r.RLIMIT_NOFILE, (1024, 1024))"
    service = Service(command="api", env={"PYTHONPATH": ":".join([".", *sys.path])})
    (service.folder / "sitecustomize.py").write_text(limit)
    with service:
        assert resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE) == (1024, 1024)
        for body in (LINE * 2_000, b" " * 2 * MIB, LINE):
            service.http.post(EVENTS, content=gzip.compress(body), headers=GZIP)
        status = Path(f"/proc/{service.process.pid}/status").read_text()
        most = int(status.split("VmData:")[1].split()[0]) * 1024 + 300 * MIB
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (most, most))
        yield service.http
        assert "Traceback" not in service.log


def test_half_sent_requests_block_no_probe_and_no_post(capped, send):
    connections.capacity(0)  # This process needs the files too.
    stalled = [send(capped, (PROBE, post_of(99))[n % 2]) for n in range(1_050)]
    assert answer_on(send(capped, PROBE + b"\r\n")) == (200, None)
    assert answer_on(send(capped, post_of(len(LINE)) + LINE)) == (200, None)
    assert {answer_on(each) for each in stalled[:10]} == {(503, "unavailable")}


def test_stalled_bodies_share_one_budget_and_starve_no_other_post(capped, send):
    start = post_of(15_000_001) + b" " * 15_000_000
    stalled = [send(capped, start) for _ in range(40)]
    for lines in (1, 100_000):
        assert capped.post(EVENTS, content=LINE * lines).json()["accepted"] == lines
    assert (503, "backlog") in map(answer_on, stalled[10:])


@pytest.mark.parametrize("route", ["events", "items"])
@pytest.mark.parametrize("elements", [500_001, 8_000_000])
def test_a_long_array_is_too_large(capped, route, elements):
    array = b"[" + b"0," * (elements - 1) + b"0]"
    for body in [array, b'{"items": %b}' % array][: 1 + (route == "items")]:
        answer = capped.post(f"/v1/boards/b/{route}", content=body)
        assert (answer.status_code, "500,000" in answer.text) == (413, True)


@pytest.mark.parametrize(
    ("byte", "mebibytes", "limit"),
    [(b"x", 950, "16 MiB"), (b"\n", 62, "16 MiB"), (b"\n", 15, "500,000")],
    ids=["one line", "blank lines", "fewer blank lines"],
)
def test_a_gzip_bomb_is_too_large(capped, byte, mebibytes, limit):
    answer = capped.post(EVENTS, content=gzip.compress(byte * MIB) * mebibytes, headers=GZIP)
    assert (answer.status_code, limit in answer.text) == (413, True)


def test_the_largest_junk_that_fits_is_rejected_in_little_memory(capped):
    nested = b"[[" + b"[]," * 5_000_000 + b"0]]"
    assert capped.post("/v1/boards/b/items", content=nested).status_code == 422
    answer = capped.post(EVENTS, content=nested + b"\n" + LINE).json()
    assert (answer["accepted"], "bytes long" in answer["rejected"][0]["reason"]) == (1, True)
    fields = b'{"winner": [%b0]}\n' % (b"[]," * 300_000)
    assert len(capped.post(EVENTS, content=fields * 16).json()["rejected"]) == 16
    assert capped.post(EVENTS, content=b"no\n" * 500_000).json()["more_rejected"] == 499_000
