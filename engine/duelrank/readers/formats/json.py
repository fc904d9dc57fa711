"""JSON Lines, arrays and indented objects, as the text of each record and its line."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from duelrank.errors import InputError

_ASIDE = (b"```", b"//", b"#")  # Pasted JSON comes with code fences and comments.
_START = re.compile(rb"(?:\s|(?:```|//|#).*+)*+(\{\s*[\"}].*|\[\s*[{\]])")
_LATER_LINE = re.compile(rb'.*+\n\{".*\}\n')  # JSON Lines whose first line is damaged
_BETWEEN = re.compile(r"(?:[\s,\[\]]|(?:```|//|#).*+)*+")


def is_json(start: bytes) -> bool:
    return bool(_START.match(start) or _LATER_LINE.match(start))


def records(first: bytes, blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    opening = _START.match(first)
    text, blocks = opening[1].rstrip() if opening else b"", chain([first], blocks)
    if text.startswith(b"[") or b"\n" in text or text.endswith((b",", b"[")):
        return _values(b"".join(blocks).decode(errors="surrogateescape"))
    return _lines(blocks)


def _lines(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    lines = chain.from_iterable(block[:-1].split(b"\n") for block in blocks)
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith(_ASIDE):
            yield number, line


def _values(text: str) -> Iterator[tuple[int, bytes]]:
    """Objects over any number of lines. After broken syntax, nothing says where the next starts."""
    decode, line, position, depth = json.JSONDecoder().raw_decode, 1, 0, 0
    while between := _BETWEEN.match(text, position):
        depth += between[0].count("[") - between[0].count("]")
        line, start = line + between[0].count("\n"), between.end()
        if start == len(text):
            break
        try:
            _, position = decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the record on line {line} is not valid JSON: {error}") from None
        yield line, text[start:position].encode(errors="surrogateescape")
        line += text.count("\n", start, position)
    if depth > 0:
        raise InputError("the JSON array is never closed, so the file seems to be cut short")
