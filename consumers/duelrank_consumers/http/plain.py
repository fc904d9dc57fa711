"""A shortcut for NDJSON that holds only items and winners: no Python code runs for an event.

It takes only what `events.Batch` would accept and read the same way. On any doubt it gives up, and
leaves the verdict on each line to that.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, count
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl

from duelrank.errors import InputError
from duelrank.tallies import Tallies
from duelrank.values import LABELS, Outcome, parse_name

_SIDES = ("a", "b"), ("winner", "loser"), ("model_a", "model_b"), ("left", "right")
_LABELS = {label: -1 - outcome for label, outcome in LABELS.items()}  # Items count up from 0.


def _decoder(sides: tuple[str, str]) -> msgspec.json.Decoder[Any]:
    fields: list[Any] = [(name, str | int) for name in dict.fromkeys([*sides, "winner"])]
    kind = msgspec.defstruct("Plain", fields, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(kind)


_DECODERS = {sides: _decoder(sides) for sides in _SIDES}


def read(bodies: Sequence[bytes]) -> tuple[Tallies, list[int]] | None:
    """The events of all the bodies, and how many each held; or None."""
    for sides, decoder in _DECODERS.items():
        try:
            decoded = [decoder.decode_lines(body) for body in bodies]
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue
        counts = [len(events) for events in decoded]
        if not all(map(_one_a_line, bodies, counts)):
            return None
        try:
            return _tallies(list(chain.from_iterable(decoded)), sides), counts
        except (InputError, KeyError):
            return None
    return None


def _one_a_line(body: bytes, events: int) -> bool:
    """`decode_lines` also takes two events on a line, or one over several."""
    between = body.count(b"}\r\n{" if b"\r" in body else b"}\n{")  # No JSON value can hold this.
    return events - 1 == between == body.count(b"\n") - body.endswith(b"\n")


def _tallies(events: list[Any], sides: tuple[str, str]) -> Tallies:
    def column(field: str, codes: dict[Any, int]) -> np.ndarray:
        values = map(codes.__getitem__, map(attrgetter(field), events))
        return np.fromiter(values, np.int32, len(events))

    codes: dict[Any, int] = defaultdict(count().__next__)
    a, b = (column(side, codes) for side in sides)
    winner = a if sides[0] == "winner" else column("winner", {**codes, **_LABELS})
    names = list(map(_name, codes))
    distinct = set(names)
    if (
        len(distinct) < len(names)
        or not distinct.isdisjoint(LABELS)
        or ((a == b) | ((winner >= 0) & (winner != a) & (winner != b))).any()
    ):
        raise InputError("these events need a closer look")
    outcome = np.where(winner < 0, -1 - winner, np.where(winner == a, Outcome.A, Outcome.B))
    rows = {"a": a.view(np.uint32), "b": b.view(np.uint32), "outcome": outcome.astype(np.uint8)}
    return Tallies(pl.Series("item", names, pl.String), pl.DataFrame(rows))


@lru_cache(maxsize=1 << 17)
def _name(value: str | int) -> str:
    name = parse_name(value, "item")
    if isinstance(value, str) and name != value:
        raise InputError("not cached, since padding could make it any length")
    return name
