"""Deltas and snapshots as a ledger takes them.

Whatever else they hold is refused, because the next compaction or backup would lose it.
"""

from collections.abc import Mapping

import polars as pl

from duelrank.errors import quote
from duelrank.events.items import DETAILS
from duelrank.events.tallies import FEATURE, SCORES, TAG, Tallies
from duelrank.ledger.erasure import Erasure
from duelrank.ledger.snapshot import Repeats, Snapshot
from duelrank.storage import format1
from duelrank.storage.format import format_of, pack_tallies, tallies_in, unknown, unpack

# Each frame's columns. Both frames of results may also have any tags and features.
_ERASED = {"kind": pl.String, "name": pl.String, "token": pl.String}
_SHARED = {"sided", "weight", "id", "time", "voter", "context"}
_DELTA = {
    "items": {"item"},
    "rows": {"a", "b", "outcome", *SCORES, *_SHARED},
    "lineups": {"teams", "places", "scores", "both_bad", *_SHARED},
    "details": set(DETAILS),
    "erased": set(_ERASED),
}
_SNAPSHOT = _DELTA | {
    "ids": {"id"},
    "horizon": {"time"},
    "declared": {"item"},
    "overflow": {"column", "weight"},
    "repeats": set(Repeats._fields),
}


def pack_snapshot(snapshot: Snapshot) -> bytes:
    tallies, overflow = snapshot.tallies, snapshot.overflow
    voters = pl.concat(
        [each.get_column("voter", default=tallies.items.clear()) for each in tallies.frames]
    )
    tokens = [
        (kind, None, token)
        for kind, names in (("item", tallies.items), ("voter", voters))
        for token in names.filter(names.str.starts_with(" ")).unique().sort()
    ]
    optional = {
        "erased": pl.DataFrame(tokens, _ERASED, orient="row"),
        "overflow": pl.DataFrame({"column": list(overflow), "weight": list(overflow.values())}),
        "repeats": pl.DataFrame([snapshot.repeats._asdict()]).filter(pl.col("dropped") > 0),
    }
    return pack_tallies(
        tallies,
        ids=pl.DataFrame({"id": snapshot.ids}),
        horizon=pl.DataFrame({"time": [snapshot.horizon]}),
        declared=pl.DataFrame({"item": snapshot.declared}),
        **{name: frame for name, frame in optional.items() if len(frame)},
    )


def pack_erasure(erasure: Erasure) -> bytes:
    row = erasure.kind, erasure.name, erasure.token
    return pack_tallies(Tallies.of_items(), erased=pl.DataFrame([row], _ERASED, orient="row"))


def unpack_snapshot(data: bytes, sided_voters: bool = False) -> Snapshot:
    """`sided_voters` is `format1.voters_chose_sides` of the whole board."""
    tallies, frames = _unpack(data, _SNAPSHOT, sided_voters)
    ids, declared = frames["ids"]["id"].to_numpy(), frames["declared"]["item"].to_numpy()
    overflow = dict(frames["overflow"].rows()) if "overflow" in frames else {}
    repeats = Repeats(**frames["repeats"].row(0, named=True)) if "repeats" in frames else Repeats()
    return Snapshot(tallies, ids, frames["horizon"].item(), declared, overflow, repeats)


def unpack_delta(data: bytes, sided_voters: bool) -> list[Tallies | Erasure]:
    """What it does to a ledger, in order."""
    tallies, frames = _unpack(data, _DELTA, sided_voters)
    erased = frames["erased"].to_dicts() if "erased" in frames else []
    return [tallies, *(Erasure(**row) for row in erased)]


def _unpack(
    data: bytes, known: Mapping[str, set[str]], sided_voters: bool
) -> tuple[Tallies, dict[str, pl.DataFrame]]:
    frames = unpack(data)
    for name, frame in frames.items():
        if name not in known:
            raise unknown(f"the board's tallies have the frame {quote(name)}")
        for column in frame.columns:
            named = name in ("rows", "lineups") and column.startswith((TAG, FEATURE))
            if column not in known[name] and not named:
                raise unknown(f"the board's frame {name} has the column {quote(column)}")
    tallies, frames = tallies_in(frames)
    if sided_voters and format_of(data) == 1:
        tallies = format1.with_sides(tallies)
    return tallies, frames
