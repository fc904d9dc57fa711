"""The fields of an event, and the words for them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from duelrank.events.tallies import FEATURE, dimension_of
from duelrank.events.values import parse_name

ADVANTAGE = FEATURE + "advantage"
COUNTS = ("a_wins", "b_wins", "ties", "both_bad")  # in the order of `Outcome`
FORMS = (("a", "b"), ("model_a", "model_b"), ("left", "right"))  # of an event's sides
STANDARD = (
    *("winner", "loser", "draw", "a_score", "b_score", "weight", "count", "retract", "event_id"),
    *("time", "voter", "context", "tags", "features", "order", "places", "unplaced"),
)
SIDES = ("a", "b", "winner", "loser", "order", "unplaced")  # Several paths make a list of these.

# Each pair of words for the two sides, and the headers under which their names are found.
_SPELLINGS = {
    ("a", "b"): ("{}", "model{}", "item{}", "player{}", "team{}"),
    ("left", "right"): ("{}",),
    ("home", "away"): ("{}team", "{}", "{}teamname", "team{}"),
    ("home", "visitor"): ("{}team", "{}"),
    ("white", "black"): ("{}", "{}player", "{}name"),
    ("1", "2"): ("item{}", "player{}", "team{}", "model{}", "generator{}"),
    ("winner", "loser"): ("{}name", "{}", "{}id"),
}
_WON = [
    ("chosenmodel", "rejectedmodel"),
    ("candidatechosen", "candidatenotchosen"),
    ("wteamid", "lteamid"),
]
SCORES = ("{}score", "score{}", "{}goals", "goals{}", "{}points", "{}teamscore")
OWN = re.compile(r"(tag|feature)s?[:.](.+)", re.DOTALL)


def spell(forms: Iterable[str], words: Sequence[str]) -> list[tuple[str, ...]]:
    return [(form.format(words[0]), form.format(words[1])) for form in forms]


PAIRS = [(sides, pair) for sides, forms in _SPELLINGS.items() for pair in spell(forms, sides)]
PAIRS += [(("winner", "loser"), pair) for pair in _WON]


@lru_cache(4096)
def key(name: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def field_key(name: str) -> str:
    own = OWN.fullmatch(name.strip())
    return f"{own[1]}:{parse_name(own[2], f'the name of a {own[1]}')}" if own else key(name)


def dimension(field: str) -> str | None:
    if field in ("a_score", "b_score", "sets"):  # Two scores may be the result itself.
        return "scores" if field == "sets" else None
    return field if field in ("tags", "features") else dimension_of(field)
