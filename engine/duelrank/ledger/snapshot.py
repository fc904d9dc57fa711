"""What passes between a ledger and a store."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from duelrank.events.tallies import Tallies

if TYPE_CHECKING:  # Consumers import this module, and need no compiler.
    from duelrank.arrays.compiled import Ints, Keys


class Repeats(NamedTuple):
    """The events that were dropped for a repeated id."""

    dropped: int = 0
    differing: int = 0  # those of them that are known to have had another result than the first


@dataclass(frozen=True)
class Snapshot:
    """All that it takes to make a ledger again."""

    tallies: Tallies
    ids: "Keys"  # oldest first
    horizon: int
    declared: "Ints"
    overflow: dict[str, float] = field(default_factory=dict)
    repeats: Repeats = field(default_factory=Repeats)
