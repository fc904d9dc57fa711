"""What a reader of a ranking should know about it. Notes are public, so they name no item."""

from duelrank import limits
from duelrank.solve.estimate import Estimate
from duelrank.views.selection import Selection
from duelrank.views.standings import Standings


def notes_on(
    selection: Selection, estimate: Estimate, standings: Standings, more_values: bool
) -> list[str]:
    options, ledger = selection.options, selection.ledger
    notes = selection.notes()
    if not estimate.converged:
        notes.append("The fit did not converge, so these scores are not the estimate.")
    if outside := standings.count - len(standings.ranked):
        notes.append(
            f"{outside:,} items have no rank: no chain of comparisons joins them to the largest "
            "group. The top cannot settle until one does, or they are hidden."
        )
    if standings.anchor is not None and not standings.main[standings.anchor]:
        notes.append(
            "The anchor is outside the largest group, and sets only its own group's scale."
        )
    if estimate.balance.draws:
        notes.append(
            "Pairings seem to follow skill, so the prior shrinks each item towards its opponents "
            "instead of the mean."
        )
    if standings.events:
        usable = {name for k, name in enumerate(selection.features) if estimate.features[k]}
        wanted = selection.present_features if options.features is None else options.features
        for name in (name for name in wanted if name not in usable):
            fate = "dropped: it is always zero, or collinear with the items or other features"
            if options.method != "mle":
                fate = f"unused: method {options.method} takes no features"
            notes.append(f"The feature {name!r} is {fate}.")
    if ledger.unmatched:
        notes.append(f"{ledger.unmatched:,.10g} retractions match no event so far, and do nothing.")
    if ledger.overflow:
        notes.append(
            f"A board keeps {limits.BOARD_DIMENSIONS} tags and as many features. Events count "
            f"without these: {', '.join(sorted(ledger.overflow))}."
        )
    if more_values:
        notes.append(f"Only the first {limits.PARTS} values of {options.split!r} have a view.")
    return notes
