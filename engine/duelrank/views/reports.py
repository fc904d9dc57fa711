"""Reports that read all of a view's tallies: records against opponents, and voters."""

from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats
from duelrank.ledger.ledger import Entries, Ledger
from duelrank.models.links import Link
from duelrank.options import ViewOptions
from duelrank.solve.models import margins
from duelrank.views.selection import Selection
from duelrank.views.view import View
from duelrank.views.voters import judge_voters


@dataclass(frozen=True)
class Capture:
    """A view's tallies and last fit at one moment. Any thread may make the reports."""

    ledger: Ledger
    options: ViewOptions
    link: Link
    scores: Floats
    effects: dict[str, float]

    def opponents(self) -> pl.DataFrame:
        """Columns item, opponent, wins, losses and ties, both ways round and sorted by item."""
        names, selection = self.ledger.names, Selection(self.ledger, self.options)
        entries = selection.select(self.ledger.entries())
        hidden = names.find(pl.Series(self.options.hidden, dtype=pl.String))
        secret = np.isin(entries.a, hidden) | np.isin(entries.b, hidden)
        entries = entries.filter(entries.counts.any(axis=1) & ~secret)
        a, b, (wins, losses, ties, both_bad) = entries.a, entries.b, entries.counts.T
        columns = ["item", "opponent", "wins", "losses", "ties"]
        sides = [a, b, wins, losses, ties + both_bad], [b, a, losses, wins, ties + both_bad]
        records = pl.concat(pl.DataFrame(side, columns, orient="col") for side in sides)
        if not selection.plain:
            records = records.group_by("item", "opponent", maintain_order=True).sum()
        place = names.values.arg_sort().arg_sort()  # Sorting numbers is far quicker than names.
        records = records[place.gather(records["item"]).arg_sort()]
        return records.with_columns(
            names.values.gather(records[side]).alias(side) for side in ("item", "opponent")
        )

    def voters(self) -> pl.DataFrame:
        """Every voter, excluded or not, against the last fit. `judge_voters` has the columns."""
        selection = Selection(self.ledger, msgspec.structs.replace(self.options, exclude_voters=()))
        entries = selection.select(self.ledger.entries())
        voter = entries.details.get_column("voter", default=pl.Series().clear(len(entries)))
        entries = entries.filter(voter.is_not_null().to_numpy())
        report = judge_voters(
            voter.drop_nulls().cast(pl.String),
            entries,
            self._chances(selection, entries),
            self.ledger.names.values,
        )
        return report.with_columns(excluded=pl.col("voter").is_in(self.options.exclude_voters))

    def _chances(self, selection: Selection, entries: Entries) -> Floats:
        scores = np.pad(self.scores, (0, len(self.ledger.names) - len(self.scores)))
        shift = np.zeros(0)
        if selection.features:
            effects = [self.effects.get(name, 0.0) for name in selection.features]
            shift = selection.feature_values(entries).to_numpy() @ effects
        return self.link.probability(margins(scores, shift, entries.a, entries.b))


def capture(view: View) -> Capture:
    scores: Floats = np.zeros(0)
    effects: dict[str, float] = {}
    if view.estimate is not None:
        balance = view.estimate.balance
        scores = balance.scores.copy()
        effects = dict(zip(view.live.selection.features, balance.effects.tolist(), strict=False))
    return Capture(view.ledger.frozen(), view.options, view.link, scores, effects)
