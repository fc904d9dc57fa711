"""A board's settings and views."""

import msgspec

from duelrank.options import BoardSettings, ViewOptions


class BoardConfig(msgspec.Struct, frozen=True):
    settings: BoardSettings
    views: dict[str, ViewOptions]  # always holds "default"
    id: str = ""  # random, so that a board is not taken for an earlier one of its name


decode_config = msgspec.json.Decoder(BoardConfig).decode
