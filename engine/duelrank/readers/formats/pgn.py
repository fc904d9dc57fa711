"""The tags of chess games in PGN, as records. Of the moves, only the final result is read."""

import re
from collections.abc import Iterator

from duelrank import limits
from duelrank.errors import InputError

TAG_PAIR = re.compile(rb'\[[ \t]*(\w+)[ \t]+"(.*?)(?<![^\\]\\)"[ \t]*\]')
# A line of tags, or a comment: to its closing brace or the block's end, or to the line's end.
_TOKEN = re.compile(rb'^[ \t]*(\[[ \t]*\w+[ \t]+".*)|\{[^}]*+(\}?)|;.*|^%.*', re.MULTILINE)
_ENDING = re.compile(rb"(?:^|\s)(1-0|0-1|1/2-1/2)$")
_RESULTS = ("1-0", "0-1", "1/2-1/2")

Game = tuple[int, dict[str, str] | InputError]


def is_pgn(start: bytes) -> bool:
    """Whether the text opens with a tag, after any comments."""
    return bool(re.match(rb'(?:\s++|[;%].*+|\{[^}]*+\})*+\[\s*\w+\s+"', start))


def games(blocks: Iterator[bytes]) -> Iterator[Game]:
    """Each game's first line and its tags."""
    game: dict[str, str] = {}
    start, moves = 1, b""
    for line, tags, text in _pieces(blocks):
        moves = text or moves
        for name, value in TAG_PAIR.findall(tags):
            # A file of tags alone has no moves between its games.
            if game and (moves or name.decode() in game):
                yield _finished(start, game, moves)
                game = {}
            start, moves = start if game else line, b""
            cell = re.sub(rb'\\(["\\])', rb"\1", value).decode(errors="surrogateescape")
            game[name.decode()] = "" if cell == "?" else cell
    if game:
        yield _finished(start, game, moves)


def _pieces(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes, bytes]]:
    """Each line of tags with its number, and the end of the moves before it, less comments."""
    line, comment = 1, b""
    for given in blocks:
        block, comment, position, counted, moves = comment + given, b"", 0, 0, b""
        for found in _TOKEN.finditer(block):
            moves = block[position : found.start()].rstrip()[-12:] or moves
            position = found.end()
            if found[1]:
                line, counted = line + block.count(b"\n", counted, position), position
                yield line, found[1], moves
                moves = b""
            elif found[2] == b"":  # The next block may close it.
                comment = found[0]
        line += block.count(b"\n", counted, len(block) - len(comment))
        yield line, b"", block[position:].rstrip()[-12:] or moves
        if len(comment) > limits.LINE_BYTES:
            break
    if re.search(rb'\n\[\w+ "', comment) or len(comment) > limits.LINE_BYTES:
        raise InputError(
            f"the comment on line {line} is never closed, and hides the games after it"
        )


def _finished(line: int, game: dict[str, str], moves: bytes) -> Game:
    ending, result = _ENDING.search(moves), game.get("Result")
    if ending and result in _RESULTS and result != ending[1].decode():
        return line, InputError(
            f"the tag Result is {result}, but the moves end in {ending[1].decode()}"
        )
    return line, game
