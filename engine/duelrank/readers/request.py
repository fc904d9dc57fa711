"""What one run asks of all its sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from duelrank.errors import Error
from duelrank.events.columns import Mask
from duelrank.events.fields import dimension
from duelrank.events.tallies import FEATURE, FIRST_NAMES, TAG, Tallies
from duelrank.events.validator import Checked
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.fixtures import Fixtures
from duelrank.readers.layout import Layout, propose, recognize
from duelrank.readers.options import ReadOptions
from duelrank.readers.spellings import Spellings
from duelrank.readers.tables import Table


@lru_cache(16)
def _remembered(*question: object) -> list[Layout]:
    """The place for a layout, since proposing one costs more than reading a few events."""
    return []


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    settings: BoardSettings
    view: ViewOptions
    strict: bool  # Every dimension that is kept must be readable, even if the view ignores it.
    spellings: Spellings
    headings: set[str]  # gathers those of every table
    known: set[str]  # the columns that the board has; gathers those that it may have taken since
    fixtures: Fixtures | None = None  # gathers the rows that are yet to be played

    def tallies(self, checked: Checked, keep: Mask | None) -> Tallies:
        """The rows that count. A flood of new names displaces none that came before it."""
        tallies, _ = checked.tallies(keep, self.known)
        for prefix in (TAG, FEATURE) if checked.objects else ():
            room = FIRST_NAMES - sum(name.startswith(prefix) for name in self.known)
            new = [n for n in tallies.columns if n.startswith(prefix) and n not in self.known]
            self.known.update(new[: max(room, 0)])
        return tallies

    def layout(self, table: Table) -> Layout:
        options, view = self.options, self.view
        asked = repr((options.column, options.label, options.only)), self.settings.keep
        shape = tuple(table.header), frozenset(table.objects), table.kind
        slot = _remembered(*shape, *asked, tuple(view.tags), view.features)
        if not slot:
            slot.append(propose(table, options, self.settings, view))
        return slot[0]

    def fits(self, table: Table) -> bool:
        """Whether the table has a known layout, or a declared one."""
        return self.is_header(table.header, table) or "event" in self.options.column

    def is_header(self, row: Sequence[str], table: Table | None = None) -> bool:
        objects = table.objects if table else ()
        try:
            recognize(row, objects, self.options, self.settings, self.view, lists=False)
        except Error:
            return False
        return True

    def uses(self, field: str) -> bool:
        """Whether an unreadable time, voter, tag or feature makes its row unreadable."""
        view = self.view
        if self.strict:
            return dimension(field) in self.settings.keep
        if field in ("tags", "features"):
            return bool(view.tags) if field == "tags" else view.features != ()
        if field.startswith(FEATURE):
            return view.features is None or field.removeprefix(FEATURE) in view.features
        return (
            field.removeprefix(TAG) in view.tags if field.startswith(TAG) else field in view.needs
        )
