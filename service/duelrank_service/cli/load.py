"""`duelrank load`: files into a stored board, exactly once."""

from typing import Annotated, Any

import typer

from duelrank.errors import OptionError
from duelrank.options import BoardSettings
from duelrank.readers.options import ReadOptions
from duelrank_service.cli.flags import flags
from duelrank_service.cli.rank import Files, narrated
from duelrank_service.cli.store import BoardFlag, ConfigFlag, StoreFlag, TrustRedisFlag
from duelrank_service.settings import SettingsFile


def _switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help, rich_help_panel="Files that changed")


@flags("settings", BoardSettings, "Settings of a new board", without=["reading"])
@flags("reading", ReadOptions, "Reading")
def load(
    files: Files,
    board: BoardFlag,
    reading: dict[str, Any],
    settings: dict[str, Any],
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    separate: Annotated[
        bool, _switch("--separate", "Count all rows as new, even if a file seems to have changed.")
    ] = False,
    replace: Annotated[
        bool, _switch("--replace", "Empty the board first. Its settings and views stay.")
    ] = False,
    force: Annotated[
        bool, _switch("--force", "With --replace, also drop events that these files do not hold.")
    ] = False,
) -> None:
    """Add files to a board. Rows that it already has are not counted again."""
    from duelrank_consumers import files as consumer

    if force and not replace:
        raise OptionError("--force goes with --replace")
    options, file = ReadOptions.parse(reading), SettingsFile.read(config)
    with narrated(), file.open_store(store, trust_redis) as opened:
        file.supply(opened)  # Its settings and views decide what is kept of the rows.
        consumer.load(
            opened, board, files, options, settings, separate=separate, replace=replace, force=force
        )
