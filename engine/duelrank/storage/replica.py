"""A board's content in memory: its snapshot, and its log up to a mark."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Self, cast

from duelrank.errors import quote
from duelrank.events.tallies import Tallies
from duelrank.ledger.erasure import Erasure
from duelrank.options import BoardSettings
from duelrank.storage.checkpoints import Checkpoint, Checkpoints
from duelrank.storage.contents import unpack_delta, unpack_snapshot
from duelrank.storage.errors import Unavailable
from duelrank.storage.format1 import voters_chose_sides
from duelrank.storage.log import Delta, Log, Mark, Status

if TYPE_CHECKING:  # The API imports this module, and needs no compiler until it loads a board.
    from duelrank.ledger.ledger import Ledger

PAGE_DELTAS = 2_000
PAGE_BYTES = 16 << 20
TRIES = 10


class Diverged(Unavailable):
    """The store no longer holds what was expected: it was compacted, or went back in time."""

    def __init__(self, board: str) -> None:
        super().__init__(
            f"board {quote(board)} changed as it was read; try again, "
            "and if this goes on then part of it is lost, so restore a backup"
        )


@dataclass
class Replica:
    store: Log
    board: str
    ledger: "Ledger"
    mark: Mark

    @classmethod
    def load(cls, store: Log, board: str, status: Status, settings: BoardSettings) -> Self:
        """The board as of `status`. Raises Diverged and FormatError."""
        from duelrank.ledger.ledger import Ledger

        # Fetch everything before the slow work, which leaves a compaction less time to interfere.
        manifest, chunks = status.manifest, []
        deltas = _read_log(store, board, manifest.mark, status.last)
        for index in range(manifest.chunks):
            if (chunk := store.chunk(board, manifest.generation, index)) is None:
                raise Diverged(board)
            chunks.append(chunk)
        snapshot = b"".join(chunks)
        del chunks
        sided = voters_chose_sides(filter(None, [snapshot, *(delta.data for delta in deltas)]))
        ledger = Ledger(settings)
        if snapshot:
            ledger = Ledger.restore(unpack_snapshot(snapshot, sided), settings)
        replica = cls(store, board, ledger, manifest.mark)
        replica._add(deltas, sided)
        return replica

    def advance(self, last: Mark) -> list[float]:
        """Add the deltas up to `last`; return their commit times. Raises as `load` does."""
        deltas = _read_log(self.store, self.board, self.mark, last)
        self._add(deltas, voters_chose_sides(delta.data for delta in deltas))
        return [delta.time for delta in deltas]

    def _add(self, deltas: Sequence[Delta], sided_voters: bool) -> None:
        from duelrank.storage.joining import joined

        steps = (step for delta in deltas for step in unpack_delta(delta.data, sided_voters))
        for kind, run in groupby(steps, type):
            if kind is Erasure:
                for erasure in cast(Iterable[Erasure], run):
                    self.ledger.erase(erasure)
            else:
                for tallies in joined(cast(Iterable[Tallies], run)):
                    self.ledger.add(tallies)
        if deltas:
            self.mark = deltas[-1].mark


def read_board(store: Checkpoints, board: str) -> tuple["Ledger", Checkpoint]:
    """Everything that a board holds, as of one moment. It needs no lease."""
    for _ in range(TRIES):
        status, checkpoint = store.checkpoint(board)
        try:
            return Replica.load(store, board, status, checkpoint.config.settings).ledger, checkpoint
        except Diverged:
            continue
    raise Diverged(board)


def read_ledger(store: Checkpoints, board: str) -> "Ledger":
    return read_board(store, board)[0]


def _read_log(store: Log, board: str, mark: Mark, last: Mark) -> list[Delta]:
    """The unbroken chain of deltas that leads from `mark` to `last`."""
    deltas: list[Delta] = []
    while mark.number < last.number:
        fitting = PAGE_BYTES * (last.number - mark.number) // max(1, last.offset - mark.offset)
        end = min(last.number, mark.number + 1 + min(fitting, PAGE_DELTAS))
        for delta in store.deltas(board, mark.number + 1, end):
            if delta.previous != mark.id:
                raise Diverged(board)
            deltas.append(delta)
            mark = delta.mark
        if mark.number != end:
            raise Diverged(board)
    if mark != last:
        raise Diverged(board)
    return deltas
