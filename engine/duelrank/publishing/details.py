"""The items that a board was told of, with their details, whether or not they have a result."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from duelrank.publishing.names import Names
from duelrank.views.rankings.rows import Row

if TYPE_CHECKING:
    from duelrank.views.view import View

DETAILS = "details"  # the blob: the version that wrote it, and a frame


def revision_of(view: "View") -> object:
    """It changes whenever `frame_of` may."""
    ledger, selection = view.ledger, view.live.selection
    hidden = len(selection.hidden())
    return ledger.details_revision, len(ledger.declared), hidden, selection.naming.moves


def frame_of(view: "View") -> pl.DataFrame:
    """The declared and the hidden items by name.

    A merged item's own details come first, and then those of its newest other name.
    """
    ledger, selection = view.ledger, view.live.selection
    naming, items = selection.naming, np.union1d(ledger.declared, selection.hidden())
    final = naming.renamed(items := items.astype(np.int32))
    columns = {"item": items.astype(np.uint32), "name": naming.values.gather(final)}
    return (
        pl.DataFrame(columns | {"merged": final != items})
        .filter(~pl.col("name").str.starts_with(" "))  # erased
        .join(ledger.item_details, on="item", how="left")
        .sort("name", pl.col("attributes").is_null(), "merged", -pl.col("item").cast(pl.Int64))
        .unique("name", keep="first", maintain_order=True)
        .drop("item", "merged")
    )


class Details:
    """In a reader's memory. It holds hidden items too."""

    def __init__(self, frame: pl.DataFrame | None = None) -> None:
        self._names: list[str] = [] if frame is None else frame["name"].to_list()  # ascending
        self._of: dict[str, Row] = {}
        for row in () if frame is None else frame.drop_nulls("attributes").iter_rows(named=True):
            name = row.pop("name")
            row["attributes"] = {each["name"]: each["value"] for each in row["attributes"]}
            self._of[name] = {field: value for field, value in row.items() if value}

    def of(self, name: str) -> Row:
        """Only the fields that it has."""
        return self._of.get(name, {})

    def added(self, rows: list[Row]) -> list[Row]:
        return [row | self.of(row["item"]) for row in rows] if self._of else rows

    def having(self, attributes: Sequence[str]) -> set[str]:
        """The items that match these, each NAME:VALUE: every name, with any of its values."""
        matches: dict[str, set[str]] = defaultdict(set)
        for text in attributes:
            name, items = self._by_attribute.get(text, (text.partition(":")[0], set()))
            matches[name] |= items
        return set.intersection(*matches.values())

    def matching(self, search: str, attributes: Sequence[str]) -> list[str]:
        """Names, ascending."""
        names = (
            self._index.of(self._index.search(search.strip())) if search.strip() else self._names
        )
        return sorted(self.having(attributes).intersection(names)) if attributes else names

    @cached_property
    def _index(self) -> Names:
        index = Names()
        index.add(np.arange(len(self._names)), self._names)
        return index

    @cached_property
    def _by_attribute(self) -> dict[str, tuple[str, set[str]]]:
        """By NAME:VALUE whole, since either may hold a colon."""
        found: dict[str, tuple[str, set[str]]] = {}
        for item, details in self._of.items():
            for name, value in details.get("attributes", {}).items():
                found.setdefault(f"{name}:{value}", (name, set()))[1].add(item)
        return found
