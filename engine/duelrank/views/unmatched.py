"""Names in a view's options that no event has: yet to come on a live board, mistyped for a file."""

from collections.abc import Iterable

from duelrank.errors import OptionError, nearest, quote
from duelrank.events.tallies import FEATURE, TAG
from duelrank.options import UNITS
from duelrank.views.selection import Selection


def unmatched(selection: Selection) -> dict[str, list[str]]:
    """The items, voters and tag values that match nothing, by their option."""
    options, unseen, columns = selection.options, selection.unseen, selection.ledger.columns
    hidden = zip(options.hidden, selection.naming.find(options.hidden), strict=True)
    found = {
        "hidden": [name for name, number in hidden if number < 0],
        "exclude_voters": sorted(unseen["voter"]),
        "where": sorted(
            value for tag in options.where if TAG + tag in columns for value in unseen[TAG + tag]
        ),
    }
    return {option: names for option, names in found.items() if names}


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
    for option, [name, *_] in unmatched(selection).items():
        if option != "where":
            known = selection.naming.values if option == "hidden" else ledger.details["voter"]
            hint = "; name each on its own, by repeating the flag" * ("," in name)
            hint = hint or nearest(name, known.drop_nulls().unique())
            raise OptionError(f"{quote(name)} in {option} matches no event{hint}")
