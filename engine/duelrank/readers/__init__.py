"""Files, frames and event dicts into tallies."""
