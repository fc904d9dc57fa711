"""Files, frames and event dicts into tallies."""

from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read

__all__ = ["ReadOptions", "read"]
