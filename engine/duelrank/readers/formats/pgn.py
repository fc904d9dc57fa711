"""The tags of chess games in PGN, as records. Moves are not read."""

import re
from collections.abc import Iterator

TAG_PAIR = re.compile(rb'\[[ \t]*(\w+)[ \t]+"(.*?)(?<![^\\]\\)"[ \t]*\]')
_TAG_LINE = re.compile(rb'^[ \t]*\[[ \t]*\w+[ \t]+".*', re.MULTILINE)


def is_pgn(start: bytes) -> bool:
    """Whether the text opens with a tag, after any comments."""
    return bool(re.match(rb'(?:\s|[;%].*+|\{[^}"]*+\})*+\[\s*\w+\s+"', start))


def games(blocks: Iterator[bytes]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each game's first line and its tags."""
    game: dict[str, str] = {}
    line, start, moved = 1, 1, False
    for block in blocks:
        position = 0
        for found in _TAG_LINE.finditer(block):
            between, position = block[position : found.start()], found.end()
            line += between.count(b"\n")
            moved |= bool(re.search(rb"(?m)^\s*+[^\s;%]", between))
            for name, value in TAG_PAIR.findall(found[0]):
                if game and moved:
                    yield start, game
                    game = {}
                start, moved = start if game else line, False
                text = re.sub(rb'\\(["\\])', rb"\1", value).decode(errors="surrogateescape")
                if name.decode() in game:  # A file of tags alone has no moves between its games.
                    yield start, game
                    start, game = line, {}
                game[name.decode()] = "" if text == "?" else text
        line += block.count(b"\n", position)
        moved |= bool(block[position:].strip())
    if game:
        yield start, game
