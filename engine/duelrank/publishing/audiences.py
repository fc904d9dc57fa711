"""What the public and an operator may each see of a board, and which publication holds that.

Every view is published without the items that any view hides, or the difference of two views would
give a hidden item's figures. A view that hides less is published a second time, for operators.
"""

from collections.abc import Iterable
from hashlib import sha256
from typing import Self

import msgspec
from msgspec.structs import replace

from duelrank.options import ViewOptions
from duelrank.storage.config import BoardConfig

PRIVATE = "_"  # starts the name of an operator's publication, as it can start no view's
# The cause of a failed fit, such as who is unbeaten, may tell of a hidden item's results.
UNTOLD = "this view has no ranking under its options; an operator is told why"


class Seal(msgspec.Struct, frozen=True):
    """Digests of what a publication leaves out. One with another seal than its board's is stale."""

    hidden: str = ""
    erased: str = ""

    @classmethod
    def of(cls, config: BoardConfig) -> Self:
        return cls(_digest(hidden_in(config.views.values())), _digest(config.erased[-1:]))


def hidden_in(views: Iterable[ViewOptions]) -> set[str]:
    """With every name that an alias joins to a hidden one, since merged records add."""
    views = list(views)
    hidden = {name for options in views for name in options.hidden}
    merges = [{*pair} for options in views for pair in options.aliases.items()] if hidden else []
    while more := {name for pair in merges if pair & hidden for name in pair - hidden}:
        hidden |= more
    return hidden


def publications(config: BoardConfig) -> dict[str, ViewOptions]:
    """The options for each name that is published. An operator's comes before the public one."""
    hidden, found = hidden_in(config.views.values()), {}
    for name, options in config.views.items():
        if hidden_in([options]) == hidden:
            found[name] = options
        else:
            found[PRIVATE + name] = options
            found[name] = replace(options, hidden=tuple(sorted(hidden)))
    return found


def _digest(names: Iterable[str]) -> str:
    listed = sorted(names)
    return sha256(msgspec.json.encode(listed)).hexdigest()[:20] if listed else ""
