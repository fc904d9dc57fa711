"""The values at any path of a table's rows."""

import numpy as np

from duelrank.errors import InputError, quote
from duelrank.events.columns import Column, Mask, cells, either, filled, text_of
from duelrank.events.paths import Nested
from duelrank.readers.layout import Layout
from duelrank.readers.tables import Rows


class Lookup:
    """A `mapping.Source`. Raises InputError if a `required` path has no values."""

    def __init__(self, rows: Rows, layout: Layout, required: tuple[str, ...]) -> None:
        self._columns, self._holders, self._required = rows.columns, layout.columns, required
        self._stand_ins = layout.stand_ins
        self._nested: dict[str, Nested] = {}

    def __call__(self, path: str) -> Column | None:
        if path in self._stand_ins:
            names = self._columns[path]
            return either(filled(names), names, self._columns[self._stand_ins[path]])
        if path in self._columns or (name := self._holders.get(path)) is None:
            return self._columns.get(path)
        if name not in self._nested:
            self._nested[name] = Nested(cells(self._columns[name]))
        found = self._nested[name].at(path[len(name) + 1 :])
        if found is None and path in self._required:
            raise InputError(f"no row has {quote(path)}; check --column and --only")
        return found

    def unnamed_twice(self, size: int) -> Mask:
        """The rows in which one id stands for two members, so that it tells nothing."""
        unnamed = [(~filled(self._columns[name]), id) for name, id in self._stand_ins.items()]
        twice = np.zeros(size, np.bool_)
        for row in np.flatnonzero(np.sum([rows for rows, _ in unnamed], axis=0) > 1).tolist():
            ids = [text_of(self._columns[id][row]) for rows, id in unnamed if rows[row]]
            twice[row] = any(id and ids.count(id) > 1 for id in ids)
        return twice
