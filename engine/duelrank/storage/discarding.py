"""No change of settings discards detail unless it says so."""

from duelrank.errors import OptionError
from duelrank.ledger.loss import losses, narrowed
from duelrank.options import BoardSettings
from duelrank.storage.checkpoints import Checkpoints
from duelrank.storage.replica import read_ledger


def refuse_loss(
    store: Checkpoints, board: str, old: BoardSettings, new: BoardSettings, remedy: str
) -> None:
    """Raise OptionError if the board holds anything that the new settings would not keep."""
    if narrowed(old, new) and (lost := losses(read_ledger(store, board), new)):
        raise OptionError(
            f"this change discards detail for good: {'; '.join(lost)}. "
            f"Nothing was changed. {remedy}"
        )
