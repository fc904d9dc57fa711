"""What each refit publishes for readers: the summary, and the first rows or why there are none."""

from datetime import UTC, datetime
from typing import Any, Self

import msgspec
import polars as pl

from duelrank.options import ViewOptions
from duelrank.publishing.audiences import Seal
from duelrank.publishing.patches import Chain
from duelrank.storage.format import pack, unpack

HEAD = "head"  # the blob that holds a `Latest`
CANDIDATES = "candidates"  # the blob that `pairs.suggest` draws from
STAMP = ("board", "view", "version", "published_at")  # the fields that every answer has

Document = dict[str, Any]


class Latest(msgspec.Struct, frozen=True):
    summary: Document  # the ranking document, less its items
    table: bytes | None = None  # its first rows; all of them if it has few
    leaders: int = 0  # how many of those are the top K and its contenders
    error: str | None = None
    seal: Seal = Seal()
    advice: list[str] = []  # notes for an operator alone
    chain: Chain | None = None  # the rest of the table
    details: int = 0  # the version that wrote the items' details, if there are any

    @classmethod
    def decode(cls, blob: bytes) -> Self:
        return msgspec.msgpack.decode(blob, type=cls)

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def rows(self) -> pl.DataFrame:
        return unpack_rows(self.table) if self.table else pl.DataFrame(schema={"item": pl.String})


def pack_rows(rows: pl.DataFrame) -> bytes:
    return pack({"rows": rows})


def unpack_rows(blob: bytes) -> pl.DataFrame:
    return unpack(blob)["rows"]


def stamp_of(version: int) -> bytes:
    """What a blob starts with, if a later version may write another under its name."""
    return version.to_bytes(8)


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def unfitted(board: str, view: str, options: ViewOptions) -> Document:
    """The summary of a view that awaits its first ranking."""
    fit = {"method": options.method, "link": options.link, "converged": False}
    fit |= dict.fromkeys(("prior", "virtual_ties", "reliability"))
    return {
        "board": board,
        "view": view,
        "version": 0,
        "published_at": None,
        "events": 0,
        "item_count": 0,
        "top": {"k": options.top, "probability": None, "settled": False, "separation": None},
        "covers": {},
        "span": None,
        "fit": {**fit, "iterations": 0, "seconds": 0.0, "effects": {}, "dependence": {}},
        "notes": ["No ranking has been published yet."],
    }
