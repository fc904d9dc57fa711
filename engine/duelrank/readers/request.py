"""What one run asks of all its sources."""

from collections.abc import Sequence
from dataclasses import dataclass

from duelrank.errors import Error
from duelrank.events.tallies import FEATURE, TAG
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.layout import Layout, recognize
from duelrank.readers.names import Spellings
from duelrank.readers.options import ReadOptions


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    settings: BoardSettings
    view: ViewOptions
    strict: bool  # Every dimension that is kept must be readable, even if the view ignores it.
    spellings: Spellings
    headings: set[str]  # gathers those of every table

    def layout(self, header: Sequence[str]) -> Layout:
        return recognize(header, self.options.column, self.settings, self.view)

    def is_header(self, row: Sequence[str]) -> bool:
        try:
            self.layout(row)
        except Error:
            return False
        return True

    def uses(self, field: str) -> bool:
        """Whether an unreadable time, voter, tag or feature makes its row unreadable."""
        view = self.view
        if self.strict or field in self.options.column:
            return True
        if field.startswith(FEATURE):
            return view.features is None or field.removeprefix(FEATURE) in view.features
        return (
            field.removeprefix(TAG) in view.tags if field.startswith(TAG) else field in view.needs
        )
