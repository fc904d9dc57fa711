"""What a board's last step left published, for other threads to answer questions about."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from duelrank.errors import FitError
from duelrank.ledger.ledger import Ledger
from duelrank.publishing.audiences import PRIVATE, UNTOLD
from duelrank.questions.wire import Request
from duelrank.views.rankings.ranking import Ranking
from duelrank.views.view import View


class Shown(NamedTuple):
    ranking: Ranking
    version: int

    def view_of(self, frozen: Ledger) -> View:
        """The ranking's view again, fitted exactly, on a ledger of its own."""
        snapshot = frozen.snapshot()
        snapshot = replace(snapshot, ids=snapshot.ids[:0])  # It will take no more events.
        view = View(Ledger.restore(snapshot, frozen.settings), self.ranking.options)
        view.start_from(self.ranking.table["item", "score"], None)
        try:
            view.refit()
            if not view.exact:
                view.refit()
        except FitError as error:
            raise FitError(UNTOLD if view.options.hidden else str(error)) from None
        return view


class Showing(NamedTuple):
    revision: str = ""  # of the options that all of these were fitted under
    rankings: Mapping[str, tuple[Ranking, int]] = {}  # by the name of their publication

    def find(self, request: Request) -> Shown | None:
        """What the asker may see, unless that is older than what they have seen."""
        name, operator = request.question.view, request.question.operator
        if request.revision != self.revision or name.startswith(PRIVATE):
            return None
        found = (operator and self.rankings.get(PRIVATE + name)) or self.rankings.get(name)
        return Shown(*found) if found and found[1] >= request.version else None
