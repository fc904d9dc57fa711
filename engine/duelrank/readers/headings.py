"""Find the columns that say who met whom, and with what result."""

import re
from collections.abc import Mapping, Sequence
from itertools import count, takewhile

from duelrank.errors import InputError, quote
from duelrank.events.fields import FORMS, PAIRS, SCORES, SIDES, key, spell
from duelrank.readers.contests.columns import participants
from duelrank.readers.header import HOW, Header

_GOALS = [("fthg", "ftag"), ("hg", "ag"), ("scoreft0", "scoreft1")]
_WINS = ("{}wins", "wins{}", "win{}")
_RESULTS = [("result",), ("ftr",), ("res",), ("outcome",), ("preference",)]
_ORDERS = [("order",), ("ranking",)]
# Each pair of words for the sides, and the headers of a side's numbered members.
_MEMBERS = {
    ("winner", "loser"): ("{}%dname", "{}name%d", "{}%d", "{}player%d", "{}%did"),
    ("a", "b"): ("team{}player%d", "player{}%d", "team{}%d", "{}player%d", "{}%d"),
    ("1", "2"): ("team{}player%d", "team{}p%d", "t{}p%d"),
    ("home", "away"): ("{}player%d", "{}%d"),
}


def comparison(
    columns: Header, lists: bool
) -> tuple[tuple[str, str], dict[str, str], list[tuple[str, str]]]:
    """The words for the sides, the fields of the result, and the other forms that rows may have."""
    pairs = [(sides, pair) for sides, pair in PAIRS if columns.has(pair)]
    orders = _ORDERS if lists or columns.mapped(["order"]) else []
    other = columns.mapped(["order", "contest", "item"])
    pairs = [each for each in pairs or _teams(columns) if not other or columns.mapped(each[1])]
    for sides, pair in sorted(pairs, key=lambda each: -columns.mapped(each[1])):
        _check_alone(columns, sides, pair)
        if sides[0] == "winner":
            paths = columns.find(("winner", "loser"), [pair]) | _margin(columns)
            return sides, paths | _order(columns, orders[:1]), []
        if result := _result(columns, sides, pair):
            paths, forms = columns.find(("a", "b"), [pair]) | result, []
            paths |= _order(columns, orders[:1])
            if (paths["a"], paths["b"]) in FORMS and not columns.mapped(pair):
                present = [form for form in FORMS if set(form) <= set(columns.header)]
                forms = [form for form in present if form[0] != paths["a"]]
                if paths.get("winner") == "winner" and "loser" in columns.header:
                    paths |= columns.find(("loser",), [("loser",)])
            return sides, paths, forms
    if not pairs and not columns.mapped(["order"]) and (paths := participants(columns)):
        return ("a", "b"), paths, []
    if not pairs and (paths := _order(columns, orders)):
        return ("winner", "loser"), paths | _margin(columns), []
    raise InputError(f"no known layout fits {columns}{_lacking(columns, pairs)}. {HOW}")


def _teams(columns: Header) -> list[tuple[tuple[str, str], tuple[str, ...]]]:
    """Sides with a column for each member, such as winner1_name and winner2_name."""
    for sides, forms in _MEMBERS.items():
        for pair in spell(forms, sides):
            teams = [
                list(takewhile(lambda name: columns.has([name]), (side % k for k in count(1))))
                for side in pair
            ]
            if all(teams) and max(map(len, teams)) > 1:
                for first, *others in teams:
                    columns.join(first, others)
                return [(sides, (teams[0][0], teams[1][0]))]
    return []


def _check_alone(columns: Header, sides: tuple[str, str], pair: Sequence[str]) -> None:
    """Reading two of four players would rank them as if they had played alone."""
    further = spell(("{}partner", "{}2"), pair)
    further += [("player3",)] * (pair[0] == "player1")
    named = columns.mapped({*pair, *sides, "a", "b"})
    for names in () if named else filter(columns.has, further):
        a, b = sides if sides[0] == "winner" else "ab"
        raise InputError(
            f"{quote(columns.path(names[0]))} may be a further player. Repeat --column {a}=COLUMN "
            f"and --column {b}=COLUMN for each member of a side, or give each once if it is not"
        )


def _order(columns: Header, spellings: Sequence[Sequence[str]]) -> dict[str, str]:
    found = columns.find(("order",), spellings)
    for field in ("places", "unplaced") if found else ():
        found |= columns.find((field,), [(field,)])
    return found


def _margin(columns: Header) -> dict[str, str]:
    """The scores beside a winner and a loser."""
    spellings = [*spell(SCORES, ("winner", "loser")), ("wscore", "lscore"), ("ascore", "bscore")]
    return columns.find(("a_score", "b_score"), spellings) or columns.find(
        ("sets",), [("sets",), ("score",)]
    )


def _result(columns: Header, sides: tuple[str, str], pair: Sequence[str]) -> dict[str, str]:
    words = (sides, pair, ("a", "b"))
    winner, scores = (
        (("winner",), [("winner",)]),
        (
            ("a_score", "b_score"),
            [each for word in words for each in spell(SCORES, word)] + _GOALS,
        ),
    )
    results: list[tuple[Sequence[str], Sequence[Sequence[str]]]] = [
        winner,
        scores,
        (("a_wins", "b_wins"), [each for word in words for each in spell(_WINS, word)]),
        (("winner", "swapped_winner"), [("g1winner", "g2winner")]),
        (("winner",), _RESULTS[: None if sides[0] == "1" else -1]),
    ]
    results.sort(key=lambda result: -max(map(columns.mapped, result[1])))
    for result in results:
        if found := columns.find(*result):
            if result in (winner, scores):  # Scores decide the rows that have no winner.
                found = columns.find(*winner) | columns.find(*scores)
                found |= columns.find(("swapped_winner",), [("swappedwinner",)])
            return found
    return {}


def _lacking(columns: Header, pairs: Sequence[tuple[tuple[str, str], Sequence[str]]]) -> str:
    """What keeps the nearest layout from fitting."""
    for _, pair in pairs:
        a, b = (quote(columns.path(each).strip()) for each in pair)
        return f": {a} and {b} are the sides, but winner, or a score for each, is missing"
    for sides, pair in PAIRS:
        for k, field in enumerate(("loser", "winner") if sides[0] == "winner" else "ba"):
            if columns.has([pair[k]]):
                return f": there is {quote(columns.path(pair[k]).strip())}, but {field} is missing"
    return ""


def evidence(columns: Header, paths: Mapping[str, str], declared: set[str]) -> dict[str, str]:
    found = {}
    sides = ("a", "b") if "a" in paths else ("winner", "loser")
    if sides[0] not in paths or sides[0] in columns.parts or sides[1] in columns.parts:
        return {}
    names = [key(paths[side]) for side in sides]
    ids = [name.removesuffix("name") + "id" for name in names if name.endswith("name")]
    if len(ids) == 2 and columns.has(ids) and not declared.intersection(sides):
        found = {"a_id": columns.path(ids[0]), "b_id": columns.path(ids[1])}
        if columns.has(ages := [name.removesuffix("name") + "age" for name in names]):
            found |= {"a_age": columns.path(ages[0]), "b_age": columns.path(ages[1])}
    games = [name for name in ("gameid", "matchid") if columns.has([name]) and "a" in paths]
    return found | ({"game": columns.path(games[0])} if games else {})


def stand_ins(columns: Header, paths: Mapping[str, str]) -> dict[str, str]:
    """Without its id, a member whose name is blank would leave a smaller team."""
    members = [p for f, more in columns.parts.items() if f in SIDES for p in (paths[f], *more)]
    ids = {path: re.sub("name$", "id", key(path)) for path in members if key(path).endswith("name")}
    return {path: columns.path(id) for path, id in ids.items() if columns.has([id])}
