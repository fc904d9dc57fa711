"""A ledger's snapshot as bytes."""

import polars as pl

from duelrank.ledger.snapshot import Snapshot
from duelrank.storage.format import pack_tallies, unpack_tallies


def pack_snapshot(snapshot: Snapshot) -> bytes:
    return pack_tallies(
        snapshot.tallies,
        ids=pl.DataFrame({"id": snapshot.ids}),
        horizon=pl.DataFrame({"time": [snapshot.horizon]}),
        declared=pl.DataFrame({"item": snapshot.declared}),
    )


def unpack_snapshot(data: bytes) -> Snapshot:
    tallies, frames = unpack_tallies(data)
    ids, declared = frames["ids"]["id"].to_numpy(), frames["declared"]["item"].to_numpy()
    return Snapshot(tallies, ids, frames["horizon"].item(), declared)
