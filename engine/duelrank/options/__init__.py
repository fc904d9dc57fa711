"""View options, reading options and board settings, declared once for every interface."""

from duelrank.options.board import BoardSettings
from duelrank.options.declared import DAY, POINTS, YEAR, Declared, Dimension, is_token, seconds
from duelrank.options.reading import StreamOptions
from duelrank.options.view import UNITS, ViewOptions

__all__ = [
    "DAY",
    "POINTS",
    "UNITS",
    "YEAR",
    "BoardSettings",
    "Declared",
    "Dimension",
    "StreamOptions",
    "ViewOptions",
    "is_token",
    "seconds",
]
