"""`duelrank preview`: how a topic would be read."""

from typing import Annotated

import typer

from duelrank.errors import printable
from duelrank.options import BoardSettings
from duelrank_service.cli.serve import Given, kafka_flags, process_flags, reading_flags
from duelrank_service.cli.store import BoardFlag, ConfigFlag
from duelrank_service.settings import SettingsFile


@reading_flags
@kafka_flags
@process_flags
def preview(
    *,
    messages: Annotated[int, typer.Option(min=1, max=1_000, help="How many to show.")] = 10,
    config: ConfigFlag = None,
    board: BoardFlag = "",
    store: Annotated[str, typer.Option(hidden=True)] = "",  # so that a consumer's flags fit
    trust_redis: Annotated[bool, typer.Option(hidden=True)] = False,
    process: Given,
    kafka: Given,
    reading: Given,
) -> None:
    """Show how a topic's newest messages would be read, and propose flags. It stores nothing."""
    from duelrank_consumers.kafka.preview import newest, report
    from duelrank_service import logs, roles

    logs.start(process.get("log_level", "error"))
    file = SettingsFile.read(config)
    board, source, way = roles.kafka_source(
        file, board or file.kafka.get("board") or "preview", kafka | reading
    )
    settings = BoardSettings.parse(file.boards[board].settings if board in file.boards else {})
    for line in report(newest(source, messages), messages, way, settings):
        typer.echo(printable(line))
