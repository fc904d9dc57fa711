"""Tell an `only` that is mistyped from one whose value is rare, by what some messages hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from duelrank.errors import nearest, quote
from duelrank.events.columns import as_text, cells
from duelrank.events.paths import Nested
from duelrank.readers.formats.envelope import MESSAGE
from duelrank_consumers.kafka.proposal import leaves_of, objects
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record

SHOWN = 5  # values that a path does have
ALIKE = 0.9  # of two spellings of one word. `ranked` and `unranked`, which are two, are at 0.86.


@dataclass(frozen=True)
class Unseen:
    """A path of `only` at which no message has a wanted value."""

    advice: str
    slip: bool  # whether the path or the value is nearly one that they do have


def unseen(records: Sequence[Record], reading: Reading) -> Unseen | None:
    found = list(objects(records, reading))
    values, envelopes = [value for _, value in found], reading.envelopes([r for r, _ in found])
    for path, wanted in reading.options.allowed.items() if found else ():
        column = (envelopes if path.startswith(MESSAGE) else Nested(values)).at(path)
        texts = [None] if column is None else cells(as_text(column))
        seen = Counter((text or "").strip() for text in texts)
        if not seen.keys().isdisjoint(wanted):
            continue
        if not (others := [text for text, _ in seen.most_common() if text]):
            paths = list({each: None for value in values for each in leaves_of(value)})
            return Unseen(f"none has {quote(path)}{nearest(path, paths)}", _slip([path], paths))
        shown = ", ".join(quote(text.lstrip("\0")) for text in others[:SHOWN])
        advice = f"{quote(path)} is never {' or '.join(map(quote, wanted))}, but {shown}"
        return Unseen(advice, _slip(wanted, others))
    return None


def _slip(given: Sequence[str], known: Sequence[str]) -> bool:
    folded = [each[:256].casefold() for each in known]
    return any(get_close_matches(each.casefold(), folded, 1, ALIKE) for each in given)
