"""JSON Lines, arrays and indented objects, as the text of each record and its line."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain, compress

from duelrank import limits
from duelrank.errors import InputError
from duelrank.readers.formats.text import blocks
from duelrank.readers.records import Batch, batched, counted

_ASIDE = (b"```", b"//", b"#")  # Pasted JSON comes with code fences and comments.
_START = re.compile(rb"(?:\s++|(?:```|//|#).*+)*+(\{\s*[\"}].*|\[\s*[{\]])")
_LATER_LINE = re.compile(rb'.*+\n\{".*\}\n')  # JSON Lines whose first line is damaged
_BETWEEN = re.compile(r"(?:[\s,\[\]]++|(?:```|//|#).*+\n)*+")


def is_json(start: bytes) -> bool:
    return bool(_START.match(start) or _LATER_LINE.match(start))


def records(first: bytes, text: Iterator[bytes]) -> Iterator[Batch]:
    opening = _START.match(first)
    start, text = opening[1].rstrip() if opening else b"", chain([first], text)
    if start.startswith(b"[") or b"\n" in start or start.endswith((b",", b"[")):
        return batched(_values(codecs.iterdecode(chain(text, [b"\n"]), "utf-8", "surrogateescape")))
    return _lines(blocks(text))


def _lines(blocks: Iterator[bytes]) -> Iterator[Batch]:
    first = 1
    for block in blocks:
        lines = block.split(b"\n")[:-1]
        only_objects = block.count(b"\n{") + block.startswith(b"{") == len(lines)
        for numbers, some in counted(iter(lines), first):
            if only_objects:
                yield numbers, some
            elif any(kept := [line.strip() and not line.startswith(_ASIDE) for line in some]):
                yield list(compress(numbers, kept)), list(compress(some, kept))
        first += len(lines)


def _values(chunks: Iterator[str]) -> Iterator[tuple[int, bytes]]:
    """Objects over any number of lines. After broken syntax, nothing says where the next starts."""
    decode, line, depth, text, fault = json.JSONDecoder().raw_decode, 1, 0, "", None
    for chunk in chunks:
        text, position, fault = text + chunk, 0, None
        while between := _BETWEEN.match(text, position):
            depth += between[0].count("[") - between[0].count("]")
            line, position = line + between[0].count("\n"), between.end()
            if position == len(text):
                break
            try:
                _, end = decode(text, position)
            except (ValueError, RecursionError) as error:  # The next chunk may complete it.
                fault = str(error)
                if isinstance(error, json.JSONDecodeError):
                    at = line + text.count("\n", position, error.pos)
                    fault = f"{error.msg}, on line {at}"
                break
            yield line, text[position:end].encode(errors="surrogateescape")
            line, position = line + text.count("\n", position, end), end
        if len(text := text[position:]) > limits.LINE_BYTES:
            most = limits.LINE_BYTES >> 20
            raise InputError(f"the record on line {line} is not valid JSON, or is over {most} MiB")
    if fault:
        raise InputError(f"the record on line {line} is not valid JSON: {fault}")
    if depth > 0:
        raise InputError("the JSON array is never closed, so the file seems to be cut short")
