"""Store format 1: the bytes of every delta, snapshot and published table.

    b"DUEL" | format, 2 bytes big-endian | MessagePack map: name -> Arrow IPC stream, zstd

A delta holds the frames `items` and `rows` of its `Tallies`. A snapshot adds `ids`, the
remembered event ids; `horizon`, the time before which detail is rolled up; and `declared`, the
items that were named without results.
"""

from collections.abc import Mapping

import msgspec
import polars as pl

from duelrank.errors import Error
from duelrank.events.tallies import Tallies

FORMAT = 1
_MAGIC = b"DUEL"


class FormatError(Error):
    """Stored bytes that this release cannot read."""


def check_format(found: int) -> None:
    if found > FORMAT:
        raise FormatError(
            f"this data is in store format {found} and this release reads up to {FORMAT}; "
            "upgrade duelrank. Nothing was changed."
        )


def pack(frames: Mapping[str, pl.DataFrame]) -> bytes:
    files = {
        name: frame.write_ipc_stream(None, compression="zstd").getbuffer()
        for name, frame in frames.items()
    }
    return _MAGIC + FORMAT.to_bytes(2) + msgspec.msgpack.encode(files)


def unpack(data: bytes) -> dict[str, pl.DataFrame]:
    if not data.startswith(_MAGIC):
        raise FormatError("this data was not written by duelrank")
    check_format(int.from_bytes(data[4:6]))
    try:
        files = msgspec.msgpack.decode(memoryview(data)[6:], type=dict[str, bytes])
        return {name: pl.read_ipc_stream(file) for name, file in files.items()}
    except (msgspec.DecodeError, pl.exceptions.PolarsError, OSError) as error:
        raise FormatError(f"stored data is damaged ({error}); restore a backup") from None


def pack_tallies(tallies: Tallies, **more: pl.DataFrame) -> bytes:
    return pack({"items": tallies.items.to_frame("item"), "rows": tallies.rows, **more})


def unpack_tallies(data: bytes) -> tuple[Tallies, dict[str, pl.DataFrame]]:
    """The tallies, and any further frames that were packed with them."""
    frames = unpack(data)
    return Tallies(frames.pop("items")["item"], frames.pop("rows")), frames
