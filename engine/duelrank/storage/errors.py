"""Why a store refused, in the same terms for every backend."""

from typing import Literal

from duelrank import limits
from duelrank.errors import Error, OptionError, quote


class StoreError(Error):
    """The store refused, and trying again will not help."""


class Unavailable(StoreError):
    """The store is down, full or slow. A write may or may not have been applied; repeat it."""


class Backlog(Unavailable):
    """The board's log is over its limit until a scheduler compacts it. Nothing was written."""


class Fenced(StoreError):
    """Another process moved a position or took the lease. Nothing was written."""


class NotFound(StoreError):
    """There is no such board or view."""


Refusal = Literal["absent", "backlog", "crowded", "exists", "lease", "moved", "reborn", "stale"]

_REFUSALS: dict[Refusal, tuple[type[Error], str]] = {
    "absent": (NotFound, "there is no board {}"),
    "backlog": (Backlog, "the log of board {} is full until a scheduler compacts it; run one"),
    "crowded": (OptionError, "board {} is past the limit of {boards:,} boards; delete one first"),
    "exists": (StoreError, "board {} exists; choose another name, or pass --overwrite"),
    "lease": (Fenced, "this scheduler no longer holds board {}"),
    "moved": (Fenced, "another process has moved a source's position on board {}"),
    "reborn": (Fenced, "board {} was deleted and created again"),
    "stale": (Fenced, "the snapshot no longer matches the log of board {}"),
}


def refusal(reason: Refusal, board: str) -> Error:
    kind, message = _REFUSALS[reason]
    return kind(message.format(quote(board), boards=limits.BOARDS))
