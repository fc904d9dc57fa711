"""A stream of bytes as UTF-8 with \\n for line breaks, and that as blocks of whole lines."""

import codecs
import re
from collections.abc import Callable, Iterator

import numpy as np

from duelrank import limits
from duelrank.errors import InputError

BLOCK_LINES = 1 << 21  # A chunk of more lines is cut up, since each line costs memory as a row.
_SMALL_BLOCK = 1 << 18
_BEYOND_ASCII = re.compile(rb"[^\x01-\x7f]")


def in_utf8(
    chunks: Iterator[bytes], encoding: str | None, detected: Callable[[str], None]
) -> Iterator[bytes]:
    return _with_newlines(_decoded(chunks, encoding, detected))


def blocks(text: Iterator[bytes]) -> Iterator[bytes]:
    """Each block ends in a line break. Raises InputError at a line that is too long."""
    pending: list[bytes] = []
    held, line = 0, 1
    for chunk, lines in _counted(text):
        if held + (chunk.find(b"\n") if lines else len(chunk)) > limits.LINE_BYTES:
            raise InputError(
                f"line {line} is over {limits.LINE_BYTES >> 20} MiB long, so it is no result"
            )
        if end := chunk.rfind(b"\n") + 1:
            whole = not held and end == len(chunk)
            yield chunk if whole else b"".join([*pending, memoryview(chunk)[:end]])
            pending, held, line = [], 0, line + lines
        pending.append(chunk[end:])
        held += len(pending[-1])
    if held:
        yield b"".join([*pending, b"\n"])


def _counted(text: Iterator[bytes]) -> Iterator[tuple[bytes, int]]:
    for chunk in text:
        pieces = [slice(k, k + _SMALL_BLOCK) for k in range(0, len(chunk), _SMALL_BLOCK)]
        bytes_ = np.frombuffer(chunk, np.uint8)
        lines = [int(np.count_nonzero(bytes_[piece] == ord("\n"))) for piece in pieces]
        if sum(lines) <= BLOCK_LINES:
            yield chunk, sum(lines)
        else:
            yield from ((chunk[piece], count) for piece, count in zip(pieces, lines, strict=True))


def _with_newlines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    split = False  # whether the last chunk may have ended between \r and \n
    for given in chunks:
        chunk = given.removeprefix(b"\n") if split else given
        split = chunk.endswith(b"\r")
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def _decoded(
    chunks: Iterator[bytes], encoding: str | None, detected: Callable[[str], None]
) -> Iterator[bytes]:
    """Invalid bytes pass through, so that they spoil only the cells that hold them."""
    decoder = None
    for number, given in enumerate(chunks):
        chunk = given
        # Plain ASCII needs no decoding, and says nothing of what may follow it.
        if encoding is None and not (chunk.isascii() and b"\0" not in chunk[:4]):
            detected(encoding := _encoding_of(chunk))
        if encoding not in (None, "utf-8"):
            decoder = decoder or codecs.getincrementaldecoder(str(encoding))("surrogateescape")
            try:
                chunk = decoder.decode(chunk).encode(errors="surrogateescape")
            except UnicodeError:
                raise InputError(f"this is not text in {encoding}; set --encoding") from None
        yield chunk if number else chunk.removeprefix(codecs.BOM_UTF8)


def _encoding_of(chunk: bytes) -> str:
    """UTF-8, which a few damaged bytes leave it; or else chardet's verdict."""
    text = chunk.decode(errors="ignore")
    intact, damaged = (
        len(text) - len(text.encode("ascii", "ignore")),
        len(chunk) - len(text.encode()),
    )
    if intact >= damaged and b"\0" not in chunk[:4]:
        return "utf-8"
    import chardet

    start = max(0, next(_BEYOND_ASCII.finditer(chunk)).start() - 16) // 4 * 4
    sample, era = chunk[start : start + 50_000], chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError("this is not text, Parquet or a workbook; if it is text, set --encoding")
    return "utf-8" if encoding == "UTF-8-SIG" else encoding
