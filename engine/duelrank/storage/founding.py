"""Start a board with its settings, views and items, all at once or not at all."""

import re
import unicodedata

import numpy as np
from xxhash import xxh32_hexdigest

from duelrank.events.tallies import Tallies
from duelrank.ledger.rollup import NO_HORIZON
from duelrank.ledger.snapshot import Snapshot
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage.base import Store
from duelrank.storage.catalogue import check_name
from duelrank.storage.checkpoints import Checkpoint
from duelrank.storage.config import BoardConfig
from duelrank.storage.contents import pack_snapshot
from duelrank.storage.errors import StoreError
from duelrank.storage.log import random_id


def name_for(title: str) -> str:
    """A board's name from its title. A hash stands for the letters that a name cannot have."""
    decomposed = unicodedata.normalize("NFKD", title.casefold())
    plain = "".join(each for each in decomposed if not unicodedata.combining(each))
    words = "-".join(re.findall(r"[a-z0-9]+", re.sub("['\u2019]", "", plain)))
    if 0 < len(words) <= 64 and all(each.isascii() for each in plain if each.isalnum()):
        return words
    return f"{words[:55].rstrip('-') or 'board'}-{xxh32_hexdigest(title.encode())}"


def start_board(
    store: Store, board: str, settings: BoardSettings, view: ViewOptions, items: Tallies
) -> bool:
    """`view` is the default view. Returns False, with nothing changed, if the name is taken."""
    config = BoardConfig(settings, {}, random_id()).changed(settings, {"default": view})
    everyone = np.arange(len(items.items), dtype=np.int32)
    snapshot = pack_snapshot(Snapshot(items, np.zeros(0, np.uint64), NO_HORIZON, everyone))
    try:
        store.install(check_name(board, "board"), Checkpoint(config, {}, [], 0), snapshot, False)
    except StoreError as error:
        if type(error) is StoreError and board in store.boards():
            return False
        raise
    return True
