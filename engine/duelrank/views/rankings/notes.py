"""What a reader of a ranking should know about it. Notes are public, so they name no item."""

from collections.abc import Iterator
from datetime import date

from duelrank import limits
from duelrank.events.tallies import TAG
from duelrank.options import ViewOptions
from duelrank.solve.estimate import Fit
from duelrank.views.audits.audit import Audit
from duelrank.views.rankings.table import Table
from duelrank.views.selection import SIDE, Selection
from duelrank.views.timing import Span
from duelrank.views.unmatched import unmatched

FIELD = 10  # items; among fewer, the share of noise is itself mostly noise
YEARS = 2  # of events, from which a reader may take an all-time ranking for today's
_SHARED = {
    "pair": "repeats of a pair",
    "voter": "a voter's events",
    "context": "a context's events",
}


def notes_on(
    selection: Selection, fit: Fit | None, audit: Audit | None, table: Table, more_values: bool
) -> list[str]:
    notes = [*selection.timing.notes(), *_on_options(selection)]
    if fit:
        notes += [*_on_fit(fit, table, selection), *_on_features(selection, fit)]
    notes += _on_board(selection)
    if more_values:
        split = selection.options.split
        notes.append(f"Only the first {limits.PARTS} values of {split!r} have a view.")
    return [*notes, *_on_audit(audit, selection)] if audit else notes


def on_span(span: Span | None, options: ViewOptions) -> Iterator[str]:
    if span and span["first"] and span["last"] and not options.timed:
        years = (
            date.fromisoformat(span["last"][:10]) - date.fromisoformat(span["first"][:10])
        ).days / 365
        if years >= YEARS:
            yield (
                f"This ranking is all-time, over {years:.0f} years. For who is best now, use "
                "--drift auto."
            )


def _on_options(selection: Selection) -> Iterator[str]:
    ledger = selection.ledger
    if not len(ledger):
        return
    for tag in selection.options.tags:
        if TAG + tag not in ledger.columns:
            yield f"No event has the tag {tag!r}."
    for option, names in unmatched(selection).items():
        count = f"{len(names):,} names" if len(names) > 1 else "A name"
        yield f"{count} in {option} match{'es' * (len(names) == 1)} no event so far."


def _on_fit(fit: Fit, table: Table, selection: Selection) -> Iterator[str]:
    standings = table.standings
    if not fit.converged:
        yield "The fit did not converge, so these scores are not the estimate."
    if selection.options.intervals and table.errors is None:
        yield "The standard errors did not converge, and are left out; use a stronger prior."
    if outside := standings.strays:
        blocked = " The top cannot settle until one does, or they are hidden." * standings.divided
        yield (
            f"{outside:,} items have no rank: no chain of comparisons joins them to the main "
            f"group.{blocked}"
        )
    if short := standings.count - standings.strays - len(standings.ranked):
        options = selection.options
        needs = [f"at least {options.min_games:,} games"] if options.min_games else []
        needs += [f"a game within {options.active_within}"] if options.active_within else []
        needs += ["a game recent enough to say how good they are now"] * bool(
            options.drift and not options.active_within
        )
        yield f"{short:,} items have a rating but no rank, which takes {' and '.join(needs)}."
    if len(standings.anchors) and not standings.main[standings.anchors].all():
        yield "An anchor is outside the main group, and sets only its own group's scale."
    if selection.options.margins and "a_score" not in selection.ledger.columns:
        yield "No duel has scores, so margins changes nothing."
    if fit.prior.ties >= 0.5:
        yield "Pairings seem to follow skill, so the prior pulls each item towards its opponents."
    if len(standings.ranked) >= FIELD and table.reliability is not None and table.reliability < 0.5:
        yield "The results cannot order this field: most of the spread in ratings is noise."


def _on_features(selection: Selection, fit: Fit) -> Iterator[str]:
    features, method = fit.features, selection.options.method
    usable = {name for k, name in enumerate(selection.features) if features.usable[k]}
    for name in selection.wanted:
        if method != "mle":
            yield f"The feature {name!r} is unused: method {method} takes no features."
        elif name not in selection.features:
            yield f"No event has the feature {name!r}."
        elif name not in usable:
            yield (
                f"The feature {name!r} is dropped: it is always zero, or collinear with the items "
                "or other features."
            )
        elif features.wild[k := selection.features.index(name)]:
            yield (
                f"The feature {name!r} has values far beyond its others, which count as "
                f"±{features.limit[k]:.3g}."
            )


def _on_board(selection: Selection) -> Iterator[str]:
    ledger = selection.ledger
    if ledger.unmatched:
        yield f"{ledger.unmatched:,.10g} retractions match no event so far, and do nothing."
    yield from _on_repeats(selection)
    if ledger.overflow:
        yield (
            f"A board keeps {limits.BOARD_DIMENSIONS} tags and as many features. Events count "
            f"without these: {', '.join(sorted(ledger.overflow))}."
        )


def _on_repeats(selection: Selection) -> Iterator[str]:
    """A plain repeat is a retry, which ids are there for, and is no news."""
    if differing := selection.ledger.repeats.differing:
        # The count includes hidden items' games.
        count = "Some" if selection.options.hidden else f"At least {differing:,}"
        yield (
            f"{count} of the events were dropped for the event_id of another result. "
            "Give each event an id of its own."
        )


def _on_audit(audit: Audit, selection: Selection) -> Iterator[str]:
    if units := audit.dependence.correlations:
        shared = [_SHARED.get(unit, f"events with the same {unit!r}") for unit in units]
        yield f"Errors are widened for dependence among {', '.join(shared)}."
    if audit.side_a and not {SIDE, "advantage"} & set(selection.features):
        side = "a (left or first)" if audit.side_a > 0 else "b (right or second)"
        yield (
            f"Side {side} has an advantage: it wins {abs(audit.side_a):.1%} more of its games than "
            "the ratings explain. The option side_advantage controls for it."
        )
