"""A table with a row for each item and a column for each contest, or the other way round."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from duelrank.errors import InputError, quote
from duelrank.events.columns import Coded, Column, Floats, filled, take
from duelrank.events.fields import field_key, key
from duelrank.events.lists import end_to_end
from duelrank.events.numbers import Numbers
from duelrank.events.sieve import Sieve
from duelrank.readers.account import Account
from duelrank.readers.contests import results
from duelrank.readers.contests.columns import CONTESTS, ITEMS, MODELS, TASKS, TEAMS, is_spread
from duelrank.readers.contests.values import BETTER
from duelrank.readers.header import Header
from duelrank.readers.request import Request
from duelrank.readers.tables import Rows, Table

SHOWN = 20  # columns that are named on standard error

_DETAILS = ("date", "timestamp", "voter", "judge", "season", "seed", "run", "fold", "metric")
# Numbers about a row, which a leaderboard prints beside its results.
_ASIDE = re.compile(
    r"(average|avg|mean|median|total|overall|sum)(score|acc|accuracy|points)?"
    r"|(arena|average|avg|mean|overall)?rank|(release)?year|(model)?size[bm]?|context(length|window)"
    r"|(n|num)?(params|parameters)[bm]?|(n|num)?(samples|instances|features|classes)"
    r"|hub|likes|downloads|votes|id|index|n|no|unnamed0|#|weight|count"
)


def label_of(table: Table, request: Request) -> tuple[str, str] | None:
    """The field that names each row, `item` or `contest`, and its column. None if there is none."""
    columns = Header(table.header, table.objects, request.options)
    if columns.chosen.keys() & {"a", "b", "winner", "loser", "order", "place", "score", "won"}:
        return None
    kinds = dict.fromkeys(CONTESTS, "contest") | dict.fromkeys((*ITEMS, *TEAMS), "item")
    names = [(kinds[key(name)], name) for name in table.header if key(name) in kinds]
    declared = [(f, columns.chosen[f]) for f in ("item", "contest") if f in columns.chosen]
    found = declared or names
    return found[0] if len({kind for kind, _ in found}) == 1 else None


def lengthened(
    table: Table, label: tuple[str, str], request: Request, account: Account
) -> Table | None:
    """A row for each cell that has a value; None unless two columns or more hold scores."""
    options, (field, named) = request.options, label
    asked = {*map(field_key, (*options.paths, *request.view.tags)), *_DETAILS}
    carried = [n for n in table.header if n == named or field_key(n) in asked or ":" in n[:4]]
    others = [(k, n) for k, n in enumerate(table.header) if n.strip() and n not in carried]
    batches = list(table.read({str(k): k for k in range(len(table.header))}))
    numbers, scored, unread = Numbers(options.decimal, learn=True), {}, []
    for k, name in others if batches else ():
        column = end_to_end([rows.columns[str(k)] for rows in batches])
        values = results.scores(column, numbers, sieve := Sieve(len(column)))
        aside = _ASIDE.fullmatch(key(name)) or is_spread(name)
        if not aside and np.isfinite(values).sum() > sieve.refused().sum():
            scored[k] = np.where(sieve.refused(), np.inf, values)  # A bad cell is refused later.
        elif filled(column).any():
            unread.append(quote(name.strip()))
    if len(scored) < 2:
        return None
    values = np.column_stack(list(scored.values()))
    if not (options.better or options.lower):
        _check_higher(values.T if field == "item" else values, named)
    titles = [table.header[k].strip() for k in scored]
    read_as = f"{len(titles):,} columns of a wide table were read as scores"
    account.remark("wide", read_as, ", ".join(map(quote, titles[:SHOWN])))
    if unread:
        account.remark("unread", "its other columns were not read", ", ".join(unread[:SHOWN]))
    header = [*carried, "contest" if field == "item" else "item", "score"]

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        start = 0
        for rows in batches:
            present = ~np.isnan(values[start : (start := start + rows.size)])
            present[list(rows.faults), 0] = True
            kept = [rows.columns[str(table.header.index(name))] for name in carried]
            cells = [rows.columns[str(k)] for k in scored]
            yield _melted(rows, present, kept, cells, titles, wanted)

    return Table(header, read)


def _melted(
    rows: Rows,
    present: np.ndarray,
    kept: Sequence[Column],
    cells: Sequence[Column],
    titles: list[str],
    wanted: Mapping[str, int],
) -> Rows:
    row, column = np.nonzero(present)
    columns = [take(each, row) for each in kept]
    columns += [Coded(column, titles), take(end_to_end(cells), column * rows.size + row)]
    return Rows(
        {name: columns[number] for name, number in wanted.items()},
        len(row),
        lambda k: f"{rows.place(int(row[k]))}, column {quote(titles[column[k]])}",
        {int(row.searchsorted(at)): cause for at, cause in rows.faults.items()},
    )


def _check_higher(contests: Floats, named: str) -> None:
    """Only a benchmark's cells are taken for scores, and not if they may be places."""
    known = np.where(np.isfinite(contests), contests, 1)
    whole = (known % 1 == 0) & (known >= 1) & (known <= contests.shape[1])
    if key(named) not in (*MODELS, *TASKS) or whole.all():
        raise InputError(
            f"if the cells beside each {quote(named)} are its places, times or scores, {BETTER}"
        )
