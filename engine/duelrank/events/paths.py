"""The values at a path, such as result.players.0.id, in many nested records at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any

import numpy as np

_EVERY = re.compile(r"(?:(.*?)\.)??\*\.(.+)", re.DOTALL)  # `*` stands for each element of a list.


class Nested:
    """A column of objects or lists. What one row gives never depends on the others."""

    def __init__(self, values: list[Any], all_dicts: bool = False) -> None:
        self.values = values
        self._all_dicts = all_dicts or set(map(type, values)) == {dict}
        self._children: dict[str, Nested] = {}

    @cached_property
    def keys(self) -> set[Any]:
        values = self.values
        if not self._all_dicts:
            kinds = {kind for kind in set(map(type, values)) if issubclass(kind, Mapping)}
            values = [each for each in values if type(each) in kinds] if kinds else []
        return set[Any]().union(*values)

    def at(self, path: str) -> list[Any] | None:
        """None if no row has the path. A key may hold dots itself, and then comes first."""
        found = self._step(path)
        if found is None and "*" in path and (every := _EVERY.fullmatch(path)):
            return self._each(self.at(every[1]) if every[1] else self.values, every[2])
        head, dot, _ = path.rpartition(".")
        while dot:
            if head not in self._children and (step := self._step(head)) is not None:
                self._children[head] = Nested(step)
            if head in self._children and (
                deeper := self._children[head].at(path[len(head) + 1 :])
            ):
                pairs = zip(found or (), deeper, strict=False)
                found = deeper if found is None else [y if x is None else x for x, y in pairs]
            head, dot, _ = head.rpartition(".")
        return found

    @staticmethod
    def _each(lists: list[Any] | None, path: str) -> list[Any] | None:
        """For each list, the list of its elements' values at a path."""
        if lists is None:
            return None
        given = [each if isinstance(each, list | tuple | np.ndarray) else () for each in lists]
        values = iter(Nested(list(chain.from_iterable(given))).at(path) or repeat(None))
        return [list(islice(values, len(each))) or None for each in given]

    def _step(self, key: str) -> list[Any] | None:
        if self._all_dicts:
            return list(map(dict.get, self.values, repeat(key))) if key in self.keys else None
        index = int(key) if key.isdecimal() and len(key) < 10 else None
        if index is None and key not in self.keys:
            return None
        if index is not None and set(map(type, self.values)) == {list}:
            with suppress(IndexError):
                return list(map(itemgetter(index), self.values))
        found = [_inner(value, key, index) for value in self.values]
        return found if index is None or any(each is not None for each in found) else None


def inside(path: str, parent: str) -> bool:
    return path == parent or path.startswith(parent + ".")


def gather(batches: Iterable[list[dict[str, Any]]], paths: Sequence[str]) -> dict[str, list[Any]]:
    """The column of each path that some record has. No record is held beyond its batch."""
    columns: dict[str, list[Any]] = {}
    size = 0
    for records in batches:
        nested = Nested(records, all_dicts=True)
        for path in paths:
            if ("." in path or path in nested.keys) and (found := nested.at(path)):
                column = columns.setdefault(path, [])
                column += [None] * (size - len(column))
                column += found
        size += len(records)
    for column in columns.values():
        column += [None] * (size - len(column))
    return columns


def _inner(value: Any, key: str, index: int | None) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return value.get(key)
    if index is not None and isinstance(value, list | tuple | np.ndarray) and index < len(value):
        return value[index]
    return None
