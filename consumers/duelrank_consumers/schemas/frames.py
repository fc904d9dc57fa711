"""The frame that a schema registry's serializer puts before a payload."""

from collections.abc import Iterable
from uuid import UUID

HEADER = "__value_schema_id"  # Newer serializers can put the frame in this header instead.
#: Every framed message sorts before this, and no text does.
UNFRAMED = b"\x02"

_LENGTHS = {b"\x00": 5, b"\x01": 17}  # a byte, and then a 4-byte id or a 16-byte GUID


def frame_of(message: bytes) -> bytes:
    """The start of a message that names its schema; empty if there is none."""
    frame = message[: (length := _LENGTHS.get(message[:1], 0))]
    return frame if len(frame) == length and any(frame[1:]) else b""


def schema_id(frame: bytes) -> int | UUID:
    return UUID(bytes=frame[1:]) if frame[0] else int.from_bytes(frame[1:])


def reframed(message: bytes, headers: Iterable[tuple[str, bytes | None]]) -> bytes:
    """The message, after the frame in its headers if there is one."""
    return (dict(headers).get(HEADER) or b"") + message
