"""Files into a store, exactly once."""

from duelrank_consumers.files.loader import load

__all__ = ["load"]
