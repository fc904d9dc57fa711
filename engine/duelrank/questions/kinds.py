"""What can be asked: one class for each kind, with its arguments and how it is answered."""

from typing import TYPE_CHECKING, Any

import msgspec

from duelrank.errors import FitError
from duelrank.storage.errors import NotFound

if TYPE_CHECKING:
    from duelrank.views.rankings.ranking import Ranking
    from duelrank.views.view import View

Document = dict[str, Any]


class _Kind(msgspec.Struct, frozen=True, tag=True):
    @property
    def named(self) -> tuple[str, ...]:
        """The items that the ranking must have."""
        return ()

    def check(self, ranking: "Ranking") -> None:
        """Raise NotFound for an item that is unknown or hidden, in the same words for both."""
        try:
            for item in self.named:
                ranking.comparer.find(item)
        except FitError as error:
            raise NotFound(str(error)) from None


class OfRanking(_Kind, frozen=True):
    """Answered at once, from the ranking that was published."""

    def answer(self, ranking: "Ranking") -> Document:
        raise NotImplementedError


class OfTallies(_Kind, frozen=True):
    """Answered by further fits, on a copy of the view that was published."""

    def answer(self, view: "View") -> Document:
        raise NotImplementedError


class Compare(OfRanking, frozen=True):
    a: tuple[str, ...]
    b: tuple[str, ...]
    features: tuple[tuple[str, float], ...] = ()

    @property
    def named(self) -> tuple[str, ...]:
        return self.a + self.b

    def answer(self, ranking: "Ranking") -> Document:
        return {"a": self.a, "b": self.b, **ranking.compare(self.a, self.b, dict(self.features))}


class Balance(OfRanking, frozen=True):
    players: tuple[str, ...]  # A hidden one is unrated, like one that is unknown.
    teams: int

    def answer(self, ranking: "Ranking") -> Document:
        return ranking.balance(self.players, self.teams)


class Fragility(OfTallies, frozen=True):
    def answer(self, view: "View") -> Document:
        from duelrank.views.reports.fragility import fragility

        return fragility(view)


class History(OfTallies, frozen=True):
    items: tuple[str, ...]

    @property
    def named(self) -> tuple[str, ...]:
        return self.items

    def answer(self, view: "View") -> Document:
        from duelrank.views.reports.history import history

        return {"history": history(view, self.items).to_dicts()}


Kind = Compare | Balance | Fragility | History
