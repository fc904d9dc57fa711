"""A board's views and their parts, each with its outlet."""

from duelrank.errors import OptionError
from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions
from duelrank.publishing import Pace
from duelrank.publishing.audiences import Seal, publications
from duelrank.scheduler import metrics
from duelrank.scheduler.outlet import Outlet
from duelrank.storage.config import BoardConfig
from duelrank.storage.leases import Lease
from duelrank.storage.publications import Publications
from duelrank.views.rankings.ranking import Ranking
from duelrank.views.view import View


class Outlets:
    """Keeps what is published equal to what the board's options call for."""

    def __init__(self, store: Publications, lease: Lease) -> None:
        self._store, self._lease, self._pace = store, lease, Pace()
        self._outlets: dict[str, Outlet] = {}
        self._views: dict[str, View | str] = {}  # each view, or why the board cannot serve it
        self._shown: dict[str, View | str] = {}  # the same with parts, as the outlets have them
        self._options: dict[str, ViewOptions] = {}
        self._seal = Seal()
        self._strays = True  # The store may hold views that are no longer wanted.

    @property
    def pending(self) -> bool:
        """Whether any reports have yet to catch up with their head."""
        return any(outlet.publisher.pending for outlet in self._outlets.values())

    def rankings(self) -> dict[str, tuple[Ranking, int]]:
        """What each publication shows, and its version."""
        outlets = self._outlets.items()
        return {name: shown for name, outlet in outlets if (shown := outlet.publisher.shown)}

    def configure(self, ledger: Ledger, config: BoardConfig) -> None:
        """Keep the views that still apply, and make the others anew."""
        if (seal := Seal.of(config)) != self._seal:
            for outlet in self._outlets.values():
                outlet.publisher.reset()
            self.republish()
            self._seal, self._views = seal, dict.fromkeys(self._views, "")
        before, self._views = self._views, {}
        options = self._options = publications(config)
        for name, wanted in options.items():
            view = before.get(name)
            if not (isinstance(view, View) and view.ledger is ledger and view.options == wanted):
                try:
                    view = View(ledger, wanted)
                except OptionError as error:
                    view = str(error)
            self._views[name] = view
        for name in before.keys() - options.keys():
            metrics.forget(self._lease.board, name)

    def refresh(self, settle: bool) -> bool:
        """Refit what needs it, and say whether anything did. `settle` makes rough fits exact."""
        self._reconcile()
        return sum(self._outlets[name].refresh(settle) for name in self._shown) > 0

    def tick(self) -> None:
        for outlet in self._outlets.values():
            outlet.tick()

    def republish(self) -> None:
        """Start again from what the store holds, which may not be what was written."""
        for outlet in self._outlets.values():
            outlet.publisher.close()
        self._outlets, self._shown, self._strays = {}, {}, True

    def close(self) -> None:
        self.republish()
        for name in self._views:
            metrics.forget(self._lease.board, name)

    def _reconcile(self) -> None:
        wanted: dict[str, View | str] = {}
        for name, view in self._views.items():
            wanted[name] = view
            if isinstance(view, View):
                wanted |= {f"{name}:{value}": part for value, part in view.parts().items()}
        for name in self._outlets.keys() - wanted.keys():
            self._outlets.pop(name).publisher.close()
            self._strays = True
        if self._strays:
            for name in set(self._store.published(self._lease.board)) - wanted.keys():
                self._store.unpublish(self._lease, name)
            self._strays = False
        for name, view in wanted.items():
            if view == self._shown.get(name):
                continue
            if name not in self._outlets:
                self._outlets[name] = Outlet(self._store, self._lease, name, self._pace, self._seal)
            if isinstance(view, View):
                self._outlets[name].show(view)
            else:
                self._outlets[name].refuse(view, self._options[name])
        self._shown = wanted
