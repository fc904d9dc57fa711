"""The errors that a user can cause. Each message names the cause and what to do next."""

import re
import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class Error(Exception):
    """The base of every error that a user can cause."""


class InputError(Error):
    """An event, file or table that cannot be read."""


class OptionError(Error):
    """A view option or board setting that cannot be used."""


class FitError(Error):
    """Tallies that have no ranking under the given options."""


_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def quote(value: object) -> str:
    """Show a user's value in a message: short, and with control characters escaped."""
    return _brief.repr(value)


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name; empty if none is near."""
    folded = {each.casefold(): each for each in islice(known, 200_000)}  # More would take seconds.
    close = get_close_matches(name.casefold(), folded, n=1)
    return f"; the nearest is {quote(folded[close[0]])}" if close else ""


# Control characters, line separators, marks that reverse the text, and halves of characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out every character that could move a cursor or disguise a line."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
