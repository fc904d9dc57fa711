"""From a match to any player's page, and reads a second, beside openskill on a Redis sorted set.

python -m benchmarks.freshness [sparse] [ladder] [huge]

Matches are simulated. duelrank runs with all defaults, as one `api` and one `schedule` on Redis.
"""

import asyncio
import io
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, asynccontextmanager, contextmanager
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import polars as pl
from scipy.stats import spearmanr

from benchmarks import openskill_service, wire
from benchmarks import workloads as w
from benchmarks.measure import QUICK, report
from duelrank_service.settings import ScheduleSettings
from tests.servers.redis import RedisServer
from tests.servers.service import Service
from tests.servers.support import free_port, wait_until

BOARD = "/v1/boards/game"
RATE, POSTS = 1_000, 50  # matches and posts a second
WATCHED = 5  # One post in this many has its first winner's page watched.
POLL_SECONDS = 0.005
READERS = 32
SECONDS, READ_SECONDS = (2, 0.5) if QUICK else (60, 10)
SIZES = {"sparse": (100_000, 2_000_000), "ladder": (100_000, 2_000_000), "huge": (10**6, 10**7)}


def matches(name):
    """All of them, and how many are history before the clock starts."""
    items, past = (1_500, 30_000) if QUICK else SIZES[name]
    return (w.ladder if name == "ladder" else w.uniform)(items, past + SECONDS * RATE), past


@asynccontextmanager
async def getter(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def get(path):
        writer.write(f"GET {BOARD}{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        headers = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
        assert headers.startswith(b"HTTP/1.1 200"), body
        return body

    try:
        yield get
    finally:
        writer.close()


async def delays(port, games, past):
    """The seconds from when a match was due to be posted until its winner's page counts it."""
    size, wins = RATE // POSTS, np.bincount(games.winner[:past], minlength=len(games.truth))
    bodies = wire.bodies(games.winner[past:], games.loser[past:], size)

    async def watch(item, count, due):
        async with asyncio.timeout(300), getter(port) as get:
            while msgspec.json.decode(await get(f"/items/item-{item}"))["item"]["wins"] < count:
                await asyncio.sleep(POLL_SECONDS)
        return time.perf_counter() - due

    await watch(games.winner[0], 0, 0)  # The server has its table before the clock starts.
    watches, started = [], time.perf_counter()
    async with wire.poster(port, "game") as post:
        for number, body in enumerate(bodies):
            await asyncio.sleep((due := started + number / POSTS) - time.perf_counter())
            await post(body)
            np.add.at(wins, winners := games.winner[past + number * size :][:size], 1)
            if number % WATCHED == 0:
                watches.append(asyncio.create_task(watch(winners[0], wins[winners[0]], due)))
    return np.array(await asyncio.gather(*watches))


async def reads_a_second(port, path, games):
    """Of players drawn at random. One pass warms the server, and the next one counts."""

    async def read(seed, until):
        count, players = 0, np.random.default_rng(seed).choice(games.winner, 100_000).tolist()
        async with getter(port) as get:
            while time.perf_counter() < until:
                await get(f"{path}item-{players[count % len(players)]}")
                count += 1
        return count

    for first in (0, READERS):
        started = time.perf_counter()
        readers = (read(first + k, started + READ_SECONDS) for k in range(READERS))
        count = sum(await asyncio.gather(*readers))
    return count / (time.perf_counter() - started)


@contextmanager
def with_duelrank(redis, games, past):
    """Yield the port, and a function that gives every item's rating."""
    with ExitStack() as stack:
        api = stack.enter_context(Service("--store", redis.url, command="api"))
        for body in wire.bodies(games.winner[:past], games.loser[:past], 10_000):
            api.http.post(f"{BOARD}/events", content=body).raise_for_status()
        stack.enter_context(Service("--store", redis.url, command="schedule"))
        api.ranking("game", events=past)
        wait_until(lambda: api.http.get(f"{BOARD}/voters").is_success, 900)  # the first edition

        def ratings():
            api.ranking("game", events=len(games.winner))
            table = api.http.get(f"{BOARD}/ranking?format=csv").content
            return pl.read_csv(io.BytesIO(table), columns=["item", "rating"]).rows()

        yield api.port, ratings


@contextmanager
def with_openskill(redis, games, past):
    players, port = {}, free_port()
    openskill_service.play(players, games.frame().head(past).iter_rows())
    openskill_service.saving(redis.client.pipeline(), players).execute()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def ratings():
        found = redis.client.zrange(openskill_service.RANKS, 0, -1, withscores=True)
        return [(name.decode(), rating) for name, rating in found]

    command = [sys.executable, "-m", "benchmarks.openskill_service", str(port), redis.url]
    with subprocess.Popen(command) as server:
        try:
            wait_until(listening, 120)
            yield port, ratings
        finally:
            server.kill()


def accuracy(ratings, truth):
    frame = pl.DataFrame(ratings, ["item", "rating"], orient="row").sort("rating")
    items, best = w.numbers(frame["item"]), len(truth) // 100
    return {
        "rank correlation with the truth": float(spearmanr(frame["rating"], truth[items])[0]),
        "of the true top 1%, found": float(np.isin(items[-best:], truth.argsort()[-best:]).mean()),
    }


def measure(name, system, start):
    (games, past), interval = matches(name), ScheduleSettings().interval
    row = {"workload": name, "items": len(games.truth), "system": system}
    with (
        TemporaryDirectory() as folder,
        RedisServer(folder, appendfsync="everysec") as redis,
        start(redis, games, past) as (port, ratings),
    ):
        waits = asyncio.run(delays(port, games, past)) / interval
        for column, share in (("median", 0.5), ("99th percentile", 0.99), ("longest", 1)):
            row[column] = float(np.quantile(waits, share))
        row |= accuracy(ratings(), games.truth)
        for column, path in (("item pages/s", "/items/"), ("around/s", "/ranking?around=")):
            row[column] = asyncio.run(reads_a_second(port, path, games))
    return row


def main():
    systems = {"duelrank": with_duelrank, "openskill": with_openskill}
    names = sys.argv[1:] or (["sparse"] if QUICK else SIZES)
    rows = [measure(name, *system) for name in names for system in systems.items()]
    report(f"From a match to its player's page in refit intervals, at {RATE:,} a second", rows)


if __name__ == "__main__":
    main()
