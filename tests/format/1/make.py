"""How this folder was made, from simulated events: `python -m tests.format.1.make FOLDER`.

The files here stand for what users have on disk, so they are never made again. A later format
gets a folder of its own.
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

from duelrank.events.tallies import Tallies
from duelrank.options import DAY, BoardSettings, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.readers.stream import Stream
from duelrank.scheduler.compaction import compact
from duelrank.scheduler.worker import Worker
from duelrank.storage import open_store
from duelrank.storage.backup import Backup
from duelrank.storage.base import Commit, DeadLetter
from duelrank.storage.format import FORMAT, pack_tallies
from duelrank.storage.log import random_id
from duelrank.storage.replica import read_ledger
from duelrank_consumers.files import loader
from duelrank_consumers.kafka.positions import Position, moves, positions_in
from tests.format import contents
from tests.format.contents import BOARD
from tests.servers.redis import RedisServer

START = 1_767_225_600  # 2026-01-01
END = START + 60 * DAY
ITEMS = ["oak", "elm", "ash", "érable", "yew", "Quercus"]
SETTINGS = {
    "keep": ["features", "tags", "voter", "time"],
    "time_grain": "6h",
    "detail_for": "40d",
    "stamp_time": True,
    "dedupe_window": 5_000,
}
VIEWS = {
    "default": {
        "top": 3,
        "link": "probit",
        "prior": 1.0,
        "features": ["length"],
        "both_bad": "drop",
        "anchor": {"elm": 1200.0},
        "exclude_voters": ["u3"],
        "aliases": {"Quercus": "oak"},
        "hidden": ["yew"],
    },
    "topics": {"method": "spectral", "prior": 1.0, "intervals": False, "split": "category"},
    "recent": {
        "prior": 0.5,
        "where": {"category": ["shade", "timber"]},
        "half_life": "10d",
        "window": "30d",
        "as_of": "2026-02-26",
    },
}


def simulated(numbers):
    for number in numbers:
        draw = random.Random(number)
        a, b = draw.sample(range(len(ITEMS)), 2)
        yield {
            "a": ITEMS[a],
            "b": ITEMS[b],
            "winner": draw.choices(["a", "b", "tie", "both_bad"], [b + 1, a + 1, 1, 1])[0],
            "weight": draw.choice([1, 1, 0.5, 2]),
            "event_id": f"v-{number}",
            "time": START + number * DAY // 2 + 100,
            "voter": f"u{draw.randrange(4)}",
            "tags": {"category": draw.choice(["shade", "timber"])},
            "features": {"length": draw.choice([-0.5, 0, 0.25])},
        }


def results():
    draw = random.Random(0)
    pairs = (draw.sample(ITEMS[:4], 2) for _ in range(40))
    return "winner,loser,date\n" + "".join(f"{a},{b},2026-02-20\n" for a, b in pairs)


def send(store, partition, events):
    """Commit as a Kafka consumer does, with one dead letter."""
    taken = Stream().read(list(events), END, stamps=END)
    tallies = taken.tallies.keeping(store.config(BOARD).settings)
    reached = {partition: Position("c2ltdWxhdGVkLXRvcGljIQ", len(taken.messages) + 1)}
    steps = moves("votes", positions_in("votes", store.positions(BOARD)), reached)
    cause, payload = "'oak' is compared with itself", '{"winner": "oak", "loser": "oak"}'
    letter = DeadLetter(
        f"kafka:votes:{partition}", f"offset {len(taken.messages)}", cause, payload, END
    )
    store.commit(BOARD, Commit(random_id(), pack_tallies(tallies), steps, [letter]))


def declare(store, item):
    store.commit(BOARD, Commit(random_id(), pack_tallies(Tallies.of_items([item]))))


def fill(store):
    store.create(BOARD, BoardSettings.parse(SETTINGS))
    for name, options in VIEWS.items():
        store.put_view(BOARD, name, ViewOptions.parse(options))
    lease = store.acquire(BOARD, "maker", [])

    unmatched = {"winner": "ash", "loser": "elm", "voter": "u9", "time": END - 20 * DAY}
    send(store, 0, [*simulated(range(100)), unmatched | {"retract": True}])
    declare(store, "larch")
    compact(store, lease, read_ledger(store, BOARD).snapshot(), store.status(BOARD).last)

    [retracted] = simulated([90])
    untimed = {"winner": "oak", "loser": "ash"}
    send(store, 1, [*simulated(range(99, 120)), retracted | {"retract": True}, untimed])
    declare(store, "rowan")
    ids = map(str, count())
    with patch.multiple(loader, _full_path="/data/{}".format, random_id=lambda: next(ids)):
        loader.load(store, BOARD, ["results.csv"], ReadOptions())

    now = 0.0
    worker = Worker(store, lease, 0.1, lambda: now)
    for _ in range(4):  # Long enough to settle the fits, and too short for another compaction.
        worker.step()
        now += 0.7
    worker.close()
    store.release(BOARD, "maker")
    rankings = {view: contents.ranking(store, view) for view in sorted(store.published(BOARD))}
    return {**contents.stored(store), "rankings": rankings, "reports": contents.reports(store)}


def main(scratch):
    assert FORMAT == 1
    Path("results.csv").write_text(results())
    with open_store(str(scratch / "made.db")) as store:
        expected = fill(store)
        Backup.of(store, BOARD).write(Path("board.backup"))
    with closing(sqlite3.connect(scratch / "made.db")) as database:
        database.execute("VACUUM INTO 'store.sqlite'")
    with RedisServer(scratch) as server, open_store(server.url) as store:
        assert fill(store) == expected
        server.client.save()
    shutil.copy(scratch / "dump.rdb", "dump.rdb")
    # One event from the snapshot, and one from the log.
    expected["repeats"] = list(simulated([80, 110]))
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    Path("expected.json").write_text("{\n" + ",\n".join(lines).replace("}, {", "},\n  {") + "\n}\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(sys.argv[1]):
        main(Path(folder))
