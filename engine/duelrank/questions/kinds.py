"""What can be asked: one class for each kind, with its arguments and how it is answered."""

from typing import TYPE_CHECKING, Any

import msgspec

from duelrank.errors import FitError
from duelrank.storage.errors import NotFound

if TYPE_CHECKING:
    from duelrank.views.ranking import Ranking
    from duelrank.views.view import View

Document = dict[str, Any]


class OfRanking(msgspec.Struct, frozen=True, tag=True):
    """Answered at once, from the ranking that was published."""

    def answer(self, ranking: "Ranking") -> Document:
        raise NotImplementedError


class OfTallies(msgspec.Struct, frozen=True, tag=True):
    """Answered by further fits, on a copy of the view that was published."""

    def answer(self, view: "View") -> Document:
        raise NotImplementedError


class Compare(OfRanking, frozen=True):
    a: tuple[str, ...]
    b: tuple[str, ...]
    features: tuple[tuple[str, float], ...] = ()

    def answer(self, ranking: "Ranking") -> Document:
        try:
            odds = ranking.compare(self.a, self.b, dict(self.features))
        except FitError:
            _require(ranking, self.a + self.b)
            raise
        return {"a": self.a, "b": self.b, **odds}


class Fragility(OfTallies, frozen=True):
    def answer(self, view: "View") -> Document:
        from duelrank.views.fragility import fragility

        return fragility(view)


Kind = Compare | Fragility


def _require(ranking: "Ranking", items: tuple[str, ...]) -> None:
    """Raise NotFound for an item that is unknown or hidden, in the same words for both."""
    for item in items:
        try:
            ranking.win_probability(item, item)
        except FitError as error:
            raise NotFound(str(error)) from None
