"""Deltas and snapshots as a ledger takes them.

Whatever else they hold is refused, because the next compaction or backup would lose it.
"""

from collections.abc import Mapping

import polars as pl

from duelrank.errors import quote
from duelrank.events.tallies import Tallies, dimension_of
from duelrank.ledger.snapshot import Snapshot
from duelrank.storage import format1
from duelrank.storage.format import format_of, pack_tallies, unknown, unpack

# Each frame's columns. `rows` may also have those of any dimension.
_DELTA = {"items": {"item"}, "rows": {"a", "b", "outcome", "sided", "weight", "id"}}
_SNAPSHOT = _DELTA | {"ids": {"id"}, "horizon": {"time"}, "declared": {"item"}}


def pack_snapshot(snapshot: Snapshot) -> bytes:
    return pack_tallies(
        snapshot.tallies,
        ids=pl.DataFrame({"id": snapshot.ids}),
        horizon=pl.DataFrame({"time": [snapshot.horizon]}),
        declared=pl.DataFrame({"item": snapshot.declared}),
    )


def unpack_snapshot(data: bytes, sided_voters: bool = False) -> Snapshot:
    """`sided_voters` is `format1.voters_chose_sides` of the whole board."""
    tallies, frames = _unpack(data, _SNAPSHOT, sided_voters)
    ids, declared = frames["ids"]["id"].to_numpy(), frames["declared"]["item"].to_numpy()
    return Snapshot(tallies, ids, frames["horizon"].item(), declared)


def unpack_delta(data: bytes, sided_voters: bool) -> Tallies:
    return _unpack(data, _DELTA, sided_voters)[0]


def _unpack(
    data: bytes, known: Mapping[str, set[str]], sided_voters: bool
) -> tuple[Tallies, dict[str, pl.DataFrame]]:
    frames = unpack(data)
    for name, frame in frames.items():
        if name not in known:
            raise unknown(f"the board's tallies have the frame {quote(name)}")
        for column in frame.columns:
            if column not in known[name] and not (name == "rows" and dimension_of(column)):
                raise unknown(f"the board's frame {name} has the column {quote(column)}")
    tallies = Tallies(frames["items"]["item"], frames["rows"])
    if sided_voters and format_of(data) == 1:
        tallies = format1.with_sides(tallies)
    return tallies, frames
