"""The errors that a user can cause. Each message names the cause and what to do next."""

import reprlib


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
