"""How this folder was made, from simulated events: `python -m tests.format.2.make tests/format/2`.

Once format 2 is released, the files here stand for what users have on disk, and are never made
again. The board is never fitted, so they hold nothing that was published.
"""

import json
import random
import shutil
import sqlite3
import sys
from contextlib import chdir, closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from msgspec.structs import asdict

from duelrank import limits
from duelrank.events.items import declared
from duelrank.events.values import hash_context, hash_id
from duelrank.options import DAY, BoardSettings, StreamOptions, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.scheduler.compaction import compact
from duelrank.storage import open_store
from duelrank.storage.applied import BoardEntries
from duelrank.storage.backup import Backup
from duelrank.storage.base import Commit, DeadLetter
from duelrank.storage.config import spelled_out
from duelrank.storage.contents import _DELTA, _SNAPSHOT, pack_snapshot
from duelrank.storage.format import FORMAT, pack_tallies, unpack
from duelrank.storage.log import random_id
from duelrank.storage.replica import read_ledger
from duelrank_consumers.files import loader
from duelrank_consumers.kafka.positions import Position, moves, positions_in
from tests.engine.ledger.test_lineups import batch, game
from tests.format.contents import BOARD, plain
from tests.format.results import stored
from tests.servers.redis import RedisServer

START = 1_767_225_600  # 2026-01-01
END = START + 60 * DAY
ITEMS = ["oak", "elm", "ash", "érable", "yew", "Quercus", "fir", "Eiche", "box"]
SHAPES = [[1, 1], [1, 1], [2, 2], [3, 1], [1, 1, 1, 1, 1], [2, 2, 2]]
SETTINGS = {
    "title": "Trees <of> the year, érable included",
    "keep": ["scores", "features", "tags", "context", "voter", "time"],
    "time_grain": "6h",
    "detail_for": "40d",
    "stamp_time": True,
    "dedupe_window": 5_000,
    "banned_voters": ["u4", "u5"],
    "reading": {
        "column": {"a": "home.name", "b": "away.name", "winner": "won", "event_id": ["day", "n"]},
        "label": {"Red": "a", "Blue": "b", "Void": "skip"},
        "only": {"mode": ["ranked", "cup"]},
        "date_order": "dmy",
        "decimal": "comma",
    },
}
VIEWS = {
    "default": {
        "top": 3,
        "prior": 1.0,
        "both_bad": "drop",
        "anchor": {"elm": 1200.0, "ash": 1000.0},
        "cluster": ["voter", "context"],
        "exclude_voters": ["u3"],
        "aliases": {"Eiche": "Quercus"},
        "hidden": ["yew", "box"],
        "min_games": 2,
        "active_within": "1y",
    },
    "spectral": {"method": "spectral", "intervals": False, "split": "category"},
    "probit": {"link": "probit", "features": ["length"], "side_advantage": True},
    "ties": {"ties": "model"},
    "margins": {"margins": True},
    "drift": {"drift": 100},
    "recent": {
        "where": {"category": ["shade", "timber"]},
        "half_life": "10d",
        "window": "30d",
        "since": "2026-02-01",
        "as_of": "2026-02-26",
    },
}


def simulated(number):
    draw, sizes = random.Random(number), SHAPES[number % len(SHAPES)]
    names = iter(draw.sample(ITEMS, len(ITEMS)))
    event = game([[next(names) for _ in range(size)] for size in sizes])
    event |= {
        "weight": draw.choice([1.0, 1.0, 0.5, 2.0]),
        "id": hash_id(f"v-{number}", False),
        "time": START + number * DAY // 2 + 100,
        "voter": f"u{draw.randrange(6)}",
        "context": hash_context(f"prompt {draw.randrange(5)}"),
        "tag:category": draw.choice(["shade", "timber"]),
    }
    if len(sizes) > 2:
        places = [[1, 2, 3, 4, 5], [1, 2, 2, 4, 5], [1, 2, None, None, None]]
        return event | {"places": draw.choice(places)[: len(sizes)]}
    a, b = float(draw.randrange(3)), float(draw.randrange(3))
    return event | {
        "places": [1 + (a < b), 1 + (b < a)],
        "scores": draw.choice([[a, b], [a, b], None]),
        "both_bad": a == b == 1,
        "sided": draw.random() < 0.7,
        "feature:length": draw.choice([-0.5, 0.0, 0.25]),
    }


def retracted(number):
    event = simulated(number)
    return event | {"weight": -event["weight"], "id": hash_id(f"v-{number}", True)}


def described(name):
    return {
        "name": name,
        "description": f"<b>{name}</b>\nA tree.",
        "link": f"https://example.org/?tree={name}",
        "image": f"http://example.org/{name}.png",
        "attributes": {"kind": "broadleaf", "rings": 300},
    }


def send(store, partition, events):
    """Commit as a Kafka consumer does, with one dead letter."""
    tallies = batch(*events).keeping(store.config(BOARD).settings)
    reached = {partition: Position("c2ltdWxhdGVkLXRvcGljIQ", len(events) + 1)}
    steps = moves("votes", positions_in("votes", store.positions(BOARD)), reached)
    cause, payload = "'oak' is compared with itself", '{"winner": "oak", "loser": "oak"}'
    letter = DeadLetter(f"kafka:votes:{partition}", f"offset {len(events)}", cause, payload, END)
    store.commit(BOARD, Commit(random_id(), pack_tallies(tallies), steps, [letter]))


def declare(store, *items):
    store.commit(BOARD, Commit(random_id(), pack_tallies(declared(items))))


def fill(store):
    store.create(BOARD, BoardSettings.parse(SETTINGS))
    store.edit(BOARD, BoardEntries(SETTINGS, VIEWS, False).applied_to)

    unmatched = game([["ash", "fir"], ["elm"]], voter="u9", time=END - 20 * DAY, weight=-1.0)
    differing = simulated(82) | {"teams": simulated(88)["teams"]}
    send(store, 0, [*map(simulated, range(100)), unmatched, simulated(80), differing])
    tags = [f"tag:extra {k}" for k in range(limits.BOARD_DIMENSIONS)]
    send(store, 1, [game([["oak"], ["elm"]], time=END - 15 * DAY, **{tag: "x"}) for tag in tags])
    declare(store, "larch", described("oak"), described("elm"), described("fir"))
    store.erase(BOARD, "item", "Eiche")
    store.erase(BOARD, "voter", "u5")
    aliases = {"aliases": {"birch": "oak", "Quercus": "oak"}}
    store.put_view(BOARD, "default", ViewOptions.parse(VIEWS["default"] | aliases))
    lease, snapshot = store.acquire(BOARD, "maker", []), read_ledger(store, BOARD).snapshot()
    compact(store, lease, pack_snapshot(snapshot), store.status(BOARD).last)
    store.release(BOARD, "maker")

    send(store, 2, [*map(simulated, range(99, 120)), *map(retracted, (90, 92, 94))])
    declare(store, "rowan", {"name": "elm", "description": "Rewritten."}, described("box"))
    store.erase(BOARD, "item", "box")
    store.erase(BOARD, "voter", "u3")
    ids = map(str, count())
    with patch.multiple(loader, _full_path="/data/{}".format, random_id=lambda: next(ids)):
        loader.load(store, BOARD, ["results.csv"], ReadOptions())
    check_coverage(store)
    return stored(store)


def filled(store):
    """With the same id and tokens in every store."""
    tokens = (f"{number:020x}" for number in count(1))
    with (
        patch("duelrank.storage.catalogue.random_id", lambda: "c0ffee" * 3 + "00"),
        patch("duelrank.ledger.erasure.secrets") as secrets,
    ):
        secrets.token_hex = lambda _: next(tokens)
        return fill(store)


def check_coverage(store):
    """Whatever this release can write must be here."""
    status, config = store.status(BOARD), store.config(BOARD)
    log = store.deltas(BOARD, status.manifest.mark.number + 1, status.last.number)
    snapshot = store.chunk(BOARD, status.manifest.generation, 0)
    never = {("rows", "id"), ("lineups", "id"), ("erased", "name")}
    for known, blobs, absent in [
        (_SNAPSHOT, [snapshot], never),
        (_DELTA, [delta.data for delta in log], set()),
    ]:
        frames = [each for blob in blobs for each in unpack(blob).items()]
        found = {(name, c.name) for name, frame in frames for c in frame if c.count()}
        wanted = {(name, column) for name, columns in known.items() for column in columns}
        assert wanted - found == absent, wanted - found
    for kind, values in [
        (BoardSettings, [config.settings]),
        (StreamOptions, [config.settings.reading]),
        (ViewOptions, config.views.values()),
    ]:
        defaults = asdict(kind()).items()
        unused = [name for name, v in defaults if all(getattr(each, name) == v for each in values)]
        assert not unused, unused
    assert {*plain(spelled_out(config))} == {*spelled_out(config).__struct_fields__}
    assert not store.published(BOARD)


def main(scratch):
    assert FORMAT == 2
    draw = random.Random(0)
    pairs = (draw.sample(ITEMS[:4], 2) for _ in range(20))
    lines = ["winner,loser,date\n", *(f"{a},{b},2026-02-20\n" for a, b in pairs)]
    Path("results.csv").write_text("".join(lines))
    with open_store(str(scratch / "made.db")) as store:
        expected = filled(store)
        Backup.of(store, BOARD).write(Path("board.backup"), overwrite=True)
    Path("store.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(scratch / "made.db")) as database:
        database.execute("VACUUM INTO 'store.sqlite'")
    with RedisServer(scratch) as server, open_store(server.url) as store:
        assert filled(store) == expected
        server.client.save()
    shutil.copy(scratch / "dump.rdb", "dump.rdb")
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    Path("expected.json").write_text("{\n" + ",\n".join(lines).replace("}, {", "},\n  {") + "\n}\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(sys.argv[1]):
        main(Path(folder))
