"""From format 1 to 2, when a script that writes meets format 1. Each step is one script.

Boards lie in different slots, so each is migrated on its own, and one that a failover takes back
in time is migrated again. Until then it is read as it is.
"""

from duelrank.storage.config import upgraded
from duelrank.storage.log import random_id
from duelrank.storage.redis import keys
from duelrank.storage.redis.server import Server


def migrate(server: Server, board: str | None) -> None:
    """Any number of processes may do this at once. It may lose a race, and is then called again."""
    # 1. Turn away format 1 processes that start, and end the heartbeats of those that run.
    server.run("migrate_store", [*keys.OF_STORE, keys.FORMAT_1_SCHEDULERS], ())
    if board is not None:
        # 2. Spell out the board's options, end its lease, and fence format 1 processes.
        own = keys.of_board(board, server.clustered)
        config = server.run("field", own, ["config"]) or b""
        server.run("migrate_board", own, (config, upgraded(config), random_id()))
