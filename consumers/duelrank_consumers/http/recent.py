"""A board's latest votes, kept so that an undo finds the time that the server gave its vote.

They are stored as positions, so they change in the same atomic write as the tallies, and of two
servers that change the same ones at once, one is fenced. A vote's key picks one of many short
lists, which keeps each write small and such races rare.
"""

from collections.abc import Mapping
from typing import Literal

import msgspec

from duelrank.storage.base import Move

PREFIX = "votes:"
LISTS = 128
LENGTH = 64  # So the latest 4,000 votes are kept all but surely, and about 8,000 on average.

# The time of a vote that stands; or that it was undone, or that its undo came first.
State = int | Literal["undone", "barred"]

_decode = msgspec.json.Decoder(dict[str, State]).decode


class RecentVotes:
    """A key is hexadecimal. Each method returns the state that it found, or else the new one."""

    def __init__(self, positions: Mapping[str, str]) -> None:
        self._positions = positions
        self._lists: dict[str, dict[str, State]] = {}

    def cast(self, key: str, time: int) -> State:
        return self._list_of(key).setdefault(key, time)

    def undo(self, key: str) -> State:
        votes = self._list_of(key)
        if isinstance(state := votes.setdefault(key, "barred"), int):
            votes[key] = "undone"
        return state

    def moves(self) -> dict[str, Move]:
        latest = {name: dict([*votes.items()][-LENGTH:]) for name, votes in self._lists.items()}
        return {
            name: Move(self._positions.get(name), msgspec.json.encode(votes).decode())
            for name, votes in latest.items()
        }

    def _list_of(self, key: str) -> dict[str, State]:
        name = f"{PREFIX}{int(key, 16) % LISTS}"
        if name not in self._lists:
            self._lists[name] = _decode(self._positions.get(name, "{}"))
        return self._lists[name]
