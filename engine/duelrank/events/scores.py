"""The scores of two sides, as two numbers or as the sets of a match."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from duelrank.errors import InputError
from duelrank.events.columns import Column, Floats, as_text, distinct
from duelrank.events.mapping import FieldMap
from duelrank.events.numbers import Numbers
from duelrank.events.sieve import Sieve

BOUNDS = -1e18, 1e18

Scores = tuple[Floats, Floats]

_SET = re.compile(r"([(\[]?)(\d{1,3})[-–:](\d{1,3})[)\]]?(?:\(\d+(?:-\d+)?\))?")


def read_scores(
    columns: Mapping[str, Column], fields: FieldMap, numbers: Numbers, sieve: Sieve, needed: bool
) -> Scores:
    """NaN where there is none. Unless they are `needed`, a doubt about a file's marks is none."""

    def read(field: str) -> Floats:
        with suppress(*[] if needed else [InputError]):
            if field in columns:
                return numbers.read(columns[field], sieve, fields.column(field), BOUNDS)
        return np.full(sieve.size, np.nan)

    return read("a_score"), read("b_score")


def games_won(column: Column) -> Scores:
    """The winner's games and the loser's, of scores such as 7-6(4) 3-6 6-2."""
    codes, texts = distinct(as_text(column))
    games = np.array([_games(text or "") for text in texts], np.float64).reshape(-1, 2)[codes]
    return games[:, 0], games[:, 1]


def _games(text: str) -> tuple[float, float]:
    """None for a match that was not played out, or whose score does not start with the winner."""
    sets: list[tuple[int, int]] = []
    for word in text.replace(",", " ").split():
        if not (found := _SET.fullmatch(word)):
            return np.nan, np.nan
        won, lost = int(found[2]), int(found[3])
        # A tie-break to 10 that stands for a third set counts as one game.
        third = len(sets) == 2 and max(map(max, sets)) <= 7 and max(won, lost) >= 10
        sets.append((int(won > lost), int(lost > won)) if found[1] or third else (won, lost))
    if not sets or sum((won > lost) - (won < lost) for won, lost in sets) < (len(sets) > 1):
        return np.nan, np.nan
    return sum(won for won, _ in sets), sum(lost for _, lost in sets)
