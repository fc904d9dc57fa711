"""The flags of every command that opens a store."""

from pathlib import Path
from typing import Annotated

import typer

StoreFlag = Annotated[
    str,
    typer.Option(
        "--store",
        envvar="DUELRANK_STORE",
        metavar="PATH|URL",
        help="A SQLite file (duelrank.db unless given), or a redis:// or rediss:// URL.",
    ),
]
TrustRedisFlag = Annotated[
    bool,
    typer.Option(
        "--trust-redis",
        envvar="DUELRANK_TRUST_REDIS",
        help="Vouch that a Redis which hides its settings never evicts and is durable.",
    ),
]
ConfigFlag = Annotated[
    Path | None,
    typer.Option(
        "--config", envvar="DUELRANK_CONFIG", metavar="FILE", help="A TOML settings file."
    ),
]
BoardFlag = Annotated[
    str, typer.Option("--board", envvar="DUELRANK_BOARD", metavar="NAME", help="The board.")
]
