"""How to read a file or a frame."""

from duelrank.options import Declared


class ReadOptions(Declared, frozen=True, kw_only=True):
    pass
