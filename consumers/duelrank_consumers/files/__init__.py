"""Files into a store, exactly once."""

from duelrank_consumers.files.loader import load, load_upload

__all__ = ["load", "load_upload"]
