"""A header only proposes. These check that a table's values bear out what their names suggest."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Keys
from duelrank.arrays.index import SEED, Index, combined, grown
from duelrank.errors import InputError, quote
from duelrank.events.columns import Column, Mask, as_text, cells, filled
from duelrank.events.comparisons import Comparisons
from duelrank.events.lists import sums
from duelrank.events.mapping import FieldMap, Mapped
from duelrank.events.numbers import series
from duelrank.events.scores import Scores
from duelrank.events.sieve import BLANK, UNPLAYED, Sieve, Verdict
from duelrank.events.validator import Checked
from duelrank.events.winners import TIE, A, B

SURPLUS = "surplus"  # the field of the cell after the header's last
BODY_WEIGHTS = 40, 400  # The classes of combat sports, in kilograms or pounds, lie between these.
SAMPLE = 20_000  # rows that decide a doubt about a whole file
REMEMBERED_IDS = 4_000_000

_BYES = ["bye", "(bye)", "[bye]", "*bye*", "-bye-"]


def check_text(
    columns: Mapping[str, Column], fields: FieldMap, found: Comparisons, sieve: Sieve
) -> None:
    """What delimited text holds besides rows."""
    names, (a, b) = found.items.series, found.items.columns
    if found.items.blank >= 0:
        asides = names.str.contains("^(#|```)").to_numpy()  # comments and code fences
        sieve.skip(asides[a] & (b == found.items.blank), BLANK)
    if SURPLUS in columns:
        header = [names.index_of(fields.column(side)) for side in ("winner", "loser")]
        if None not in header:
            sieve.skip((a == header[0]) & (b == header[1]), "repeating the header")
        check_surplus(columns[SURPLUS], sieve)


def check_surplus(column: Column, sieve: Sieve) -> None:
    if (extra := series(column)).null_count() < len(extra):
        cause = "the row has more cells than the header; a name may need quotes"
        sieve.refuse(filled(extra.str.strip_chars()), lambda _: cause)


def other_shapes(
    verdicts: list[Verdict], is_empty: Callable[[int], bool], mapped: Mapped, events: bool
) -> Iterator[Verdict]:
    """A record that has values but no sides is not blank. Among events, it is unreadable."""
    for rows, cause, idle in verdicts:
        if idle != BLANK:
            yield Verdict(rows, cause, idle)
            continue
        empty = rows.copy()
        empty[rows] = list(map(is_empty, mapped.records[rows].tolist()))
        yield Verdict(empty, cause, BLANK)
        yield Verdict(rows & ~empty, cause, None if events else UNPLAYED)


def skip_byes(found: Comparisons, sieve: Sieve) -> None:
    """An item called BYE that never wins is the want of an opponent."""
    if "bye" not in found.items.lowered:
        return
    (a, b), names = found.items.columns, found.items.series
    short = (names.str.len_bytes() <= 5).arg_true()
    for bye in short.filter(names.gather(short).str.to_lowercase().is_in(_BYES)):
        rows = (a == bye) | (b == bye)
        played = ((a == bye) & (found.outcome == A)) | ((b == bye) & (found.outcome == B))
        if not (played & (a != b)).any():
            sieve.skip(rows, "against a bye")


def _deciding(found: Comparisons) -> Scores | None:
    """The scores that stand for a winner; NaN in other rows."""
    if found.scores is None or found.by_score is None or not found.by_score.any():
        return None
    first, second = (np.where(found.by_score, each, np.nan) for each in found.scores)
    return first, second


def check_scores(checked: Checked, declared: Collection[str], sieve: Sieve, now: float) -> None:
    if (scores := _deciding(checked.comparisons)) is None:
        return
    first, second = scores
    if checked.times is not None:
        sieve.skip((first == 0) & (second == 0) & (checked.times > now), UNPLAYED)
    lowest = np.fmin(first, second)
    if "a_score" in declared or not (lowest == -1).any():
        return
    # Where scores may be negative, others than -1 appear, or a row's scores cancel.
    if not ((lowest < 0) & (lowest != -1)).any() and (np.abs(first + second) > 0).any():
        sieve.refuse(
            lowest == -1,
            lambda _: (
                "a score of -1 usually marks a disqualification; if it is a score, name "
                "the columns with --column a_score=COLUMN --column b_score=COLUMN"
            ),
        )


def check_weights(checked: Checked, column: str) -> None:
    """A weight class belongs to the items, which a weight does not. Raises InputError."""
    weight = np.abs(np.asarray(checked.weights.weight))[:SAMPLE]
    given = weight != 1
    heavy = (weight >= BODY_WEIGHTS[0]) & (weight <= BODY_WEIGHTS[1])
    if given.sum() < 2 or heavy.sum() < 0.9 * given.sum():
        return
    items = np.concatenate([side[:SAMPLE][given] for side in checked.comparisons.items.columns])
    rows = pl.DataFrame({"item": items, "weight": np.tile(weight[given], 2)})
    kept = rows.select(pl.col("weight").diff().over("item") == 0).to_series().drop_nulls()
    classes = 2 * rows["weight"].n_unique() <= given.sum()
    if rows["item"].n_unique() > 2 and (2 * kept.sum() > len(kept) if len(kept) else classes):
        raise InputError(
            f"the column {quote(column)} seems to hold weight classes, such as "
            f"{weight[heavy][0]:g}. Leave it unread with --column weight=, or count each row that "
            f"many times with --column weight={column}"
        )


def check_mirrors(checked: Checked, columns: Mapping[str, Column], fields: FieldMap) -> None:
    """Some tables list each game twice, once from each side. Raises InputError."""
    found, time = checked.comparisons, checked.times
    a, b, outcome = (each[:SAMPLE] for each in (*found.items.columns, found.outcome))
    same: dict[str, object] = {}  # what a row would share with its mirror image
    if "game" in columns:
        same["game"] = series(as_text(columns["game"]))[:SAMPLE]
    if (scores := _deciding(found)) and (time is not None or same or len(a) >= 50):
        first, second = (each[:SAMPLE] for each in scores)
        same |= {"own": np.where(a < b, first, second), "other": np.where(a < b, second, first)}
    if not same or len(a) < 4:
        return
    if time is not None:
        same["time"] = time[:SAMPLE]
    turned = np.where((a < b) | (outcome >= TIE), outcome, 1 - outcome.clip(max=1))
    games = pl.DataFrame({"low": np.minimum(a, b), "high": np.maximum(a, b), "won": turned, **same})
    seen = games.with_columns(up=a < b).group_by(games.columns).agg(pl.col("up").sum(), pl.len())
    if seen.filter(pl.col("up") == 1, pl.col("len") == 2).height * 2 >= 0.9 * len(a):
        how = f"--column event_id={fields.column('game')}" if "game" in columns else "--only"
        raise InputError(
            f"each game seems to have two rows, one from each side. Count it once with {how}, or "
            "count every row with --column event_id="
        )


def check_preferences(column: Column, name: str) -> None:
    """0 is a tie between 1 and 2, but a side beside 1 alone. Raises InputError."""
    values = set(cells(as_text(column)))
    if values & {"0", "0.0"} and not values & {"2", "2.0"}:
        raise InputError(
            f"{quote(name)} holds 0 and no 2, so 0 may be a tie or a side; say which with "
            "--label, such as --label 0=tie, or --label 0=a --label 1=b"
        )


class Ids:
    """The result that each id of one source first came with."""

    def __init__(self) -> None:
        self._index, self._results = Index(), np.zeros(0, np.uint64)

    def check(self, checked: Checked, keep: Mask | None, clash: Callable[[Mask], None]) -> bool:
        """Whether an id repeats. `clash` gets the rows that repeat one with another result."""
        ids, found = checked.weights.ids, checked.comparisons
        assert ids is not None
        if self._index.size > REMEMBERED_IDS:
            self._index = Index()
        rows = np.flatnonzero(ids.is_not_null().to_numpy() & (True if keep is None else keep))
        results, before = _results(found)[rows], self._index.size
        numbers, firsts = self._index.add(ids.gather(rows).to_numpy())
        self._results = grown(self._results, self._index.size)
        self._results[before : self._index.size] = results[firsts]
        differ = np.zeros(len(ids), np.bool_)
        differ[rows] = self._results[numbers] != results
        clash(differ)
        return len(firsts) < len(rows)


def _results(found: Comparisons) -> Keys:
    """A hash of each row's result, whichever side is named first."""
    names = np.append(found.items.series.hash(SEED).to_numpy(), np.uint64(0))
    a, b = (names[side] for side in found.items.columns)
    longer: Keys | np.uint64 = np.uint64(0)
    if lineups := found.lineups:
        teams, two = sums(names[found.items.members], lineups.sizes), lineups.sides == 2
        first, more = lineups.sides.cumsum()[two] - 2, lineups.sides > 2
        a[two], b[two], a[more], b[more] = teams[first], teams[first + 1], 0, 0
        longer = sums(combined(teams, lineups.places.astype(np.uint64)), lineups.sides) * more
    swap = np.where(found.outcome < TIE, found.outcome == B, a > b)
    return combined(np.where(swap, b, a), np.where(swap, a, b) + (found.outcome >= TIE)) + longer
