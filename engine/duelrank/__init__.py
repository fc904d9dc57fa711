"""Rank items from pairwise comparisons, in one batch or as they arrive."""

from importlib import import_module
from typing import TYPE_CHECKING

from duelrank.errors import Error

if TYPE_CHECKING:
    from duelrank.board import Board, backtest, forecast, rank
    from duelrank.views.rankings.ranking import Ranking

__all__ = ["Board", "Error", "Ranking", "backtest", "forecast", "rank"]

_HOMES = dict.fromkeys(("Board", "backtest", "forecast", "rank"), "board")
_HOMES["Ranking"] = "views.ranking"


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `duelrank --help` and the consumers import no solver.
    if name not in _HOMES:
        raise AttributeError(f"module 'duelrank' has no attribute {name!r}")
    return getattr(import_module(f"duelrank.{_HOMES[name]}"), name)
