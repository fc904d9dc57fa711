from collections import Counter

import pytest

from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read


@pytest.fixture
def rows():
    """Read anything as dicts with the items' names, without `sided` and null cells."""

    def rows(data, view=None, strict=True, **options):
        view = ViewOptions.parse(view or {})
        batches = read(data, ReadOptions.parse(options), BoardSettings(), view, strict=strict)
        return [
            {name: value for name, value in row.items() if value is not None}
            | {side: batch.items[row[side]] for side in "ab"}
            for batch in batches
            for row in batch.rows.drop("sided", strict=False).to_dicts()
        ]

    return rows


@pytest.fixture
def results(rows):
    """Read anything as the total weight of each result, written as `oak>elm` or `elm=oak`."""

    def results(data, **options):
        totals = Counter()
        for row in rows(data, **options):
            a, b = row["a"], row["b"]
            text = {0: f"{a}>{b}", 1: f"{b}>{a}"}.get(row["outcome"], "=".join(sorted([a, b])))
            totals[text] += row.get("weight", 1)
        return dict(totals)

    return results


@pytest.fixture
def file(tmp_path):
    def file(content, name="results.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file
