"""Reports that read all of a view's tallies: records against opponents, and voters."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
import polars as pl

from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions
from duelrank.views.audits.residuals import Residuals
from duelrank.views.forecaster import Forecaster
from duelrank.views.reports.opponents import opponents
from duelrank.views.reports.voters import judge_voters
from duelrank.views.selection import Selection
from duelrank.views.view import View


@dataclass(frozen=True)
class Capture:
    """A view's tallies and last fit at one moment. Any thread may make the reports."""

    ledger: Ledger
    options: ViewOptions
    forecaster: Forecaster

    def opponents(self, item: str | None = None) -> pl.DataFrame:
        """Columns item, opponent, wins, losses and ties, sorted by item; all items' or one's."""
        selection = Selection(self.ledger, self.options)
        entries, names = selection.select(self.ledger.entries()), selection.naming.values
        only = None if item is None else selection.naming.find([item])
        records = opponents(selection, entries, self.forecaster.scores, only)
        place = names.arg_sort().arg_sort()  # Sorting numbers is far quicker than names.
        records = records[place.gather(records["item"]).arg_sort()]
        return records.with_columns(
            names.gather(records[side]).alias(side) for side in ("item", "opponent")
        )

    def voters(self) -> pl.DataFrame:
        """Every voter, excluded or not, against the last fit. `judge_voters` has the columns."""
        selection = Selection(self.ledger, msgspec.structs.replace(self.options, exclude_voters=()))
        entries = selection.select(self.ledger.entries())
        voter = entries.details.get_column("voter", default=pl.Series().clear(len(entries)))
        entries = entries.filter(voter.is_not_null().to_numpy())
        scores = self.forecaster.scores
        scores = np.pad(scores, (0, len(self.ledger.names) - len(scores)))
        residuals = Residuals.of(selection, entries, replace(self.forecaster, scores=scores))
        report = judge_voters(
            voter.drop_nulls().cast(pl.String),
            replace(residuals, counts=entries.counts),  # An old vote says as much of its voter.
            selection.naming.values,
        )
        favourite = pl.col("favourite").cast(pl.String).str.replace("^ .*", "(erased)")
        return report.filter(~pl.col("voter").str.starts_with(" ")).with_columns(
            favourite, excluded=pl.col("voter").is_in(self.options.exclude_voters)
        )


def capture(view: View) -> Capture:
    return Capture(view.ledger.frozen(), view.live.selection.options, view.forecaster)
