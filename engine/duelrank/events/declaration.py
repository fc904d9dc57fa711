"""The mapping that the reading options declare, with no header to go by."""

from collections.abc import Collection, Mapping, Sequence

from duelrank.errors import OptionError, nearest, quote
from duelrank.events.fields import (
    ADVANTAGE,
    COUNTS,
    FORMS,
    OWN,
    PAIRS,
    SCORES,
    SIDES,
    STANDARD,
    dimension,
    field_key,
    key,
    spell,
)
from duelrank.events.mapping import FieldMap
from duelrank.events.paths import inside


def declare(
    column: Mapping[str, str | Sequence[str]],
    labels: Mapping[str, str],
    only: Mapping[str, Collection[str]],
    keep: Collection[str],
) -> FieldMap:
    """The mapping of a stream: each field under its own name, unless `column` gives its path."""
    given, sides = _fields(column)
    root, previous = given.pop("event", [""])[0], given.pop("previous", [""])[0]
    within = root + "." if root else ""
    paths = {name: within + name for name in ("a", "b", *STANDARD)}
    forms = [(within + a, within + b) for a, b in FORMS[1:]]
    if given.keys() & {"a", "b"}:
        forms = []
    elif given.get("loser", [""])[0]:  # Then a field that happens to be called `a` is no side.
        forms, given = [], given | {"a": [""], "b": [""]}
    if given.get("order", [""])[0]:  # Then a field that happens to be called `winner` is no side.
        if given.keys().isdisjoint(("a", "b", "winner", "loser")):
            forms, given = [], given | {side: [""] for side in ("a", "b", "winner", "loser")}
    elif "order" in given:
        given = {"places": [""], "unplaced": [""]} | given
    if previous:
        del paths["event_id"]
        _check_change(given, root)
    paths |= {name: each[0] for name, each in given.items()}
    advantage = sides[0] in ("home", "white") and "features" in keep and ADVANTAGE not in given
    if advantage and sides[0] == "home":
        paths.setdefault("neutral", within + "neutral")
    return FieldMap(
        {name: path for name, path in paths.items() if path and dimension(name) in (None, *keep)},
        sides,
        forms,
        parts={name: each[1:] for name, each in given.items() if each[1:]},
        scores="scores" in keep,
        advantage=advantage,
        labels=labels,
        only=only,
        tentative={"draw"} - given.keys(),
        change=(root, previous) if previous else None,
    )


def _fields(
    column: Mapping[str, str | Sequence[str]],
) -> tuple[dict[str, Sequence[str]], tuple[str, str]]:
    """The paths by field, whichever words were used for the sides; and those words."""
    names = ("a", "b", *STANDARD, *COUNTS, "sets", "swapped_winner", "neutral", "event", "previous")
    known, keys = {key(name): name for name in names}, set(map(field_key, column))
    sided = (each for each in PAIRS if each[0][0] != "winner")
    sides, pair = next((each for each in sided if keys >= set(each[1])), PAIRS[0])
    known |= dict(zip(pair, "ab", strict=True)) | {"result": "winner"}
    for scores in (*spell(SCORES, sides), *spell(SCORES, pair), ("winnerscore", "loserscore")):
        known |= dict(zip(scores, ("a_score", "b_score"), strict=True))
    found: dict[str, Sequence[str]] = {}
    for name, paths in column.items():
        if key(name) in ("contest", "item", "team", "place"):
            raise OptionError(
                f"--column {quote(name)} is for a file with a row for each participant. A stream "
                "cannot tell when a contest is whole, so send each as one event, with an order"
            )
        if not OWN.fullmatch(name.strip()) and key(name) not in known:
            raise OptionError(
                f"--column {quote(name)} is not a field{nearest(name, names)}. The fields are "
                f"{', '.join(names)}, tag:NAME and feature:NAME"
            )
        field = known.get(field_key(name), field_key(name))
        found[field] = [paths] if isinstance(paths, str) else paths
        check_parts(field, name, found[field])
    return found, sides


def check_parts(field: str, name: str, paths: Sequence[str]) -> None:
    """Raises OptionError."""
    if len(paths) > 1 and field not in (*SIDES, "event_id", "contest"):
        raise OptionError(
            f"--column {quote(name)} takes one path; only a side, order, unplaced, event_id and "
            "contest take more"
        )


def _check_change(given: Mapping[str, Sequence[str]], root: str) -> None:
    if not root:
        raise OptionError("--column previous=PATH needs --column event=PATH, the new row")
    for name, paths in given.items():
        outer = [path for path in paths if path and not inside(path, root)]
        if name == "event_id" and paths[0] and not outer:
            raise OptionError(
                "a row keeps its id when it changes, so the change would pass for a repeat; add "
                "a part that differs, such as --column event_id=source.lsn"
            )
        if outer and (dimension(name) or name in ("weight", "count")):
            raise OptionError(
                f"--column {name} must be inside {quote(root)}, or a retraction would not match "
                "the event that it takes back"
            )
