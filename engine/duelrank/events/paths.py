"""The values at a path, such as result.players.0.id, in many nested records at once."""

from collections.abc import Mapping
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np


class Nested:
    """A column of objects or lists. What one row gives never depends on the others."""

    def __init__(self, values: list[Any], all_dicts: bool = False) -> None:
        self.values = values
        self._all_dicts = all_dicts or set(map(type, values)) == {dict}
        self._children: dict[str, Nested] = {}

    @cached_property
    def keys(self) -> set[Any]:
        values = self.values
        objects = values if self._all_dicts else [v for v in values if isinstance(v, Mapping)]
        return set[Any]().union(*objects)

    def at(self, path: str) -> list[Any] | None:
        """None if no row has the path. A key may hold dots itself, and then comes first."""
        found = self._step(path)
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

    def _step(self, key: str) -> list[Any] | None:
        if self._all_dicts:
            return list(map(dict.get, self.values, repeat(key))) if key in self.keys else None
        index = int(key) if key.isdecimal() and len(key) < 10 else None
        if index is None and key not in self.keys:
            return None
        found = [_inner(value, key, index) for value in self.values]
        return found if index is None or any(each is not None for each in found) else None


def _inner(value: Any, key: str, index: int | None) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return value.get(key)
    if index is not None and isinstance(value, list | tuple | np.ndarray) and index < len(value):
        return value[index]
    return None
