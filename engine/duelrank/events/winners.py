"""Read a winner column, as labels or as names."""

import re
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from duelrank.errors import quote
from duelrank.events.columns import Ints, Mask, cells, distinct, pick
from duelrank.events.mapping import FieldMap
from duelrank.events.names import FEW, Numbered, select
from duelrank.events.sieve import Sieve
from duelrank.events.values import LABELS, Outcome

A, B, TIE, BOTH_BAD = map(int, Outcome)
PENDING, UNKNOWN, SKIP = 4, 5, 6  # what a cell can be besides an outcome

MEANINGS = {"a": A, "b": B, "tie": TIE, "both_bad": BOTH_BAD, "skip": SKIP}
_EVEN = {label: outcome for label, outcome in LABELS.items() if outcome >= TIE}
_HOME = {"h": A, "home": A, "home win": A, "a": B, "away": B, "away win": B, "d": TIE}
_WHITE = {"white": A, "black": B, "1/2-1/2": TIE, "½-½": TIE, "0.5-0.5": TIE, "*": PENDING}
_LABELS: dict[str, Mapping[str, int]] = {"home": _HOME | _EVEN, "white": _WHITE | _EVEN}
_SCORE = re.compile(r"([0-9]{1,3}) ?[-–:] ?([0-9]{1,3})")


class Winners:
    """With `one_way`, the column holds names or sides throughout; the first telling row decides.

    A winner that fits nothing may still equal a side's name once both are passed through `fold`.
    """

    def __init__(
        self, fields: FieldMap, one_way: bool, fold: Callable[[str], str] | None = None
    ) -> None:
        self._scored = fields.sides[0] in _LABELS
        self._known = _LABELS.get(fields.sides[0], LABELS)
        self._declared = {label.lower(): MEANINGS[to] for label, to in fields.labels.items()}
        sides = zip("ab", (A, B), strict=True)
        headers = {fields.column(side).rpartition(".")[2].lower(): to for side, to in sides}
        # The last step of a path names a side, unless it is an index, which people count from 1.
        headers = headers if len(headers) == 2 and not "".join(headers).isdigit() else {}
        headers |= {fields.column("a").lower(): A, fields.column("b").lower(): B}
        self._labels = {**headers, **self._known, **self._declared}
        self._one_way, self._fold = one_way, fold
        self._by_name: bool | None = None

    def read(self, names: Numbered, a: Ints, b: Ints, winner: Ints, sieve: Sieve) -> np.ndarray:
        """Each row's outcome, PENDING or SKIP; or UNKNOWN, where the row is refused."""
        label, is_a, is_b = pick(self._label_all(names, winner), winner), winner == a, winner == b
        if self._fold and ((label == UNKNOWN) & ~is_a & ~is_b).any():
            folded, _ = distinct([*map(self._fold, cells(names.names)), ""])
            is_a, is_b = folded[winner] == folded[a], folded[winner] == folded[b]
        named = is_a | is_b
        if self._by_name or named.any():
            outcome = self._choose(label, named & (label != PENDING), is_b, names, winner)
        else:
            outcome = label
            if self._one_way and self._by_name is None and (label < TIE).any():
                self._by_name = False

        def cause(row: int) -> str:
            won, first, second = (names.name(each[row]) for each in (winner, a, b))
            if winner[row] in names.causes:
                return "winner" + names.causes[winner[row]]
            if won not in (first, second) and self._label(won) >= TIE:
                first, second = (
                    quote(each) if each else "a whole team" for each in (first, second)
                )
                sides = first if first == second else f"{first} nor {second},"
                return (
                    f"winner {quote(won)} is neither {sides} nor one "
                    f"of {', '.join(self._known)}; if it is a label, say what it means with "
                    f"--label {quote(won + '=a')}, or b, tie, both_bad or skip"
                )
            if self._by_name is None:
                return (
                    f"winner {quote(won)} is ambiguous: it is an item's name and a label for "
                    "another result; use the fields winner and loser, or left and right as labels"
                )
            way = "items' names" if self._by_name else "sides"
            return f"winner {quote(won)} does not fit a column that holds {way} elsewhere"

        sieve.refuse(outcome == UNKNOWN, cause)
        return outcome

    def _label_all(self, names: Numbered, winner: Ints) -> np.ndarray:
        """What each name means as a label. The last entry is for position -1."""
        labels = np.full(len(names.names) + 1, UNKNOWN, np.uint8)
        some = np.zeros(len(labels), np.bool_)
        some[slice(None) if len(winner) > 200 * len(labels) else winner] = True
        some = some[:-1]
        if isinstance(names.names, pl.Series) and some.sum() > FEW:  # Most are names, then.
            likely = names.names.str.to_lowercase().is_in(list(self._labels))
            some &= (likely | names.names.str.contains(f"^{_SCORE.pattern}$")).to_numpy()
        texts = cells(select(names.names, some))
        if self._scored or not self._labels.keys().isdisjoint(map(str.lower, texts)):
            labels[:-1][some] = list(map(self._label, texts))
        labels[names.blank] = PENDING
        return labels

    def _label(self, value: str) -> int:
        label = self._labels.get(value.lower(), UNKNOWN)
        if label == UNKNOWN and self._scored and (score := _SCORE.fullmatch(value)):
            lead = int(score[1]) - int(score[2])
            return A if lead > 0 else B if lead < 0 else TIE
        return label

    def _choose(
        self, label: np.ndarray, named: Mask, is_b: Mask, names: Numbered, winner: Ints
    ) -> np.ndarray:
        """The outcomes where some cells are items' names."""
        outcome, side = np.where(named, is_b, label), label < TIE
        if self._one_way:
            telling = (named & (label == UNKNOWN)) | (side & ~named)
            if self._by_name is None and telling.any():
                self._by_name = bool(named[telling.argmax()])
            if self._by_name is False:
                return label
            if self._by_name and not self._declared:
                outcome[side & ~named] = UNKNOWN
        both = named & (label != UNKNOWN) & (label != outcome)
        for position in np.unique(winner[both]).tolist() if both.any() else ():
            rows, text = both & (winner == position), names.name(position)
            if text.lower() in self._declared:
                outcome[rows] = label[rows]
            elif text in LABELS:  # An exact name beats a label that matches only by case.
                outcome[rows & ~side if self._by_name else rows] = UNKNOWN
        return outcome
