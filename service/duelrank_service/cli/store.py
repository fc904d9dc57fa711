"""The flags of every command that opens a store."""

from typing import Annotated

import typer

DEFAULT_STORE = "duelrank.db"

StoreFlag = Annotated[
    str,
    typer.Option(
        "--store",
        envvar="DUELRANK_STORE",
        metavar="PATH|URL",
        help="A SQLite file, or a redis:// or rediss:// URL of a server or Cluster.",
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
BoardFlag = Annotated[
    str, typer.Option("--board", envvar="DUELRANK_BOARD", metavar="NAME", help="The board.")
]
