"""What passes between a ledger and a store."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from duelrank.events.tallies import Tallies

if TYPE_CHECKING:  # Consumers import this module, and need no compiler.
    from duelrank.arrays.compiled import Ints, Keys


@dataclass(frozen=True)
class Snapshot:
    """All that it takes to make a ledger again."""

    tallies: Tallies
    ids: "Keys"  # oldest first
    horizon: int
    declared: "Ints"
    overflow: dict[str, float] = field(default_factory=dict)
