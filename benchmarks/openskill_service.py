"""What a game would write for itself: openskill's ratings in Redis, ranked by a sorted set.

python -m benchmarks.openskill_service PORT REDIS_URL
"""

import asyncio
import sys
from itertools import chain

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response
from openskill.models import PlackettLuce
from redis.asyncio import Redis

MODEL = PlackettLuce(tau=0)  # Simulated skills do not change.
NEW = MODEL.mu, MODEL.sigma, 0
PLAYERS, RANKS = "openskill:players", "openskill:ranks"


def play(players, games):
    """Update each player's mu, sigma and wins, from pairs of a winner and a loser."""
    for names in games:
        before = [players.get(name, NEW) for name in names]
        teams = MODEL.rate([[MODEL.rating(*each[:2])] for each in before])
        for name, [rating], (*_, wins), won in zip(names, teams, before, (1, 0), strict=True):
            players[name] = rating.mu, rating.sigma, wins + won


def saving(pipeline, players):
    pipeline.hset(PLAYERS, mapping={k: msgspec.json.encode(v) for k, v in players.items()})
    return pipeline.zadd(RANKS, {name: player[0] for name, player in players.items()})


def create_app(url):
    app, db, turn = FastAPI(), Redis.from_url(url, decode_responses=True), asyncio.Lock()

    def answer(content):
        return Response(msgspec.json.encode(content), media_type="application/json")

    def row(name, rank, player):
        mu, sigma, wins = msgspec.json.decode(player) if player else NEW
        return {"item": name, "rank": rank, "rating": mu, "sigma": sigma, "wins": wins}

    @app.post("/v1/boards/{board}/events")
    async def post_events(request: Request):
        events = msgspec.json.Decoder().decode_lines(await request.body())
        games = [(event["a"], event["b"]) for event in events]
        names = list(set(chain.from_iterable(games)))
        async with turn:
            found = zip(names, await db.hmget(PLAYERS, names), strict=True)
            players = {name: msgspec.json.decode(player) for name, player in found if player}
            play(players, games)
            await saving(db.pipeline(), players).execute()
        return answer({"accepted": len(games), "rejected": [], "position": 0})

    @app.get("/v1/boards/{board}/items/{name}")
    async def get_item(name: str):
        rank, player = await db.pipeline().zrevrank(RANKS, name).hget(PLAYERS, name).execute()
        return answer({"item": row(name, (rank or 0) + 1, player)})

    @app.get("/v1/boards/{board}/ranking")
    async def get_around(around: str):
        start = max(await db.zrevrank(RANKS, around) - 5, 0)
        names = await db.zrevrange(RANKS, start, start + 9)
        found = enumerate(zip(names, await db.hmget(PLAYERS, names), strict=True), start + 1)
        return answer({"items": [row(name, rank, player) for rank, (name, player) in found]})

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(sys.argv[2]), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
