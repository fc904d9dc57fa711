"""A square table of how often each row's item beat each column's, as rows of results."""

from collections.abc import Iterator, Mapping
from itertools import islice

from duelrank.events.columns import Column, as_text, cells
from duelrank.readers.tables import Rows, Table

LARGEST = 2_000  # items


def as_results(table: Table) -> Table | None:
    """None unless the first column names the same items as the rest of the header.

    The table's rows are used up either way.
    """
    names = [name.strip() for name in table.header]
    columns = [number for number, name in enumerate(names) if number and name]
    if table.kind not in ("columns", "delimited") or not 2 <= len(columns) <= LARGEST:
        return None
    batches = list(islice(table.read({str(n): n for n in range(len(names))}), 2))
    if len(batches) != 1 or (rows := batches[0]).size > 2 * LARGEST:
        return None

    def items(number: int) -> dict[int, str]:
        texts = enumerate(cells(as_text(rows.columns[str(number)])))
        return {row: text.strip() for row, text in texts if text and text.strip()}

    corner = max(columns[0] - 1, 0)
    if not items(corner):
        return None
    winners = items(corner)
    if sorted(winners.values()) != sorted(names[n] for n in columns):
        return None
    pairs = [(row, n) for row, name in winners.items() for n in columns if names[n] != name]
    wins = {n: cells(rows.columns[str(n)]) for n in columns}
    pairs = [
        (row, n) for row, n in pairs if str(wins[n][row] or "").strip() not in ("", "0", "-", "nan")
    ]
    results: dict[str, Column] = {
        "winner": [winners[row] for row, _ in pairs],
        "loser": [names[n] for _, n in pairs],
        "count": [wins[n][row] for row, n in pairs],
    }
    faults = {k: rows.faults[row] for k, (row, _) in enumerate(pairs) if row in rows.faults}

    def read(_: Mapping[str, int]) -> Iterator[Rows]:
        yield Rows(results, len(pairs), lambda k: rows.place(pairs[k][0]), faults)

    return Table(list(results), read)
