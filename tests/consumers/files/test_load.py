import gzip

import numpy as np
import polars as pl
import pytest

from duelrank.errors import InputError, OptionError
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.readers.stream import Stream
from duelrank.storage import open_store
from duelrank.storage.base import Backlog, Commit, Unavailable
from duelrank.storage.format import pack_tallies
from duelrank.storage.replica import read_ledger
from duelrank_consumers.files import content, load


def votes(count, seed=0):
    a, step = np.random.default_rng(seed).integers(1, 12, (count, 2)).T
    frame = pl.DataFrame({"winner": a, "loser": (a + step) % 12, "kind": "code"})
    return frame.with_columns(event_id=pl.int_range(count) + 1000 * seed)


class Loader:
    def __init__(self, store, folder):
        self.store, self.folder = store, folder

    def __call__(self, *names, settings=None, **flags):
        paths = [str(self.folder / name) for name in names]
        return load(self.store, "board", paths, ReadOptions(), settings, **flags)

    def write(self, name, frame):
        frame.write_csv(self.folder / name)
        return name

    @property
    def events(self):
        return read_ledger(self.store, "board").tallies().rows["weight"].sum()


@pytest.fixture
def loader(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "COMMIT_ROWS", 40)
    with open_store(str(tmp_path / "store.db")) as store:
        yield Loader(store, tmp_path)


def test_the_same_content_counts_once_under_any_name_and_format(loader):
    frame = votes(100).drop("event_id")
    assert loader(loader.write("a.csv", frame), "a.csv") == 100
    frame.write_parquet(loader.folder / "b.parquet")
    (loader.folder / "c.gz").write_bytes(gzip.compress(frame.write_ndjson().encode()))
    assert loader("a.csv", "b.parquet", "c.gz") == 0
    assert loader.events == 100


def test_a_grown_export_adds_only_its_new_rows(loader):
    assert loader(loader.write("a.csv", votes(50))) == 50
    assert loader(loader.write("a.csv", votes(70))) == 20
    assert loader(loader.write("a (1).csv", votes(150))) == 80
    assert loader("a.csv", loader.write("other.csv", votes(60, seed=1))) == 60
    assert loader.events == 210


@pytest.mark.parametrize("name", ["a.csv", "renamed.csv"])
@pytest.mark.parametrize("edit", [slice(1, None), slice(0, 90)])
def test_changed_rows_are_refused_until_replaced(loader, name, edit):
    loader(loader.write("a.csv", votes(100)), settings={"time_grain": "1h"})
    loader.store.put_view("board", "three", ViewOptions(top=3))
    loader.write(name, changed := votes(120)[edit])
    with pytest.raises(InputError, match="--replace"):
        loader(name)
    assert loader.events == 100
    assert loader(name, replace=True) == loader.events == len(changed)
    config = loader.store.config("board")
    assert (config.settings.time_grain, config.views["three"].top) == ("1h", 3)
    assert loader(name) == 0


def test_two_loaded_files_joined_into_one_are_refused(loader):
    loader(loader.write("a.csv", votes(50)), loader.write("b.csv", votes(50, seed=1)))
    with pytest.raises(InputError, match=r"b\.csv"):
        loader(loader.write("all.csv", pl.concat([votes(50), votes(50, seed=1)])))


def test_a_path_with_wholly_new_rows_loads_as_separate(loader):
    loader(loader.write("today.csv", votes(50)))
    loader.write("today.csv", votes(30, seed=1))
    assert [loader("today.csv", separate=True) for _ in range(2)] == [30, 0]


def test_replacing_drops_nothing_else_unless_forced(loader):
    loader(loader.write("a.csv", votes(50)), loader.write("b.csv", votes(50, seed=1)))
    loader.write("a.csv", votes(50, seed=2))
    with pytest.raises(InputError, match=r"also holds .*b\.csv"):
        loader("a.csv", replace=True)
    assert loader("a.csv", "b.csv", replace=True) == loader.events == 100
    taken = Stream().read([{"winner": "oak", "loser": "elm"}], 0)
    loader.store.commit("board", Commit("posted", pack_tallies(taken.tallies)))
    with pytest.raises(InputError, match="no file"):
        loader("a.csv", "b.csv", replace=True)
    assert loader("a.csv", replace=True, force=True) == loader.events == 50


def test_a_bad_row_stops_the_load_before_anything_is_written(loader):
    loader.write("bad.csv", votes(100).with_columns(date=pl.Series([None] * 99 + ["soon"])))
    with pytest.raises(InputError, match="line 101"):
        loader(loader.write("good.csv", votes(10, seed=1)), "bad.csv")
    assert loader.store.boards() == []


def interfere(loader, monkeypatch, *events):
    """Let each of these happen after one commit has been applied."""
    commit, pending = loader.store.commit, list(events)

    def interfered(board, change):
        commit(board, change)
        if pending and isinstance(outcome := pending.pop(0)(), BaseException):
            raise outcome

    monkeypatch.setattr(loader.store, "commit", interfered)
    return loader.write("a.csv", votes(100).drop("event_id"))


def test_an_interrupted_load_resumes(loader, monkeypatch):
    name = interfere(loader, monkeypatch, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        loader(name)
    assert (loader.events, loader(name), loader.events) == (40, 60, 100)


def test_an_unavailable_store_is_waited_for(loader, monkeypatch, caplog):
    name = interfere(loader, monkeypatch, lambda: Unavailable("slow"), lambda: Backlog("full"))
    assert loader(name) == loader.events == 100
    assert "waiting: full" in caplog.text


def test_two_loads_at_once_share_the_rows(loader, monkeypatch):
    name = interfere(loader, monkeypatch, lambda: loader("a.csv"))
    assert (loader(name), loader.events) == (40, 100)


def test_the_boards_views_name_its_tags_and_its_settings_stand(loader):
    loader.store.create("board", BoardSettings())
    loader.store.put_view("board", "kinds", ViewOptions(split="kind"))
    loader(loader.write("a.csv", votes(10)))
    assert read_ledger(loader.store, "board").columns == ["tag:kind"]
    with pytest.raises(OptionError, match="--time-grain"):
        loader("a.csv", settings={"time_grain": "1h"})


def test_stored_fingerprints_never_change():
    event = {"winner": "oak", "loser": "élm", "weight": 2, "time": -5, "voter": "u", "event_id": 1}
    taken = Stream().read([event | {"tags": {"t": "x"}, "features": {"f": -0.5}}], 0)
    assert content.row_hashes(taken.tallies).tolist() == [12613687613212507478]


def test_untimed_rows_are_stamped_and_still_known_on_another_day(loader, monkeypatch):
    day, frame = 86_400, votes(50).drop("event_id")
    monkeypatch.setattr("time.time", lambda: 20_000.5 * day)
    assert loader(loader.write("a.csv", frame[:30]), settings={"stamp_time": True}) == 30
    monkeypatch.setattr("time.time", lambda: 20_001.5 * day)
    assert loader(loader.write("a.csv", frame)) == 20
    rows = read_ledger(loader.store, "board").tallies().rows
    by_day = rows.group_by(pl.col("time") // day).agg(pl.col("weight").sum())
    assert dict(by_day.rows()) == {20_000: 30, 20_001: 20}


def test_repeated_ids_do_not_pass_for_events_from_elsewhere(loader):
    loader(loader.write("a.csv", pl.concat([votes(50), votes(50)[:3]])))
    assert loader.events == 50
    assert loader("a.csv", replace=True) == 53
    loader(loader.write("b.csv", pl.concat([votes(50)[10:15], votes(20, seed=1)])))
    loader("a.csv", "b.csv", replace=True)
    assert loader.events == 70
    taken = Stream().read([{"winner": "oak", "loser": "elm"}], 0)
    loader.store.commit("board", Commit("posted", pack_tallies(taken.tallies)))
    with pytest.raises(InputError, match="no file"):
        loader("a.csv", "b.csv", replace=True)
