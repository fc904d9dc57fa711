"""Views: options that turn a board's tallies into a weighted graph, and fit it."""

from duelrank.views.view import View

__all__ = ["View"]
