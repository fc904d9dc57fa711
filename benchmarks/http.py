"""HTTP ingest into the embedded store, against an endpoint that updates Elo event by event.

Both run on FastAPI and uvicorn, decode with msgspec, and sync SQLite's write-ahead log once a post
before they answer. duelrank runs with all defaults, so it also refits and publishes meanwhile.
"""

import asyncio
import multiprocessing
import sqlite3
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from threading import Event

import msgspec
from fastapi import FastAPI, Request, Response

from benchmarks import wire, workloads
from benchmarks.measure import QUICK, report, timed
from duelrank.storage import open_store
from duelrank_service.listener import Listener
from tests.servers.service import Service

# Items, events in a post, connections, and events in all.
CASES = [
    (200, 100, 4, 200_000),
    (200, 1_000, 4, 1_000_000),
    (200, 10_000, 4, 1_000_000),
    (10_000, 1_000, 4, 1_000_000),
    (10_000, 10_000, 4, 1_000_000),
    (200, 1, 1, 3_000),
    (200, 1, 64, 20_000),
]


class Vote(msgspec.Struct):
    a: str
    b: str
    winner: str


def serve_elo(path, ports):
    db, app = sqlite3.connect(path), FastAPI()
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE ratings (board, item, rating, PRIMARY KEY (board, item)) WITHOUT ROWID"
    )
    decode = msgspec.json.Decoder(Vote).decode
    read = "SELECT rating FROM ratings WHERE board = ? AND item = ?"
    write = "INSERT INTO ratings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET rating = ?3"

    @app.post("/v1/boards/{board}/events")
    async def post(board: str, request: Request):
        lines = (await request.body()).splitlines()
        with db:
            for vote in map(decode, lines):
                [a] = db.execute(read, (board, vote.a)).fetchone() or [1000.0]
                [b] = db.execute(read, (board, vote.b)).fetchone() or [1000.0]
                change = 32 * ((vote.winner == "a") - 1 / (1 + 10 ** ((b - a) / 400)))
                db.execute(write, (board, vote.a, a + change))
                db.execute(write, (board, vote.b, b - change))
        return Response(b'{"accepted":%d,"rejected":[]}' % len(lines))

    listener = Listener("127.0.0.1", 0, loopback_only=True)
    ports.put(int(listener.url.rpartition(":")[2]))
    listener.serve(app, Event())


@contextmanager
def elo_server():
    context = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder:
        ports = context.Queue()
        process = context.Process(target=serve_elo, args=(f"{folder}/elo.db", ports))
        process.start()
        try:
            yield ports.get(timeout=120)
        finally:
            process.kill()
            process.join()


def post_all(port, board, bodies, connections):
    """Return the seconds until the last was acknowledged."""

    async def work(queue):
        async with wire.poster(port, board) as post:
            for body in queue:
                await post(body)

    async def together(queue):
        await asyncio.gather(*(work(queue) for _ in range(connections)))

    return timed(lambda: asyncio.run(together(iter(bodies))))[0]


def main():
    rows = []
    with Service() as service, elo_server() as elo:
        for number, (items, size, connections, events) in enumerate(CASES):
            events, board = max(size, events // 100) if QUICK else events, f"case-{number}"
            games = workloads.uniform(items, events + size)
            opening, *bodies = wire.bodies(games.winner, games.loser, size)
            for port in (elo, service.port):
                post_all(port, board, [opening], 1)
            service.ranking(board, events=size)

            ours = post_all(service.port, board, bodies, connections)
            lag, _ = timed(lambda: service.ranking(board, events=events + size))  # noqa: B023
            with open_store(str(service.folder / "duelrank.db")) as store:
                commits = store.status(board).last.number - 1
            service.http.delete(f"/v1/boards/{board}")  # It must not work while Elo is timed.
            theirs = post_all(elo, board, bodies, connections)
            rows.append(
                {
                    "items": items,
                    "events a post": size,
                    "connections": connections,
                    "duelrank, events/s": events / ours,
                    "Elo, events/s": events / theirs,
                    "ratio": theirs / ours,
                    "posts a commit": len(bodies) / commits,
                    "then ranked in, s": lag,
                }
            )
    report("HTTP ingest into SQLite, simulated events", rows)


if __name__ == "__main__":
    main()
