"""`duelrank backup` and `duelrank restore`."""

from pathlib import Path
from typing import Annotated

import typer

from duelrank_service.cli.store import BoardFlag, ConfigFlag, StoreFlag, TrustRedisFlag
from duelrank_service.settings import SettingsFile


def backup(
    file: Annotated[Path, typer.Argument(help="The backup to write.")],
    board: BoardFlag,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an older backup.")
    ] = False,
) -> None:
    """Copy a board to a file, consistently and while it runs."""
    from duelrank.storage.backup import Backup

    with SettingsFile.read(config).open_store(store, trust_redis, create=False) as opened:
        copy = Backup.of(opened, board)
    copy.write(file, overwrite)
    typer.echo(f"Saved board {board} to {file}: {copy.tallies:,} tallies.", err=True)


def restore(
    file: Annotated[Path, typer.Argument(help="A file from duelrank backup.")],
    board: BoardFlag = "",
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the board if it exists.")
    ] = False,
) -> None:
    """Put a backup into any store, under its own name unless --board gives another."""
    from duelrank.storage.backup import Backup

    copy = Backup.read(file)
    board = board or copy.board
    with SettingsFile.read(config).open_store(store, trust_redis) as opened:
        copy.restore(opened, board, overwrite)
    typer.echo(f"Restored board {board} from {file}: {copy.tallies:,} tallies.", err=True)
