"""Names in a view's options that no event has: yet to come on a live board, mistyped for a file."""

from collections.abc import Iterable, Iterator

from duelrank.errors import OptionError, nearest, quote
from duelrank.events.tallies import FEATURE, TAG
from duelrank.options import UNITS, is_token
from duelrank.views.selection import Selection

NAMED = 5  # in one option's notes
EXACT = 200  # Among more names than this, the nearest is sought again only when they have doubled.


def unmatched(selection: Selection) -> dict[str, list[str]]:
    """What the public may know to match nothing: tag values, by their option."""
    tags = [TAG + tag for tag in selection.options.where if TAG + tag in selection.ledger.columns]
    values = sorted(value for tag in tags for value in selection.unseen[tag])
    return {"where": values} if values else {}


class Advice:
    """Notes for an operator alone, since they name hidden items and voters."""

    def __init__(self) -> None:
        self._hints: dict[tuple[str, str], tuple[int, str]] = {}  # The search for one is slow.

    def notes(self, selection: Selection) -> Iterator[str]:
        options, ledger = selection.options, selection.ledger
        for option, names in _unmatched_names(selection).items() if len(ledger) else ():
            size = len(ledger.names) if option == "hidden" else len(ledger)
            size = min(size, EXACT + size.bit_length())
            for name in names[:NAMED]:
                if self._hints.get((option, name), (0, ""))[0] != size:
                    self._hints[option, name] = size, _nearest(selection, option, name)
                hint = self._hints[option, name][1]
                yield f"{quote(name)} in {option} matches no event so far{hint}."
            if names[NAMED:]:
                yield f"Nor do {len(names) - NAMED:,} more names in {option}."
        for name in options.anchor:
            if name in options.hidden and not is_token(name):
                yield f"The anchor {quote(name)} is hidden, and so is not used."


def require_matches(selection: Selection, headings: Iterable[str]) -> None:
    """Raise OptionError where an option would silently do nothing. `headings` are the input's.

    A `where` that matches nothing is not among them, since it leaves no events.
    """
    options, ledger = selection.options, selection.ledger
    tags = [unit for unit in options.units if unit not in UNITS]
    for kind, prefix, names in (("tag", TAG, tags), ("feature", FEATURE, options.features or ())):
        present = [name.removeprefix(prefix) for name in ledger.columns if name.startswith(prefix)]
        for name in (name for name in names if name not in present):
            hint = nearest(name, {*present, *headings} - {name})
            raise OptionError(f"no event has the {kind} {quote(name)}{hint}")
    for unit in sorted({"voter", "context"}.intersection(options.needs) - set(ledger.columns)):
        raise OptionError(f"no event has a {unit}; name its column with --column {unit}=COLUMN")
    for option, [name, *_] in _unmatched_names(selection).items():
        hint = "; name each on its own, by repeating the flag" * ("," in name)
        hint = hint or _nearest(selection, option, name)
        raise OptionError(f"{quote(name)} in {option} matches no event{hint}")


def _unmatched_names(selection: Selection) -> dict[str, list[str]]:
    options, voters = selection.options, selection.unseen["voter"]
    hidden = zip(options.hidden, selection.naming.find(options.hidden), strict=True)
    banned = voters.intersection(selection.ledger.settings.banned_voters)
    found = {
        "hidden": [name for name, number in hidden if number < 0],
        "exclude_voters": sorted(voters - banned),
        "banned_voters": sorted(banned),
    }
    named = {option: [n for n in names if not is_token(n)] for option, names in found.items()}
    return {option: names for option, names in named.items() if names}


def _nearest(selection: Selection, option: str, name: str) -> str:
    known = selection.naming.values
    if option != "hidden":
        known = selection.ledger.details.get_column("voter", default=known.clear())
    return nearest(name, (each for each in known.drop_nulls().unique() if not is_token(each)))
