"""Read a winner column, as sides or as names: one way throughout a file."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Mask
from duelrank.errors import InputError, quote
from duelrank.events.values import LABELS, Outcome, parse_winner
from duelrank.readers.account import UNPLAYED, Sieve
from duelrank.readers.layout import Layout
from duelrank.readers.names import FEW, Numbered, number, overlap, pick

A, B, TIE = Outcome.A, Outcome.B, Outcome.TIE
PENDING, UNKNOWN = 4, 5  # what a cell can be besides an outcome

_EVEN = {label: outcome for label, outcome in LABELS.items() if outcome >= TIE}
_HOME = {"h": A, "home": A, "home win": A, "a": B, "away": B, "away win": B, "d": TIE}
_WHITE = {"white": A, "black": B, "1/2-1/2": TIE, "½-½": TIE, "0.5-0.5": TIE, "*": PENDING}
_LABELS: dict[str, Mapping[str, int]] = {"home": _HOME | _EVEN, "white": _WHITE | _EVEN}
_SCORE = re.compile(r"([0-9]{1,3}) ?[-–:] ?([0-9]{1,3})")


class Winners:
    def __init__(self, layout: Layout, any_case: bool) -> None:
        self._scored = layout.sides[0] in _LABELS
        self._known = _LABELS.get(layout.sides[0], LABELS)
        self._labels = {layout.column("a").lower(): A, layout.column("b").lower(): B, **self._known}
        self._any_case = any_case
        self._by_name: bool | None = None  # The first row that fits only one way decides.

    def read(self, column: pl.Series, items: Numbered, sieve: Sieve) -> np.ndarray:
        cells = number(column.to_frame())
        [codes], values, names = cells.columns, cells.names, items.names
        labels = self._label_all(values)
        outcome = pick(labels, codes)
        if self._any_case:
            values, names = values.str.to_lowercase(), names.str.to_lowercase()
        if (labels == PENDING).any():
            sieve.skip(outcome == PENDING, UNPLAYED)
        a, b = items.columns

        def cause(row: int) -> str:
            winner, first, second = cells.names[int(codes[row])], *items.names[[a[row], b[row]]]
            if winner in (first, second) or self._label(winner) < TIE:
                if self._by_name is None:
                    return f"winner {quote(winner)} is ambiguous: it is both a name and a label"
                way = "items' names" if self._by_name else "sides"
                return f"winner {quote(winner)} does not fit a column that holds {way} elsewhere"
            return (
                f"winner {quote(winner)} is neither {quote(first)} nor {quote(second)}, "
                f"nor one of {', '.join(self._known)}"
            )

        if self._by_name or overlap(values, names):
            positions = pl.Series(np.arange(len(names), dtype=np.int32))
            item = pick(values.replace_strict(names, positions, default=-1).to_numpy(), codes)
            outcome = self._choose(outcome, item == a, item == b, cells, items)
        elif (labels < TIE).any():
            self._by_name = False
        sieve.refuse(outcome == UNKNOWN, cause)
        return outcome

    def _label_all(self, values: pl.Series) -> np.ndarray:
        labels, some = np.full(len(values), UNKNOWN, np.uint8), np.ones(len(values), np.bool_)
        if len(values) > FEW and not self._scored:  # Most of them are names, then.
            some = values.str.to_lowercase().is_in(["", *self._labels]).to_numpy()
            values = values.filter(some)
        labels[some] = [self._label(value) for value in values.to_list()]
        return labels

    def _label(self, value: str) -> int:
        label = self._labels.get(value.lower(), UNKNOWN) if value else PENDING
        if label == UNKNOWN and self._scored and (score := _SCORE.fullmatch(value)):
            lead = int(score[1]) - int(score[2])
            return A if lead > 0 else B if lead < 0 else TIE
        return label

    def _choose(
        self, label: np.ndarray, is_a: Mask, is_b: Mask, cells: Numbered, items: Numbered
    ) -> np.ndarray:
        """The outcomes where some cells are items' names."""
        named, side = (is_a | is_b) & (label != PENDING), label < TIE
        telling = (named & (label == UNKNOWN)) | (side & ~named)
        if self._by_name is None and telling.any():
            self._by_name = bool(named[telling.argmax()])
        if self._by_name is False:
            return label
        outcome = np.where(named, is_b, np.where(side, np.uint8(UNKNOWN), label))
        # Unless the column's way settles it, a cell that is both is read as an event's would be.
        both = named & (label != UNKNOWN) & (label != outcome)
        for row in np.flatnonzero(both & ~side if self._by_name else both).tolist():
            winner = cells.names[int(cells.columns[0][row])]
            try:
                parse_winner(winner, *(items.names[int(each[row])] for each in items.columns))
            except InputError:
                outcome[row] = UNKNOWN
        return outcome
