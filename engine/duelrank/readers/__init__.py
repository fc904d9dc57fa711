"""The ways into the intake: `sources` for files, frames and dicts, and `stream` for messages."""
