"""A stream of bytes as blocks of whole lines, in UTF-8 and ending in \\n."""

import codecs
from collections.abc import Iterator

from duelrank.errors import InputError
from duelrank.readers.account import Account


def blocks(chunks: Iterator[bytes], encoding: str | None, account: Account) -> Iterator[bytes]:
    pending: list[bytes] = []
    for chunk in _with_newlines(_in_utf8(chunks, encoding, account)):
        end = chunk.rfind(b"\n") + 1
        if end:
            yield b"".join([*pending, memoryview(chunk)[:end]])
            pending = []
        pending.append(chunk[end:])
    if any(pending):
        yield b"".join([*pending, b"\n"])


def _with_newlines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    split = False  # whether the last chunk may have ended between \r and \n
    for given in chunks:
        chunk = given.removeprefix(b"\n") if split else given
        split = chunk.endswith(b"\r")
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def _in_utf8(chunks: Iterator[bytes], encoding: str | None, account: Account) -> Iterator[bytes]:
    """Invalid bytes pass through, so that they spoil only the cells that hold them."""
    decoder = None
    for number, given in enumerate(chunks):
        chunk = given
        if encoding is None and not (chunk.isascii() and b"\0" not in chunk[:4]):
            encoding = _detect(chunk, account)
        if encoding not in (None, "utf-8"):
            decoder = decoder or codecs.getincrementaldecoder(str(encoding))("surrogateescape")
            try:
                chunk = decoder.decode(chunk).encode(errors="surrogateescape")
            except UnicodeError:
                raise InputError(f"this is not text in {encoding}; set --encoding") from None
        yield chunk if number else chunk.removeprefix(codecs.BOM_UTF8)


def _detect(chunk: bytes, account: Account) -> str:
    text = chunk.decode(errors="replace")
    invalid, wide = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    if b"\0" not in chunk[:4] and 2 * invalid <= wide:
        return "utf-8"
    import chardet

    # The detector looks only at the start, which may be all ASCII.
    sample = chunk[max(0, text.find("\ufffd") - 10_000) // 4 * 4 :]
    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError("this is not text, Parquet or a workbook; if it is text, set --encoding")
    account.remarks["encoding"] = f"read as {encoding}; if names look wrong, set --encoding"
    return encoding
