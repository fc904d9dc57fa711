"""The format's number, and the bytes of every delta, snapshot and published table.

    b"DUEL" | format, 2 bytes big-endian | MessagePack map: name -> Arrow IPC stream, zstd

docs/storage-format.md has the frames, and the rules for adding to them.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
import polars as pl

from duelrank.errors import Error
from duelrank.events.tallies import Tallies
from duelrank.storage.errors import StoreError

FORMAT = 2
_MAGIC = b"DUEL"
_ADVICE = "upgrade duelrank. Nothing was changed."


class FormatError(StoreError):
    """Stored data that this release cannot read, or could not write back whole."""


def newer(found: int) -> FormatError:
    return FormatError(
        f"this data is in store format {found} and this release reads up to {FORMAT}; {_ADVICE}"
    )


def unknown(what: str) -> FormatError:
    return FormatError(f"{what}, which this release does not know; {_ADVICE}")


def check_format(found: int) -> None:
    if found > FORMAT:
        raise newer(found)


@contextmanager
def understood(what: str) -> Iterator[None]:
    """For decoding stored data, where an unknown field or value is no fault of the caller's."""
    try:
        yield
    except FormatError:
        raise
    except (msgspec.DecodeError, Error) as error:
        raise FormatError(
            f"this release cannot read {what} ({error}); if a later one wrote it, {_ADVICE}"
        ) from None


def format_of(data: bytes) -> int:
    if not data.startswith(_MAGIC):
        raise FormatError("this data was not written by duelrank")
    return int.from_bytes(data[4:6])


def pack(frames: Mapping[str, pl.DataFrame]) -> bytes:
    files = {
        name: frame.write_ipc_stream(None, compression="zstd").getbuffer()
        for name, frame in frames.items()
    }
    return _MAGIC + FORMAT.to_bytes(2) + msgspec.msgpack.encode(files)


def unpack(data: bytes) -> dict[str, pl.DataFrame]:
    check_format(format_of(data))
    try:
        files = msgspec.msgpack.decode(memoryview(data)[6:], type=dict[str, bytes])
        return {name: pl.read_ipc_stream(file) for name, file in files.items()}
    except (msgspec.DecodeError, pl.exceptions.PolarsError, OSError) as error:
        raise FormatError(f"stored data is damaged ({error}); restore a backup") from None


def pack_tallies(tallies: Tallies, **more: pl.DataFrame) -> bytes:
    frames = {"items": tallies.items.to_frame("item"), "rows": tallies.rows}
    for name, frame in (("lineups", tallies.lineups), ("details", tallies.details)):
        if frame is not None and len(frame):
            frames[name] = frame
    return pack(frames | more)


def unpack_tallies(data: bytes) -> tuple[Tallies, dict[str, pl.DataFrame]]:
    """The tallies, and any further frames that were packed with them."""
    return tallies_in(unpack(data))


def tallies_in(frames: Mapping[str, pl.DataFrame]) -> tuple[Tallies, dict[str, pl.DataFrame]]:
    more = dict(frames)
    items, rows = more.pop("items")["item"], more.pop("rows")
    return Tallies(items, rows, more.pop("lineups", None), more.pop("details", None)), more
